//! Whom a question is about: a SUBJECT argument, `--as`, or the caller.

use anyhow::{Context, bail, ensure};
use gatehouse_common::program::warn;
use gatehouse_common::state::{State, StateArgs};
use gatehouse_model::{UserInfo, suggest};
use gatehouse_rbac::{Inventory, Rbac, Subject, SubjectKind};
use itertools::Itertools;

pub const SUBJECT_HELP: &str = "user/NAME, group/NAME, sa/NAMESPACE/NAME, or a name that only one bound subject has";

/// A subject whose kind is spelt out. `sa/NAME` is in `namespace`.
pub fn spelt_out(typed: &str, namespace: &str) -> Option<Subject> {
    if typed.starts_with("system:serviceaccount:") {
        return Some(Subject::user(typed));
    }
    let (kind, name) = typed.split_once(['/', ':']).filter(|(_, name)| !name.is_empty())?;
    match kind.to_lowercase().as_str() {
        "user" => Some(Subject::user(name)),
        "group" => Some(Subject::group(name)),
        "sa" | "serviceaccount" => {
            let (namespace, name) = name.split_once(['/', ':']).unwrap_or((namespace, name));
            Some(Subject::service_account(namespace, name))
        }
        _ => None,
    }
}

/// Reads a SUBJECT argument. A bare name is looked for among the bindings and ServiceAccounts.
pub fn subject(rbac: &Rbac, typed: &str, namespace: &str) -> anyhow::Result<Subject> {
    ensure!(!typed.is_empty(), "SUBJECT cannot be empty");
    if let Some(subject) = spelt_out(typed, namespace) {
        return Ok(subject);
    }
    let inventory = Inventory(rbac.state());
    let known = rbac.subjects().cloned().chain(inventory.accounts(""));
    let named = known.filter(|subject| subject.name == typed || subject.qualified_name() == typed);
    match named.sorted().dedup().collect_vec().as_slice() {
        [subject] => Ok(subject.clone()),
        [] if typed.starts_with("system:serviceaccounts") => Ok(Subject::group(typed)),
        [] => {
            let hint = suggest::hint(typed, rbac.subjects().map(|subject| subject.name.as_str()));
            warn(format!("no binding that was read names {typed:?}{hint}, so it is taken to be a user"));
            Ok(Subject::user(typed))
        }
        several => bail!("{typed:?} could be any of: {}", several.iter().take(10).map(argument).join(", ")),
    }
}

/// The subject as a SUBJECT argument.
pub fn argument(subject: &Subject) -> String {
    let kind = match subject.kind {
        SubjectKind::User => "user",
        SubjectKind::Group => "group",
        SubjectKind::ServiceAccount => "sa",
    };
    format!("{kind}/{}", subject.qualified_name())
}

pub struct Identity {
    /// With no name, it is any member of its groups.
    pub user: UserInfo,
    /// Whether this is whoever holds the credential in use.
    pub is_caller: bool,
}

impl Identity {
    /// The subject, with its implied groups and those of `--as-group`.
    pub fn of(subject: &Subject, flags: &StateArgs) -> anyhow::Result<Self> {
        ensure!(flags.connection.as_user.is_none(), "give either SUBJECT or --as, not both");
        let mut user = subject.identity();
        user.groups = user.groups.into_iter().chain(flags.connection.as_groups.iter().cloned()).unique().collect();
        Ok(Self { user, is_caller: false })
    }

    /// `--as` and `--as-group`, or else the caller as the server knows them.
    pub fn asked(state: &State, flags: &StateArgs) -> anyhow::Result<Self> {
        let groups = &flags.connection.as_groups;
        let named = flags.connection.impersonated();
        if let Some(user) = named.or_else(|| (!groups.is_empty()).then(|| UserInfo::impersonated("", groups))) {
            return Ok(Self { user, is_caller: false });
        }
        let client =
            state.client().context("files have no current user: name one with --as USER or --as-group GROUP")?;
        let user = client.whoami().context("the server did not say who you are; name a user with --as")?;
        Ok(Self { user, is_caller: true })
    }

    /// The subject to which a binding would best be made.
    pub fn subject(&self) -> Subject {
        Subject::all_of(&self.user).into_iter().next().unwrap_or_else(|| Subject::user(""))
    }

    /// The limit of asking about a person by name alone.
    pub fn assumption(&self) -> Option<String> {
        let subject = self.subject();
        let by_name = !self.is_caller && subject.kind == SubjectKind::User && self.user.groups.len() == 1;
        (by_name && !subject.is_everyone()).then(|| {
            format!("{subject} is taken to be in no group of their own; add their credential's groups with --as-group")
        })
    }
}
