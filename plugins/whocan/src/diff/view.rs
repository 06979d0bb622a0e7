//! A diff for the terminal and for a pull request.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use gatehouse_common::program::Output;
use gatehouse_common::render::{self, Cell, Table, Tone, count, paint, safe};
use gatehouse_rbac::{Gain, Link};
use itertools::Itertools;

use super::Diff;
use super::changes::Change;
use crate::chains::tree::{Tree, sentence};
use crate::report::resource_name;

const NEW: &str = "New chains to cluster-admin";
const UNDECIDED: &str = "Chains to cluster-admin that may be new";
const CLOSED: &str = "No longer able to become cluster-admin";

pub fn text(out: &mut Output, diff: &Diff<'_>) -> io::Result<()> {
    for (title, links) in [(NEW, &diff.new_chains), (UNDECIDED, &diff.undecided_chains)] {
        if !links.is_empty() {
            let subjects: HashSet<_> = links.iter().map(|link| &link.subject).collect();
            writeln!(out, "{}", paint(format_args!("{title}:"), Tone::Bold))?;
            Tree::new(diff.chains, |link| subjects.contains(&link.subject)).write(out, &Gain::ClusterAdmin)?;
            writeln!(out)?;
        }
    }
    if !diff.closed_chains.is_empty() {
        writeln!(out, "{}", paint(format_args!("{CLOSED}:"), Tone::Bold))?;
        diff.closed_chains.iter().try_for_each(|subject| writeln!(out, "  {}", safe(&subject.to_string())))?;
        writeln!(out)?;
    }
    if let Some(table) = table(rows(diff)) {
        table.write(out)?;
        writeln!(out)?;
    }
    writeln!(out, "{}", summary(diff))
}

pub fn markdown(out: &mut Output, diff: &Diff<'_>) -> io::Result<()> {
    writeln!(out, "## Access changes\n\n{}", summary(diff))?;
    let chains = |links: &[&Link<'_>]| links.iter().map(|link| chain(diff, link)).collect_vec();
    list(out, NEW, chains(&diff.new_chains))?;
    list(out, UNDECIDED, chains(&diff.undecided_chains))?;
    list(out, CLOSED, diff.closed_chains.iter().map(ToString::to_string).collect())?;
    if let Some(table) = table(merged(rows(diff))) {
        writeln!(out, "\n### Rights\n")?;
        table.write_markdown(out)?;
    }
    list(out, "Not seen", diff.limits.gaps.clone())?;
    list(out, "Assumed", diff.limits.assumptions.clone())
}

fn list(out: &mut Output, title: &str, items: Vec<String>) -> io::Result<()> {
    if !items.is_empty() {
        writeln!(out, "\n### {title}\n")?;
    }
    items.iter().try_for_each(|item| writeln!(out, "- {}", render::markdown(item)))
}

/// The start of a chain on one line. A long one goes on in the lines of the subjects that it passes, or in `become`.
fn chain(diff: &Diff<'_>, link: &Link<'_>) -> String {
    const MOST: usize = 6;
    let links = std::iter::successors(Some(link), |link| link.next.map(|next| &diff.chains.links[next]));
    let with_bindings = |link: &Link<'_>| {
        let bindings = link.steps.iter().flat_map(|step| &step.grants).map(|grant| grant.binding.to_string());
        match bindings.unique().join(", ") {
            none if none.is_empty() => sentence(link),
            bindings => format!("{} ({bindings})", sentence(link)),
        }
    };
    let rest = links.clone().nth(MOST).map(|rest| format!(", and so on for {}", count(rest.length, "more step")));
    format!("{} {}{}", link.subject, links.take(MOST).map(with_bindings).join(", then "), rest.unwrap_or_default())
}

const COLUMNS: [&str; 8] = ["CHANGE", "SUBJECT", "TYPE", "NAMESPACE", "VERBS", "RESOURCE", "NAME", "BINDING"];
const RESOURCE: usize = 5;

type Row = ([String; 8], Tone);

fn rows(diff: &Diff<'_>) -> Vec<Row> {
    let mut rows = Vec::new();
    for (changes, words, tone) in
        [(&diff.gains, ["may gain", "gains"], Tone::Bad), (&diff.losses, ["may lose", "loses"], Tone::Good)]
    {
        for Change { subject, namespace, rule, binding, certain, .. } in changes {
            let cells = [
                words[usize::from(*certain)].into(),
                subject.qualified(),
                subject.kind.into(),
                if namespace.is_empty() { "*" } else { namespace }.into(),
                rule.verbs.iter().sorted().join(","),
                rule.permissions().next().map(|permission| resource_name(&permission)).unwrap_or_default(),
                rule.resource_names.join(","),
                format!("{}/{}", binding.kind, binding.name),
            ];
            rows.push((cells, tone));
        }
    }
    rows
}

/// One binding to `edit` changes some seventy resources. Where cells wrap, those with the same verbs share a row.
fn merged(rows: Vec<Row>) -> Vec<Row> {
    let (mut merged, mut places) = (Vec::<Row>::new(), HashMap::new());
    for (mut cells, tone) in rows {
        let resource = std::mem::take(&mut cells[RESOURCE]);
        let place = *places.entry(cells.clone()).or_insert_with(|| {
            merged.push((cells, tone));
            merged.len() - 1
        });
        let listed = &mut merged[place].0[RESOURCE];
        listed.push_str(if listed.is_empty() { "" } else { ", " });
        listed.push_str(&resource);
    }
    merged
}

fn table(rows: Vec<Row>) -> Option<Table> {
    let mut table = Table::new(COLUMNS);
    for ([change, rest @ ..], tone) in rows {
        table.row([Cell::new(change, tone)].into_iter().chain(rest.map(Cell::from)));
    }
    Some(table).filter(|table| !table.is_empty())
}

fn summary(diff: &Diff<'_>) -> String {
    let subjects = |changes: &[Change<'_>]| changes.iter().dedup_by(|a, b| a.subject == b.subject).count();
    let counts = [diff.new_chains.len(), subjects(&diff.gains), subjects(&diff.losses)];
    let seen = if diff.limits.gaps.is_empty() { "" } else { ", in what could be seen" };
    match counts {
        [0, 0, 0] => format!("No change in anyone's rights{seen}."),
        [chains, gain, lose] => format!(
            "{} to cluster-admin; rights gained by {} and lost by {lose}{seen}.",
            count(chains, "new chain"),
            count(gain, "subject")
        ),
    }
}
