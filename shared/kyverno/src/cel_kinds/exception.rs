//! The `policies.kyverno.io` PolicyException.

use gatehouse_cel::{Error, Inputs, Scope};
use gatehouse_cel_policy::{MatchConditions, Problems, read};
use gatehouse_model::Object;
use serde::Deserialize;
use serde_json::Value;

use super::library;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Spec {
    policy_refs: Vec<PolicyRef>,
    match_conditions: Value,
    /// With either of these, the policy still runs, and reads them from `exceptions`.
    pub images: Vec<String>,
    pub allowed_values: Vec<String>,
    pub report_result: ReportResult,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicyRef {
    name: String,
    kind: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportResult {
    #[default]
    Skip,
    Pass,
}

pub struct Exception {
    pub object: Object,
    pub spec: Spec,
    conditions: MatchConditions,
    /// False when the install's flags turn it off.
    enabled: bool,
}

impl Exception {
    pub fn compile(object: &Object, enabled: bool) -> Result<Self, Problems> {
        let spec: Spec = read(&object.json()["spec"], "spec")?;
        if spec.policy_refs.is_empty() {
            return Err(Problems::one("spec.policyRefs", "is required"));
        }
        let conditions =
            MatchConditions::compile(&library::env(false), &spec.match_conditions, "spec.matchConditions")?;
        Ok(Self { object: object.clone(), spec, conditions, enabled })
    }

    pub fn applies_to(&self, policy: &Object) -> bool {
        self.enabled
            && self.spec.policy_refs.iter().any(|named| named.name == policy.name() && named.kind == policy.kind())
    }

    pub fn covers(&self, inputs: &dyn Inputs) -> Result<bool, Error> {
        Ok(self.conditions.first_false(&Scope::new(inputs))?.is_none())
    }

    /// Of several that match, the highest says how the result is reported.
    pub fn priority(&self) -> i64 {
        self.object.labels().get("polex.kyverno.io/priority").and_then(|text| text.parse().ok()).unwrap_or(0)
    }
}
