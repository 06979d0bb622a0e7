//! Turns `VERB TYPE[/NAME]|URL` into the request that the server would authorize.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{bail, ensure};
use gatehouse_common::program::warn;
use gatehouse_common::render::command;
use gatehouse_model::{Access, ApiResource, suggest};
use gatehouse_rbac::{Rbac, Rule};
use itertools::Itertools;
use serde::Serialize;

use crate::scope::{Scopes, VIRTUAL};

pub const VERBS: [&str; 8] = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
const SPECIAL_VERBS: [&str; 9] = ["*", "approve", "attest", "bind", "escalate", "impersonate", "proxy", "sign", "use"];
const URL_VERBS: [&str; 8] = ["*", "get", "post", "put", "patch", "delete", "head", "options"];

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub name: String,
    pub path: String,
    /// Where it is authorized: `None` outside any namespace, and `""` in all.
    pub namespace: Option<String>,
    /// The `example.com/*` that also grants a signer `example.com/web`.
    #[serde(skip)]
    wider_name: Option<String>,
}

impl Question {
    /// Reads the verb, the target and the subresource.
    /// `namespace` is what the flags or the context chose, or `""` under `-A`. Likely slips are said on stderr.
    pub fn parse(rbac: &Rbac, words: [Option<&str>; 3], namespace: &str) -> anyhow::Result<Self> {
        let [verb, target, subresource] = words.map(Option::unwrap_or_default);
        ensure!(!verb.is_empty() && !target.is_empty(), "VERB and TYPE cannot be empty");
        if target.starts_with('/') {
            ensure!(subresource.is_empty(), "--subresource cannot be used with a URL");
            return Ok(Self { verb: known_verb(rbac, verb, &URL_VERBS)?, path: target.into(), ..Self::default() });
        }
        let verb = known_verb(rbac, verb, &[&VERBS[..], &SPECIAL_VERBS].concat())?;
        let (typed, name) = target.split_once('/').unwrap_or((target, ""));
        let (group, resource) = resolve(rbac, &verb, typed)?;
        let mut question =
            Self { verb, group, resource, subresource: subresource.into(), name: name.into(), ..Self::default() };
        let scopes = Scopes::new(rbac.state().discovery());
        question.namespace = scopes.namespace_of(&Access { namespace, ..question.access() }).map(Into::into);
        if (question.group.as_str(), question.resource.as_str()) == ("certificates.k8s.io", "signers") {
            question.wider_name = name.split_once('/').map(|(domain, _)| format!("{domain}/*"));
        }
        if let Some(served) = rbac.state().discovery().by_plural(&question.group, &question.resource) {
            question.warn_of_slips(served, typed);
        }
        Ok(question)
    }

    /// Under `-A` this is the request for all namespaces at once.
    pub fn access(&self) -> Access<'_> {
        let Self { verb, group, resource, subresource, name, path, namespace, .. } = self;
        Access { verb, group, resource, subresource, name, path, namespace: namespace.as_deref().unwrap_or_default() }
    }

    /// The server allows the request if it allows any of these.
    pub fn accesses(&self) -> impl Iterator<Item = Access<'_>> {
        let wider = self.wider_name.as_deref().map(|name| Access { name, ..self.access() });
        std::iter::once(self.access()).chain(wider)
    }

    pub fn is_allowed_by(&self, rule: &Rule) -> bool {
        self.accesses().any(|access| rule.allows(&access))
    }

    fn warn_of_slips(&self, served: &ApiResource, typed: &str) {
        let Self { verb, subresource, name, .. } = self;
        let subresources = || served.subresources.iter().map(|subresource| subresource.name.as_str());
        let (last, named) = name.rsplit_once('/').map_or((name.as_str(), None), |(named, last)| (last, Some(named)));
        let meant = subresources().find(|&known| known == last || last.strip_suffix('s') == Some(known));
        if let Some(meant) = meant.filter(|_| subresource.is_empty()) {
            let target = [typed].into_iter().chain(named).join("/");
            let words = command([verb, &target, "--subresource", meant]);
            warn(format!("this asks about a {} named {name:?}; for the subresource, use: {words}", served.kind));
        } else if verb == "create" && !name.is_empty() && subresource.is_empty() {
            warn("a rule with resourceNames allows creating only by server-side apply: a plain create has no name");
        }
        // The kubelet authorizes subresources of nodes that the API server does not serve.
        if !subresource.is_empty() && served.plural != "nodes" && !subresources().contains(&subresource.as_str()) {
            let hint = suggest::hint(subresource, subresources());
            warn(format!("{} has no subresource {subresource:?}{hint}", served.qualified()));
        }
    }
}

