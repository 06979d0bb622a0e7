//! `--expand`: the ServiceAccounts behind the subjects, and what runs as each.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gatehouse_common::program::Output;
use gatehouse_common::render::Table;
use gatehouse_common::state::State;
use gatehouse_model::{ObjectRef, kinds};
use gatehouse_rbac::{Inventory, Subject, SubjectKind};
use itertools::Itertools;
use serde::Serialize;

use crate::report::Limits;

#[derive(Default, Serialize)]
pub struct Account {
    namespace: String,
    name: String,
    /// Whether a binding names the account itself.
    direct: bool,
    /// The matching groups that it is in.
    groups: Vec<String>,
    workloads: Vec<ObjectRef>,
}

/// The namespace whose accounts are all in this group, or `""` for every namespace.
fn namespace_within(group: &Subject) -> Option<&str> {
    match group.name.as_str() {
        _ if group.kind != SubjectKind::Group => None,
        "system:authenticated" | "system:serviceaccounts" => Some(""),
        name => name.strip_prefix("system:serviceaccounts:").filter(|namespace| !namespace.is_empty()),
    }
}

pub fn accounts<'a>(
    state: &mut State,
    subjects: impl Iterator<Item = &'a Subject>,
    limits: &mut Limits,
) -> anyhow::Result<Vec<Account>> {
    let subjects: BTreeSet<Subject> = subjects.map(Subject::canonical).collect();
    let direct = || subjects.iter().filter(|subject| subject.kind == SubjectKind::ServiceAccount);
    let groups = || subjects.iter().filter_map(|group| Some((namespace_within(group)?, group)));
    let namespaces = groups().map(|(namespace, _)| namespace).chain(direct().map(|account| account.namespace.as_str()));
    let namespaces: BTreeSet<&str> = namespaces.collect();
    let namespaces = if namespaces.contains("") { BTreeSet::from([""]) } else { namespaces };
    let needs = namespaces.iter().flat_map(|namespace| Inventory::needs(namespace)).collect_vec();
    state.load(&needs)?;
    let inventory = Inventory(state.snapshot());
    limits.gaps.extend(inventory.gaps(&needs));

    let workloads = namespaces.iter().flat_map(|namespace| inventory.workloads(namespace));
    let mut workloads = workloads.filter(|workload| !workload.owned).into_group_map_by(|w| w.account.clone());
    let held_namespaces = state.snapshot().seen(&kinds::NAMESPACE, "").map(|namespace| namespace.name());
    let defaults = held_namespaces.chain(namespaces.iter().copied().filter(|namespace| !namespace.is_empty()));
    let known = namespaces.iter().flat_map(|namespace| inventory.accounts(namespace));
    let known = known.chain(workloads.keys().chain(direct()).cloned());
    let known: BTreeSet<Subject> =
        known.chain(defaults.map(|name| Subject::service_account(name, "default"))).collect();

    let mut groups_in: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    groups().for_each(|(namespace, group)| groups_in.entry(namespace).or_default().push(group.name.clone()));
    let expand = |account: Subject| {
        let groups = ["", &account.namespace].map(|namespace| groups_in.get(namespace).cloned().unwrap_or_default());
        let (groups, direct) = (groups.concat(), subjects.contains(&account));
        let workloads = workloads.remove(&account).into_iter().flatten().map(|w| w.object.id().clone()).collect();
        let Subject { namespace, name, .. } = account;
        (direct || !groups.is_empty()).then_some(Account { namespace, name, direct, groups, workloads })
    };
    Ok(known.into_iter().filter(|account| !inventory.is_absent(account)).filter_map(expand).collect())
}

pub fn write(out: &mut Output, accounts: &[Account]) -> io::Result<()> {
    let mut table = Table::new(["SERVICEACCOUNT", "NAMESPACE", "THROUGH", "WORKLOADS"]);
    for Account { namespace, name, direct, groups, workloads } in accounts {
        let through = direct.then_some("its own name").into_iter().chain(groups.iter().map(String::as_str)).join(", ");
        let workloads = workloads.iter().map(|workload| format!("{}/{}", workload.kind, workload.name)).join(", ");
        table.row([name, namespace, &through, if workloads.is_empty() { "<none>" } else { &workloads }] as [&str; 4]);
    }
    writeln!(out)?;
    if table.is_empty() { writeln!(out, "No ServiceAccounts found among these subjects") } else { table.write(out) }
}
