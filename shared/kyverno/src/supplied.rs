//! What a `kyverno-test.yaml` gives the engines in place of a cluster.
//!
//! Everything that is an object reaches both families through the [`gatehouse_model::Snapshot`]: the suite's
//! `context` resources, `clusterResources`, parameters, clone sources and the Namespaces of its values. The user is the
//! request's, and roles come from the `Authorizer`. The rest is here.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gatehouse_model::{Json, Operation, Request};
use serde_json::{Map, Value};

use crate::context::Scope;
use crate::val::Val;

/// How the reason starts when a rule reads context that its suite leaves out. Kyverno's CLI calls that an error.
pub const UNSUPPLIED: &str = "the suite gives no value for the context entry";

/// Variables by dotted name, such as `request.operation` or `dictionary.data.env`.
pub type Values = Map<String, Value>;

#[derive(Clone, Debug, Default)]
pub struct Supplied {
    /// `globalValues`. Like all values, they are for ClusterPolicy and Policy only.
    pub globals: Values,
    /// By policy name.
    pub policies: BTreeMap<String, PolicyValues>,
    /// `spec.images` of the context file, by image: what `image.GetMetadata` returns.
    pub images: BTreeMap<String, Value>,
    /// The suite has `clusterResources`. Without them, a context's ConfigMaps and API calls load nothing.
    pub has_cluster: bool,
}

#[derive(Clone, Debug, Default)]
pub struct PolicyValues {
    /// By resource name.
    pub resources: BTreeMap<String, Values>,
    /// By rule name.
    pub rules: BTreeMap<String, RuleValues>,
}

#[derive(Clone, Debug, Default)]
pub struct RuleValues {
    pub values: Values,
    /// One value for each element of a `foreach`.
    pub foreach: BTreeMap<String, Vec<Value>>,
}

/// The keys of a dotted name. One that holds a dot is quoted: `labels."app.kubernetes.io/name"`.
pub(crate) fn keys(dotted: &str) -> Vec<&str> {
    let mut quoted = false;
    let keys = dotted.split(|c| {
        quoted ^= c == '"';
        c == '.' && !quoted
    });
    keys.map(|key| key.trim_matches('"')).collect()
}

impl Supplied {
    /// The later of two with one name wins.
    fn values(&self, policy: &str, resource: &str) -> impl Iterator<Item = (&String, &Value)> + use<'_> {
        let own = self.policies.get(policy).and_then(|policy| policy.resources.get(resource));
        self.globals.iter().chain(own.into_iter().flatten())
    }

    /// The request as a policy sees it: values may set its operation and parts of its objects.
    pub(crate) fn request<'r>(&self, policy: &str, original: &'r Request) -> Cow<'r, Request> {
        let mut request = Cow::Borrowed(original);
        let operation = self.values(policy, &original.name).filter(|(name, _)| *name == "request.operation").last();
        match operation.map(|(_, operation)| operation.text()) {
            Some("UPDATE") => {
                let request = request.to_mut();
                (request.operation, request.old_object) = (Operation::Update, original.object.clone());
            }
            Some("DELETE") => {
                let request = request.to_mut();
                (request.operation, request.old_object) = (Operation::Delete, request.object.take());
            }
            _ => {}
        }
        for (name, value) in self.values(policy, &original.name) {
            let part = match &keys(name)[..] {
                ["request", "object", below @ ..] => request.to_mut().object.at_mut(below),
                ["request", "oldObject", below @ ..] => request.to_mut().old_object.at_mut(below),
                _ => continue,
            };
            *part = Val::from(&*part).merged(value.into()).to_json();
        }
        request
    }

    /// Binds the values that [`Supplied::request`] leaves.
    pub(crate) fn scope<'a>(&'a self, policy: &str, rule: &str, mut scope: Scope<'a>) -> Scope<'a> {
        let names = [Some(rule), rule.strip_prefix("autogen-cronjob-"), rule.strip_prefix("autogen-")];
        let rules = self.policies.get(policy).map(|policy| &policy.rules);
        scope.rule_values = names.into_iter().find_map(|name| rules?.get(name?));
        let is_in_request = |(name, value): &(&String, &Value)| match keys(name)[..] {
            ["request", "operation"] => matches!(value.text(), "CREATE" | "UPDATE" | "DELETE"),
            ["request", "object" | "oldObject", ..] => true,
            _ => false,
        };
        let rest = self.values(policy, &scope.request().name).filter(|value| !is_in_request(value));
        rest.fold(scope, |scope, (name, value)| scope.assign(name, value.into()))
    }
}
