//! The bindings of both kinds of admission policy.

use gatehouse_model::{Action, Object, RuleType, kinds};
use serde::Deserialize;
use serde_json::json;

use crate::{MatchResources, ParamRef, Problems, read};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct BindingSpec {
    policy_name: String,
    param_ref: Option<ParamRef>,
    match_resources: MatchResources,
    validation_actions: Vec<ValidationAction>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum ValidationAction {
    Deny,
    Warn,
    Audit,
}

impl ValidationAction {
    /// The strongest of a list. An empty one denies.
    pub fn strongest(actions: &[Self]) -> Action {
        let action = |written: &Self| match written {
            Self::Deny => Action::Deny,
            Self::Warn => Action::Warn,
            Self::Audit => Action::Audit,
        };
        actions.iter().map(action).max().unwrap_or(Action::Deny)
    }
}

pub struct Binding {
    pub object: Object,
    pub action: Action,
    pub resources: MatchResources,
    pub param_ref: Option<ParamRef>,
}

/// A binding that denies and matches whatever the policy does: how `kyverno test` runs a policy that has none.
pub fn implied_binding(policy: &Object) -> Object {
    let mut spec = json!({"policyName": policy.name()});
    if policy.is(&kinds::VALIDATING_POLICY) {
        spec["validationActions"] = json!(["Deny"]);
    }
    let (api_version, kind) = (policy.api_version(), format!("{}Binding", policy.kind()));
    let binding = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": policy.name()}, "spec": spec});
    Object::from_value(&binding, policy.origin().clone())
}

impl Binding {
    pub fn read(object: &Object, rule_type: RuleType) -> Result<Self, Problems> {
        let spec: BindingSpec = read(&object.json()["spec"], "spec")?;
        let (mut problems, has) = (Problems::default(), |action| spec.validation_actions.contains(&action));
        let (validates, actions) = (rule_type == RuleType::Validate, "spec.validationActions");
        problems.require(!spec.policy_name.is_empty(), "spec.policyName", "is required");
        problems.require(
            spec.validation_actions.is_empty() != validates,
            actions,
            if validates { "is required" } else { "unknown field" },
        );
        problems.require(
            !(has(ValidationAction::Deny) && has(ValidationAction::Warn)),
            actions,
            "must not hold both Deny and Warn",
        );
        let is_clear = spec.param_ref.as_ref().is_none_or(|given| given.name.is_empty() == given.selector.is_some());
        problems.require(is_clear, "spec.paramRef", "needs one of name and selector");
        spec.match_resources.check("spec.matchResources", &mut problems);
        let action = ValidationAction::strongest(&spec.validation_actions);
        problems.or(Self { object: object.clone(), action, resources: spec.match_resources, param_ref: spec.param_ref })
    }
}
