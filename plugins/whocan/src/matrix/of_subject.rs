//! Resources by verbs, for one subject.

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::state::State;
use gatehouse_model::Access;
use gatehouse_rbac::Rbac;
use itertools::Itertools;
use serde::Serialize;

use super::{Args, Mark, Marks, Part, allows_nothing};
use crate::identity::Identity;
use crate::judge::{self, Basis};
use crate::load;
use crate::report::{Limits, UserOut, resource_name};
use crate::scope::Scopes;

#[derive(Serialize)]
struct Answer<'a> {
    user: UserOut<'a>,
    basis: Basis,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    group: &'a str,
    resource: &'a str,
    subresource: &'a str,
    /// Empty for the whole cluster.
    namespace: &'a str,
    verbs: Marks<'a>,
}

pub fn run(args: &Args, identity: &Identity, state: &State, rbac: &Rbac, out: &mut Output) -> anyhow::Result<Exit> {
    let (discovery, verbs) = (rbac.state().discovery(), args.verbs(&[]));
    let scopes = Scopes::new(discovery);
    let served = discovery.resources().iter().sorted_by_key(|served| (&served.group, &served.plural));
    let served = served.dedup_by(|a, b| (&a.group, &a.plural) == (&b.group, &b.plural));
    let (mut rows, mut accesses, mut places) = (vec![], vec![], vec![]);
    for part in served.flat_map(|served| Part::all_of(served)) {
        let in_scope = |verb| {
            let access = Access { namespace: state.scope(), ..part.access(verb) };
            Access { namespace: scopes.namespace_of(&access).unwrap_or_default(), ..access }
        };
        accesses.extend(verbs.iter().filter(|verb| part.has(verb)).map(|verb| in_scope(verb)));
        places.resize(accesses.len(), rows.len());
        let Access { group, resource, subresource, namespace, .. } = in_scope("get");
        rows.push(Row { group, resource, subresource, namespace, verbs: Marks::new() });
    }

    let bindings = rbac.bindings_for_in(&identity.user, state.scope());
    let mut limits = Limits { gaps: vec![], assumptions: load::assumptions(rbac, bindings.iter().copied()) };
    limits.assumptions.extend(identity.assumption());
    let verdicts = judge::decide(state, rbac, identity, &accesses, &mut limits)?;
    for ((access, verdict), place) in accesses.iter().zip(&verdicts).zip(places) {
        rows[place].verbs.insert(access.verb, Mark::of(verdict.allowed.clone().ok(), rbac, &bindings, access));
    }
    limits.gaps.extend(verdicts.iter().filter_map(|verdict| verdict.allowed.clone().err()).unique());
    limits.gaps.extend(discovery.broken_groups.iter().map(|group| format!("the API group {group} is not answering")));
    let asked = verdicts.iter().all(|verdict| verdict.basis == Basis::Server);
    let basis = if asked { Basis::Server } else { Basis::Simulated };

    let answer = Answer { user: (&identity.user).into(), basis, rows };
    let shown = answer.rows.iter().filter(|row| args.all || !allows_nothing(&row.verbs));
    let shown = shown.map(|&Row { group, resource, subresource, ref verbs, .. }| {
        (vec![resource_name(&Access { group, resource, subresource, ..Access::default() })], verbs)
    });
    limits.write(out, args.output, "SubjectMatrix", &answer, |out| super::write(out, &["resource"], &verbs, shown))
}
