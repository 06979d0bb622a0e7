//! Subjects by verbs, for one resource and its subresources.

use std::collections::BTreeSet;

use gatehouse_common::program::{Exit, Output, note};
use gatehouse_common::render::count;
use gatehouse_common::state::State;
use gatehouse_model::{Access, Authorizer};
use gatehouse_rbac::{Binding, Rbac, Subject};
use itertools::Itertools;
use serde::Serialize;

use super::{Args, Mark, Marks, Part, allows_nothing};
use crate::load::{self, Kept};
use crate::question::Question;
use crate::report::{Format, Limits, Name, resource_name};
use crate::scope::{Scopes, VIRTUAL};

#[derive(Serialize)]
struct Answer<'a> {
    group: &'a str,
    resource: &'a str,
    name: &'a str,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    subject: Name<'a>,
    control_plane: bool,
    /// Empty for the whole cluster.
    namespace: &'a str,
    subresource: &'a str,
    verbs: Marks<'a>,
}

pub fn run(
    args: &Args,
    typed: &str,
    state: &mut State,
    mut rbac: Kept<Rbac>,
    out: &mut Output,
) -> anyhow::Result<Exit> {
    let question = Question::parse(&rbac, [Some("get"), Some(typed), None], state.scope())?;
    anyhow::ensure!(
        question.path.is_empty(),
        "a matrix needs a resource type; for a URL, use: kubectl who-can get URL"
    );
    let Question { group, resource, name, .. } = &question;
    let discovery = state.snapshot().discovery().clone();
    let (served, scopes) = (discovery.by_plural(group, resource), Scopes::new(&discovery));
    let unserved = Part { resource, group, subresource: "", verbs: &[] };
    let parts = served.map_or_else(|| vec![unserved], |served| Part::all_of(served).collect());
    let verbs = match VIRTUAL.iter().find(|(own, plural, _)| own == group && plural == resource) {
        Some((.., verbs)) if served.is_none() && args.verbs.is_empty() => verbs.to_vec(),
        _ => args.verbs(match resource.as_str() {
            "roles" | "clusterroles" => &["bind", "escalate"],
            "serviceaccounts" => &["impersonate"],
            _ => &[],
        }),
    };
    let asked_in = state.scope().to_owned();
    let scope_of = |verb| scopes.namespace_of(&Access { verb, namespace: &asked_in, ..question.access() });
    let scope = verbs.iter().find_map(|verb| scope_of(verb));
    load::also(state, &mut rbac, &Rbac::needs_of(scope))?;

    let anywhere = parts.iter().flat_map(|part| verbs.iter().map(|verb| part.access(verb))).collect_vec();
    let matters = |binding: &&Binding| {
        rbac.rules_of(binding).iter().any(|rule| anywhere.iter().any(|access| rule.allows_some_name(access)))
    };
    // Under -A a subject has rows for the cluster and for each namespace that adds to it.
    let row_namespace =
        |binding| if scope == Some("") { Binding::namespace(binding) } else { scope.unwrap_or_default() };
    let holders = rbac.bindings_under(scope).filter(matters);
    let holders: BTreeSet<(Subject, &str)> = holders
        .flat_map(|binding| binding.subjects.iter().map(move |s| (s.canonical(), row_namespace(binding))))
        .collect();

    let mut rows = vec![];
    for (subject, namespace) in &holders {
        let user = subject.identity();
        let bindings = rbac.bindings_for_in(&user, namespace);
        let mut own = bindings.iter().copied().filter(matters);
        let control_plane = subject.is_control_plane() && own.all(Binding::is_control_plane);
        for part in &parts {
            let mark = |verb| {
                let access = Access { name, namespace, ..part.access(verb) };
                let access = Access { namespace: scopes.namespace_of(&access).unwrap_or_default(), ..access };
                (verb, Mark::of(rbac.allows(&user, &access).ok(), &rbac, &bindings, &access))
            };
            let verbs: Marks<'_> = verbs.iter().copied().filter(|verb| part.has(verb)).map(mark).collect();
            let subresource = part.subresource;
            if !allows_nothing(&verbs) {
                rows.push(Row { subject: subject.into(), control_plane, namespace, subresource, verbs });
            }
        }
    }

    let in_scope = || rbac.bindings_under(scope);
    let limits = Limits { gaps: rbac.gaps(scope, in_scope()), assumptions: load::assumptions(&rbac, in_scope()) };
    let answer = Answer { group, resource, name, rows };
    let (shown, folded): (Vec<_>, Vec<_>) = answer.rows.iter().partition(|row| args.all || !row.control_plane);
    let labels = ["subject", "type", "resource", "namespace"];
    let labels = &labels[..if scope == Some("") { 4 } else { 3 }];
    let shown = shown.into_iter().map(|&Row { subject, namespace, subresource, ref verbs, .. }| {
        let what = resource_name(&Access { subresource, ..question.access() });
        let cells =
            [subject.qualified(), subject.kind.into(), what, if namespace.is_empty() { "*" } else { namespace }.into()];
        (cells[..labels.len()].to_vec(), verbs)
    });
    let exit =
        limits.write(out, args.output, "ResourceMatrix", &answer, |out| super::write(out, labels, &verbs, shown))?;
    if args.output == Format::Table && !folded.is_empty() {
        note(format!("--all also shows {} of the control plane's own identities", count(folded.len(), "row")));
    }
    Ok(exit)
}
