//! Which requests a policy, a binding or a webhook is about.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use gatehouse_model::{
    Action, ApiResource, Discovery, GroupKind, Json, LabelSelector, Operation, Request, Snapshot, kinds,
};
use serde::Deserialize;

use crate::Problems;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

impl FailurePolicy {
    /// What an error does to a request where a violation would do `action`.
    pub fn on_error(self, action: Action) -> Action {
        if self == Self::Fail { action } else { Action::Audit }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum MatchPolicy {
    #[default]
    Equivalent,
    Exact,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Rule {
    pub operations: Vec<String>,
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    /// `pods`, `pods/exec`, `*`, `*/scale` or `*/*`.
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    /// `Cluster`, `Namespaced`, or `*` or empty for both.
    pub scope: String,
}

fn listed(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern == text || pattern == "*")
}

impl Rule {
    /// Whether it names this resource, for any operation. Without `subresource`, any will do.
    pub fn covers(&self, resource: &ApiResource, subresource: Option<&str>) -> bool {
        let names_it = |pattern: &String| {
            let (plural, sub) = pattern.split_once('/').unwrap_or((pattern, ""));
            (plural == "*" || plural == resource.plural) && (sub == "*" || subresource.is_none_or(|asked| asked == sub))
        };
        self.resources.iter().any(names_it)
            && listed(&self.api_groups, &resource.group)
            && listed(&self.api_versions, &resource.version)
            && self.scope != if resource.namespaced { "Cluster" } else { "Namespaced" }
    }

    pub fn covers_operation(&self, operation: Operation) -> bool {
        listed(&self.operations, operation.as_str())
    }

    fn matches(&self, request: &Request, resource: &ApiResource) -> bool {
        self.covers(resource, Some(&request.subresource))
            && self.covers_operation(request.operation)
            && (self.resource_names.is_empty() || self.resource_names.contains(&request.name))
    }

    /// Finds what the server would refuse, and what can never match.
    pub(crate) fn check(&self, path: &str, problems: &mut Problems) {
        let mut require = |holds, field, message: &str| problems.require(holds, &format!("{path}.{field}"), message);
        let lists = [
            ("operations", &self.operations),
            ("apiGroups", &self.api_groups),
            ("apiVersions", &self.api_versions),
            ("resources", &self.resources),
        ];
        lists.into_iter().for_each(|(field, list)| require(!list.is_empty(), field, "is required"));
        const OPERATIONS: [&str; 5] = ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"];
        if let Some(wrong) = self.operations.iter().find(|typed| !OPERATIONS.contains(&typed.as_str())) {
            require(false, "operations", &format!("{wrong:?} is not one of {}", OPERATIONS.join(", ")));
        }
        require(
            matches!(&*self.scope, "" | "*" | "Cluster" | "Namespaced"),
            "scope",
            "must be Cluster, Namespaced or *",
        );
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct MatchResources {
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    /// None means every resource.
    pub resource_rules: Vec<Rule>,
    pub exclude_resource_rules: Vec<Rule>,
    pub match_policy: MatchPolicy,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Match {
    /// Holds the version that the rules name, where that is not the request's.
    Yes(Option<Arc<ApiResource>>),
    No(Miss),
    /// The rules match, and the labels of the Namespace are not known.
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Resource,
    Operation(Operation),
    Name,
    Excluded,
    ObjectSelector,
    NamespaceSelector,
    /// The server keeps such requests from policies or webhooks.
    Exempt,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Resource => "its rules do not name this resource",
            Self::Operation(operation) => return write!(f, "its rules do not cover {}", operation.as_str()),
            Self::Name => "its resourceNames do not list this name",
            Self::Excluded => "its excludeResourceRules take this request out",
            Self::ObjectSelector => "its objectSelector does not match the object's labels",
            Self::NamespaceSelector => "its namespaceSelector does not match the Namespace's labels",
            Self::Exempt => "the server exempts this kind",
        })
    }
}

impl MatchResources {
    pub fn matches(&self, request: &Request, state: &Snapshot) -> Match {
        let found = self.find(&self.resource_rules, request, state.discovery());
        let Some(version) = found.or(self.resource_rules.is_empty().then_some(None)) else {
            return Match::No(self.miss(request));
        };
        if self.find(&self.exclude_resource_rules, request, state.discovery()).is_some() {
            return Match::No(Miss::Excluded);
        }
        let mut objects = [&request.object, &request.old_object].into_iter().filter(|object| !object.is_null());
        if !self.object_selector.is_empty() && !objects.any(|object| self.object_selector.matches_object(object)) {
            return Match::No(Miss::ObjectSelector);
        }
        match self.namespace_selector.matches_namespace_of(request, state) {
            Ok(true) => Match::Yes(version),
            Ok(false) => Match::No(Miss::NamespaceSelector),
            Err(reason) => Match::Unknown(format!("its namespaceSelector needs the Namespace's labels: {reason}")),
        }
    }

    fn find(&self, rules: &[Rule], request: &Request, discovery: &Discovery) -> Option<Option<Arc<ApiResource>>> {
        if rules.iter().any(|rule| rule.matches(request, &request.resource)) {
            return Some(None);
        }
        if rules.is_empty() || self.match_policy == MatchPolicy::Exact {
            return None;
        }
        let is_event =
            |resource: &ApiResource| resource.kind == "Event" && matches!(&*resource.group, "" | "events.k8s.io");
        let versions = discovery.named(&request.resource.kind).iter();
        let equivalent =
            versions.filter(|r| r.group == request.resource.group || is_event(r) && is_event(&request.resource));
        rules.iter().find_map(|rule| equivalent.clone().find(|other| rule.matches(request, other))).cloned().map(Some)
    }

    fn miss(&self, request: &Request) -> Miss {
        let about =
            self.resource_rules.iter().filter(|rule| rule.covers(&request.resource, Some(&request.subresource)));
        match about.map(|rule| rule.covers_operation(request.operation)).max() {
            None => Miss::Resource,
            Some(false) => Miss::Operation(request.operation),
            Some(true) => Miss::Name,
        }
    }

    /// The kinds whose objects it can match.
    pub fn kinds(&self, discovery: &Discovery) -> Vec<GroupKind> {
        let covered =
            |resource: &&Arc<ApiResource>| self.resource_rules.iter().any(|rule| rule.covers(resource, Some("")));
        let mut kinds: Vec<_> = discovery.resources().iter().filter(covered).map(|r| r.group_kind()).collect();
        kinds.sort();
        kinds.dedup();
        kinds
    }

    pub fn check(&self, path: &str, problems: &mut Problems) {
        for (field, rules) in
            [("resourceRules", &self.resource_rules), ("excludeResourceRules", &self.exclude_resource_rules)]
        {
            rules
                .iter()
                .enumerate()
                .for_each(|(index, rule)| rule.check(&format!("{path}.{field}[{index}]"), problems));
        }
    }
}

impl Match {
    /// The request as the policy would see it. `Err` says why that is unknown: we convert only where the server would
    /// change nothing but `apiVersion`.
    pub fn convert<'r>(
        version: Option<&Arc<ApiResource>>,
        request: &'r Request,
        state: &Snapshot,
    ) -> Result<Cow<'r, Request>, String> {
        let Some(version) = version else { return Ok(Cow::Borrowed(request)) };
        let is_custom = version.group.contains('.') && version.group != "events.k8s.io";
        let crd = is_custom.then(|| state.get(&kinds::CRD, "", &version.qualified()).found()).flatten();
        if crd.is_none_or(|crd| crd.json()["spec"]["conversion"]["strategy"] == "Webhook") {
            return Err(format!("it sees the object converted to {}, which is not simulated", version.api_version()));
        }
        let mut converted = Request { resource: version.clone(), ..request.clone() };
        for object in [&mut converted.object, &mut converted.old_object].into_iter().filter(|object| !object.is_null())
        {
            *object.at_mut(&["apiVersion"]) = version.api_version().into();
        }
        Ok(Cow::Owned(converted))
    }
}
