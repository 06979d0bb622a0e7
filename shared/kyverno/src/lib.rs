//! Both families of Kyverno policies, as one stage of the admission chain.
//!
//! `policy` compiles a ClusterPolicy or a Policy once, with its patterns, templates, queries and autogen rules, and
//! `classic` runs it. [`cel_kinds`] does both for the kinds in `policies.kyverno.io`. `stage` joins the two.

mod action;
mod autogen;
pub mod cel_kinds;
mod classic;
mod condition;
mod context;
mod duration;
mod exception;
mod fault;
mod field;
mod generate;
mod guard;
mod image;
mod jmespath;
mod kind;
mod matching;
mod mutate;
mod objects;
mod operator;
mod outcome;
mod path;
mod pattern;
mod policy;
mod reference;
mod settings;
mod stage;
mod supplied;
mod template;
#[cfg(test)]
mod tests;
mod val;
mod validate;

use gatehouse_model::{GroupKind, Object};

pub use autogen::written_rule;
pub use exception::{Exception, ExceptionTarget};
pub use generate::Generation;
pub use kind::KindPattern;
pub use matching::{Filter, Match, Selector, Subject};
pub use settings::{ExceptionScope, ResourceFilter, Settings};
pub use stage::Kyverno;
pub use supplied::{PolicyValues, RuleValues, Supplied, UNSUPPLIED, Values};

pub const CLUSTER_POLICY: GroupKind = GroupKind::known("kyverno.io", "ClusterPolicy");
pub const POLICY: GroupKind = GroupKind::known("kyverno.io", "Policy");
pub const EXCEPTION: GroupKind = GroupKind::known("kyverno.io", "PolicyException");
pub const CEL_EXCEPTION: GroupKind = GroupKind::known("policies.kyverno.io", "PolicyException");

/// `name`, or `namespace/name`, as reports spell it.
fn qualified_name(object: &Object) -> String {
    match object.namespace() {
        "" => object.name().into(),
        _ if object.is(&CLUSTER_POLICY) => object.name().into(),
        namespace => format!("{namespace}/{}", object.name()),
    }
}

/// Reads YAML that a policy holds or computes as text.
fn yaml(text: &str) -> Result<serde_json::Value, String> {
    let documents = gatehouse_manifest::documents("YAML", text).map_err(|error| error.to_string())?;
    Ok(documents.into_iter().next().map(|document| document.value).unwrap_or_default())
}