/// `get pods/web-0 (subresource log)`
impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.verb, self.path, self.resource)?;
        let parts = [(".", &self.group, ""), ("/", &self.name, ""), (" (subresource ", &self.subresource, ")")];
        let mut parts = parts.into_iter().filter(|(_, part, _)| !part.is_empty());
        parts.try_for_each(|(before, part, after)| write!(f, "{before}{part}{after}"))
    }
}

fn rules(rbac: &Rbac) -> impl Iterator<Item = &Rule> {
    rbac.roles().iter().flat_map(|role| &role.rules)
}

/// Any word can be a verb, but a misspelt one would list only the holders of `*` and look like an answer.
fn known_verb(rbac: &Rbac, typed: &str, known: &[&str]) -> anyhow::Result<String> {
    let lower = typed.to_lowercase();
    if known.contains(&lower.as_str()) {
        return Ok(lower);
    }
    if !rules(rbac).any(|rule| rule.verbs.iter().any(|verb| verb == typed)) {
        let hint = suggest::hint(typed, known.iter().copied());
        ensure!(hint.is_empty(), "{typed:?} is not a verb, and no role names it{hint}");
        warn(format!("no role names the verb {typed:?}; the usual ones are {}", known.join(", ")));
    }
    Ok(typed.into())
}

/// The group and plural of a TYPE. RBAC also covers resources that discovery does not list.
fn resolve(rbac: &Rbac, verb: &str, typed: &str) -> anyhow::Result<(String, String)> {
    let discovery = rbac.state().discovery();
    let lower = typed.to_lowercase();
    let (name, group) = lower.split_once('.').map_or((lower.as_str(), None), |(name, group)| (name, Some(group)));
    let virtual_one = VIRTUAL.iter().find(|(own, plural, _)| {
        group.is_none_or(|group| group == *own)
            && (name == *plural || plural.strip_suffix('s') == Some(name) || (name, *own) == ("psp", "policy"))
    });
    match (virtual_one, discovery.resolve(typed)) {
        _ if name == "*" => return Ok((group.unwrap_or("*").into(), name.into())),
        (Some((group, plural, verbs)), served) if served.is_none() || verbs.contains(&verb) => {
            return Ok((group.to_string(), plural.to_string()));
        }
        (_, Some(served)) => return Ok((served.group.clone(), served.plural.clone())),
        _ => {}
    }
    let naming = rules(rbac).filter(|rule| rule.resources.iter().any(|listed| listed.split('/').next() == Some(name)));
    let named_in: BTreeSet<&str> = naming.flat_map(|rule| &rule.api_groups).map(String::as_str).collect();
    let is_served = |group: &str| discovery.resources().iter().any(|resource| resource.group == group);
    let group = match (group, named_in.iter().exactly_one()) {
        (Some(group), _) if named_in.contains(group) || !is_served(group) => group,
        (None, Ok(group)) => group,
        (None, Err(_)) if !named_in.is_empty() => {
            let choices = named_in.iter().map(|group| format!("{name}.{group}")).join(", ");
            bail!("the cluster does not serve {typed:?}, and roles name it in several groups: ask for one of {choices}")
        }
        _ => {
            let hint = suggest::hint(name, discovery.resources().iter().map(|resource| resource.plural.as_str()));
            let broken = discovery.broken_groups.iter().map(|group| format!("; {group} is not answering")).join("");
            bail!("the cluster has no resource type {typed:?}{hint}{broken}; write PLURAL.GROUP for one that it lacks")
        }
    };
    let shown = [name, group].into_iter().filter(|part| !part.is_empty()).join(".");
    warn(format!("discovery does not list {shown}, so it is taken to be the plural of a namespaced resource"));
    Ok((group.into(), name.into()))
}
