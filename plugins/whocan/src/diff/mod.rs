//! `diff`: who gains and loses what.

mod changes;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use gatehouse_common::program::{Exit, Output};
use gatehouse_common::state::StateArgs;
use gatehouse_rbac::{Chains, Link, Rbac, Subject, Target};
use itertools::Itertools;
use serde::Serialize;

use crate::chains::{paths, starts_in};
use crate::load::{self, Kept};
use crate::report::{Format, Limits, Name};
use changes::Change;

const EXAMPLES: &str = "Examples:
  # What would applying this change do to the live cluster?
  kubectl who-can diff --with change.yaml

  # Review a pull request, with no cluster
  kubectl who-can diff base/rbac/ head/rbac/ -o markdown

  # Where do two clusters differ?
  kubectl who-can diff context:staging context:production

Exit codes: 0 nobody gains anything, 1 somebody does, 2 an error, 3 a part could not be read";

/// Compare effective rights: new escalation chains, then who gains and loses what
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// OLD and NEW, each a file, folder, snapshot, - or context:NAME; with only NEW, OLD is the cluster or --from
    #[arg(value_name = "SOURCE", num_args = 0..=2)]
    sources: Vec<PathBuf>,
    /// Also list the chains of the control plane's own identities
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Layout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Layout {
    #[default]
    Table,
    Markdown,
    Json,
    Yaml,
}

struct Diff<'a> {
    chains: &'a Chains<'a>,
    /// Of subjects that could not become cluster-admin before.
    new_chains: Vec<&'a Link<'a>>,
    /// Those that may be new: either side rests on something unseen.
    undecided_chains: Vec<&'a Link<'a>>,
    closed_chains: Vec<&'a Subject>,
    gains: Vec<Change<'a>>,
    losses: Vec<Change<'a>>,
    limits: Limits,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a, P> {
    new_chains: P,
    undecided_chains: P,
    closed_chains: Vec<Name<'a>>,
    gains: &'a [Change<'a>],
    losses: &'a [Change<'a>],
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let (old, new) = sides(&args.sources, flags)?;
    let [before, after] = [&old, &new].map(|rbac| Kept::new(Chains::find(rbac, &Target::ClusterAdmin)));
    let namespace = flags.narrowed();
    let is_listed = |link: &&Link<'_>| starts_in(link, namespace) && (args.all || !link.is_control_plane());
    let (had, has) = (by_subject(&before), by_subject(&after));
    let is_sure = |link: &Link<'_>| link.unknown.is_none();
    let opened = after.links.iter().filter(is_listed).filter(|link| match had.get(&link.subject) {
        Some(old) => is_sure(link) && !is_sure(old),
        None => true,
    });
    // A chain that was not found in a partial view may have been there all along.
    let (new_chains, undecided_chains): (Vec<_>, Vec<_>) =
        opened.partition(|link| is_sure(link) && before.gaps.is_empty());
    let closed = before.links.iter().filter(is_listed).filter(|link| is_sure(link) && !has.contains_key(&link.subject));

    let unknowns = undecided_chains.iter().filter_map(|link| link.unknown.as_ref());
    let (blind, settled): (Vec<_>, Vec<_>) =
        new.bindings().iter().partition(|binding| changes::adds_unseen_role(binding, &new, &old, namespace));
    let blind =
        blind.iter().map(|it| format!("what {it} newly grants is unknown: the files do not hold {}", it.role_ref));
    let gaps = before.gaps.iter().chain(&after.gaps).chain(unknowns).cloned().chain(blind).unique().collect();
    let assumptions = load::assumptions(&old, old.bindings()).into_iter().chain(load::assumptions(&new, settled));
    let assumptions = assumptions.unique().collect();
    let diff = Diff {
        chains: &after,
        new_chains,
        undecided_chains,
        closed_chains: closed.filter(|_| after.gaps.is_empty()).map(|link| &link.subject).collect(),
        gains: changes::only_in(&new, &old, namespace),
        losses: changes::only_in(&old, &new, namespace),
        limits: Limits { gaps, assumptions },
    };
    let answer = Answer {
        new_chains: paths::of(&after, &diff.new_chains),
        undecided_chains: paths::of(&after, &diff.undecided_chains),
        closed_chains: diff.closed_chains.iter().copied().map_into().collect(),
        gains: &diff.gains,
        losses: &diff.losses,
    };
    let format = match args.output {
        Layout::Json => Format::Json,
        Layout::Yaml => Format::Yaml,
        Layout::Table | Layout::Markdown => Format::Table,
    };
    let write = if args.output == Layout::Markdown { view::markdown } else { view::text };
    let exit = diff.limits.write(out, format, "Diff", &answer, |out| write(out, &diff))?;
    let gained = !diff.new_chains.is_empty() || diff.gains.iter().any(|gain| gain.certain);
    Ok(exit.max(Exit::of(gained, false)))
}

fn by_subject<'a>(chains: &'a Chains<'a>) -> HashMap<&'a Subject, &'a Link<'a>> {
    chains.links.iter().map(|link| (&link.subject, link)).collect()
}

/// The RBAC before and after. `--with` goes on top of the second.
fn sides(sources: &[PathBuf], flags: &StateArgs) -> anyhow::Result<(Kept<Rbac>, Kept<Rbac>)> {
    let named = |source: &PathBuf| match source.to_str().and_then(|source| source.strip_prefix("context:")) {
        Some(context) => flags.for_context(context),
        None => flags.for_files(std::slice::from_ref(source)),
    };
    let open = |flags: &StateArgs| {
        let mut state = load::open(flags, &Chains::needs())?;
        anyhow::Ok((state.check_narrowing(flags), load::index(&mut state)?))
    };
    let (old, new) = match sources {
        [] if flags.with.is_empty() => bail!("nothing to compare: give OLD and NEW, or --with PATH"),
        [] => {
            let mut state = load::open(flags, &Chains::needs())?;
            state.check_narrowing(flags)?;
            let new = load::index(&mut state)?;
            return Ok((load::checked(Rbac::new(state.base()))?, new));
        }
        [new] => (flags.clone(), named(new)),
        [old, new, ..] => {
            ensure!(flags.from.is_empty(), "give OLD or --from, not both");
            (named(old), named(new))
        }
    };
    let ((in_old, old), (in_new, new)) = (open(&StateArgs { with: vec![], ..old })?, open(&new)?);
    // The change may add the namespace, or remove it.
    in_old.or(in_new).map(|()| (old, new))
}
