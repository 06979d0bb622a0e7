//! What a `kyverno-test.yaml` gives the engines in place of a cluster.
//!
//! Everything that is an object reaches both families through the [`gatehouse_model::Snapshot`]: the suite's
//! `context` resources, `clusterResources`, parameters, clone sources and the Namespaces of its values. The user is the
//! request's, and roles come from the `Authorizer`. The rest is here.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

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
