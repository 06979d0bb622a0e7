//! Opens the cluster and indexes its RBAC.

use std::mem::ManuallyDrop;

use gatehouse_common::program::InputErrors;
use gatehouse_common::state::{State, StateArgs};
use gatehouse_model::{Lookup, Need, Provenance, kinds};
use gatehouse_rbac::{Binding, Rbac, Subject, SubjectKind};
use itertools::Itertools;

/// Never freed: the process ends with the command, and freeing a large cluster object by object would delay that.
pub type Kept<T> = ManuallyDrop<T>;

pub fn open(args: &StateArgs, needs: &[Need]) -> anyhow::Result<Kept<State>> {
    State::open_loading(args, needs).map(Kept::new)
}

/// Opens the cluster with the RBAC that counts under `-A`, `-n` or the context's namespace.
pub fn open_in_scope(args: &StateArgs) -> anyhow::Result<Kept<State>> {
    let known = args.all_namespaces || !args.narrowed().is_empty();
    let mut state = open(args, &if known { Rbac::needs(args.narrowed()) } else { Rbac::cluster_needs() })?;
    let needs = Rbac::needs(state.scope());
    state.load(&needs)?;
    Ok(state)
}

/// Indexes what is loaded. Where roles may not be listed, those that the bindings name are fetched one by one.
pub fn index(state: &mut State) -> anyhow::Result<Kept<Rbac>> {
    let rbac = state.resolve(|snapshot| {
        let rbac = Rbac::new(snapshot);
        rbac.bindings().iter().for_each(|binding| drop(rbac.role_of(binding)));
        rbac
    })?;
    checked(rbac)
}

/// Loads more, and indexes again if there was more.
pub fn also(state: &mut State, rbac: &mut Kept<Rbac>, needs: &[Need]) -> anyhow::Result<()> {
    let before = state.snapshot().loaded().count() + state.snapshot().gaps().len();
    state.load(needs)?;
    if state.snapshot().loaded().count() + state.snapshot().gaps().len() != before {
        *rbac = index(state)?;
    }
    Ok(())
}

pub fn checked(rbac: Rbac) -> anyhow::Result<Kept<Rbac>> {
    if rbac.errors().is_empty() { Ok(Kept::new(rbac)) } else { Err(InputErrors(rbac.errors().to_vec()).into()) }
}

/// What an answer from plain files takes on trust about these bindings.
pub fn assumptions<'a>(rbac: &Rbac, bindings: impl IntoIterator<Item = &'a Binding>) -> Vec<String> {
    let describe = |b: &Binding| format!("{b} is taken to grant nothing: the files do not hold {}", b.role_ref);
    bindings.into_iter().filter(|binding| lacks_role(rbac, binding)).map(describe).collect()
}

/// Whether plain files hold the binding and not its role.
pub fn lacks_role(rbac: &Rbac, binding: &Binding) -> bool {
    rbac.state().provenance() == Provenance::Files && matches!(rbac.role_of(binding), Lookup::Absent)
}

/// Names the Namespaces of these bindings, and the ServiceAccounts among these subjects, that plain files only mention.
pub fn taken_to_exist<'a>(
    rbac: &Rbac,
    bindings: impl Iterator<Item = &'a Binding>,
    subjects: impl Iterator<Item = &'a Subject>,
) -> Option<String> {
    let state = Some(rbac.state()).filter(|state| state.provenance() == Provenance::Files)?;
    let namespaces = bindings.map(Binding::namespace).filter(|name| !name.is_empty()).unique();
    let namespaces = namespaces.filter(|name| state.held(&kinds::NAMESPACE, "", name).is_none());
    let accounts = subjects.filter(|account| {
        (account.kind == SubjectKind::ServiceAccount && account.name != "default" && !account.is_control_plane())
            && state.held(&kinds::SERVICE_ACCOUNT, &account.namespace, &account.name).is_none()
    });
    let mut names = namespaces.map(|name| format!("Namespace {name}")).chain(accounts.unique().map(Subject::to_string));
    let first = names.by_ref().take(8).join(", ");
    let more = Some(names.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more")).unwrap_or_default();
    (!first.is_empty()).then(|| format!("taken to exist, although the files only mention them: {first}{more}"))
}
