//! Yes or no for one identity: from the server where there is one, and from RBAC otherwise.

use gatehouse_common::cluster::{Client, Decision, Error, side_by_side};
use gatehouse_common::state::State;
use gatehouse_model::{Access, Authorizer, UserInfo};
use gatehouse_rbac::Rbac;
use serde::Serialize;

use crate::identity::Identity;
use crate::report::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Server,
    Simulated,
}

#[derive(Debug)]
pub struct Verdict {
    /// `Err` says why it is unknown.
    pub allowed: Result<bool, String>,
    pub basis: Basis,
    /// The server's own words, if it gave any.
    pub reason: String,
}

/// A client that acts as the identity, which needs only the right that `kubectl --as` needs.
pub fn acting_as(client: &Client, identity: &Identity) -> Client {
    let UserInfo { username, groups, .. } = &identity.user;
    // The server adds the implied groups itself, and naming them would need the right to impersonate them.
    let implied = UserInfo::impersonated(username, &[]).groups;
    let named = groups.iter().filter(|group| *groups != implied && *group != "system:authenticated");
    client.impersonating(&UserInfo { groups: named.cloned().collect(), ..identity.user.clone() })
}

/// One verdict for each access.
pub fn decide(
    state: &State,
    rbac: &Rbac,
    identity: &Identity,
    accesses: &[Access<'_>],
    limits: &mut Limits,
) -> anyhow::Result<Vec<Verdict>> {
    let user = &identity.user;
    let simulated =
        |access| Verdict { allowed: rbac.allows(user, access), basis: Basis::Simulated, reason: String::new() };
    let decisions = match state.client().map(|client| reviews(client, identity, accesses)) {
        Some(Ok(decisions)) => decisions,
        Some(Err(error)) if !error.is_forbidden() => return Err(error.into()),
        refused => {
            let unasked =
                |error| format!("RBAC is taken to be the only authorizer, as the server would not say: {error}");
            limits.assumptions.extend(refused.and_then(Result::err).map(unasked));
            return Ok(accesses.iter().map(simulated).collect());
        }
    };
    // The server cannot see `--with`, so its answer stands only where RBAC did not decide it.
    let before = (!state.with().is_empty()).then(|| Rbac::new(state.base()));
    let verdict = |(access, decision): (_, Decision)| {
        let by_another =
            |before: &Rbac| decision.denied || decision.allowed && before.allows(user, access) == Ok(false);
        match before.as_ref().is_none_or(by_another) {
            true => Verdict { allowed: Ok(decision.allowed), basis: Basis::Server, reason: decision.reason },
            false => simulated(access),
        }
    };
    Ok(accesses.iter().zip(decisions).map(verdict).collect())
}

fn reviews(client: &Client, identity: &Identity, accesses: &[Access<'_>]) -> Result<Vec<Decision>, Error> {
    let ask_all = |ask: &(dyn Fn(&Access<'_>) -> Result<Decision, Error> + Sync)| {
        // The first goes alone, so that a refusal costs one request.
        let Some((first, rest)) = accesses.split_first() else { return Ok(vec![]) };
        let first = ask(first)?;
        [Ok(first)].into_iter().chain(side_by_side(rest, ask)).collect::<Result<Vec<_>, _>>()
    };
    if identity.is_caller {
        return ask_all(&|access| client.self_access_review(access));
    }
    match ask_all(&|access| client.access_review(&identity.user, access)) {
        Err(error) if error.is_forbidden() && !identity.user.username.is_empty() => {
            let acting = acting_as(client, identity);
            ask_all(&|access| acting.self_access_review(access))
        }
        answered => answered,
    }
}
