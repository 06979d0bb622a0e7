//! `can-i --list`: every rule that counts in one namespace, in kubectl's columns.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::Table;
use gatehouse_common::state::State;
use gatehouse_model::{Access, Json};
use gatehouse_rbac::{Rbac, Rule};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Args;
use crate::identity::Identity;
use crate::judge::{Basis, acting_as};
use crate::report::{Limits, UserOut, resource_name};
use crate::rights;

#[derive(Serialize)]
struct Answer<'a> {
    user: UserOut<'a>,
    namespace: &'a str,
    basis: Basis,
    rules: Vec<Rule>,
}

pub fn run(args: &Args, state: &State, rbac: &Rbac, identity: &Identity, out: &mut Output) -> anyhow::Result<Exit> {
    let namespace = state.namespace();
    let (rights, mut limits) = rights::held(rbac, identity, namespace);
    let mut rules = rights.into_iter().map(|right| right.rule).collect_vec();
    let mut basis = Basis::Simulated;
    // Anyone may ask the server, but it also lists rules that a RoleBinding cannot put in force.
    if let Some(review) = review(state, identity)? {
        if !limits.gaps.is_empty() {
            let listed = review["resourceRules"].items().iter().chain(review["nonResourceRules"].items());
            rules = listed.map(Rule::deserialize).try_collect()?;
            (basis, limits) = (Basis::Server, Limits::default());
        }
        if review["incomplete"] == true {
            limits.gaps.push(format!("an authorizer cannot list its rules: {}", review["evaluationError"].text()));
        }
    }
    let answer = Answer { user: (&identity.user).into(), namespace, basis, rules };
    limits.write(out, args.output, "CanIList", &answer, |out| write(out, &answer.rules, args.no_headers))
}

fn review(state: &State, identity: &Identity) -> anyhow::Result<Option<serde_json::Value>> {
    let can_be_asked = state.with().is_empty() && !identity.user.username.is_empty();
    let Some(client) = state.client().filter(|_| can_be_asked) else { return Ok(None) };
    let acting = (!identity.is_caller).then(|| acting_as(client, identity));
    match acting.as_ref().unwrap_or(client).self_rules_review(state.namespace()) {
        Err(error) if error.is_forbidden() => Ok(None),
        review => Ok(Some(review?)),
    }
}

fn write(out: &mut Output, rules: &[Rule], no_headers: bool) -> io::Result<()> {
    let mut rows: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for permission @ Access { verb, name, path, .. } in rules.iter().flat_map(Rule::permissions) {
        let resource = if path.is_empty() { resource_name(&permission) } else { String::new() };
        rows.entry((path, resource, name)).or_default().insert(verb);
    }
    let mut table = Table::new(["Resources", "Non-Resource URLs", "Resource Names", "Verbs"]);
    for ((path, resource, name), verbs) in rows {
        table.row([resource, format!("[{path}]"), format!("[{name}]"), format!("[{}]", verbs.iter().join(" "))]);
    }
    let mut text = vec![];
    table.write(&mut text)?;
    text.split_inclusive(|&byte| byte == b'\n').skip(no_headers.into()).try_for_each(|line| out.write_all(line))
}
