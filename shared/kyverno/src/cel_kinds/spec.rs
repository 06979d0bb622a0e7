//! The fields of a policy, read strictly.

use gatehouse_cel_policy::{FailurePolicy, MatchResources, Problems, ValidationAction, read};
use gatehouse_model::{Discovery, Json, suggest};
use serde::Deserialize;
use serde_json::Value;

use super::policy::Family;

const COMMON: [&str; 5] = ["evaluation", "matchConditions", "matchConstraints", "variables", "webhookConfiguration"];

/// The expressions are compiled from the JSON, once for each autogen variant.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub autogen: Autogen,
    pub evaluation: Evaluation,
    pub failure_policy: FailurePolicy,
    pub match_constraints: MatchResources,
    pub validation_actions: Vec<ValidationAction>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Autogen {
    pub pod_controllers: PodControllers,
    validating_admission_policy: Switch,
    mutating_admission_policy: Switch,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PodControllers {
    /// Absent means all, and empty means none.
    pub controllers: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Evaluation {
    pub mode: Mode,
    pub admission: Switch,
    pub mutate_existing: Switch,
    pub synchronize: Switch,
    background: Switch,
    generate_existing: Switch,
    orphan_downstream_on_policy_delete: Switch,
}

#[derive(Default, PartialEq, Deserialize)]
pub enum Mode {
    #[default]
    Kubernetes,
    #[serde(rename = "JSON")]
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub enabled: Option<bool>,
}

impl Spec {
    pub fn read(written: &Value, family: Family, discovery: &Discovery, problems: &mut Problems) -> Self {
        let (own, needed): (&[&str], _) = match family {
            Family::Validating => {
                (&["auditAnnotations", "autogen", "failurePolicy", "validationActions"], "validations")
            }
            Family::Mutating => {
                (&["autogen", "failurePolicy", "reinvocationPolicy", "targetMatchConstraints"], "mutations")
            }
            Family::Generating => (&[], "generate"),
            // We read only enough of it to know which requests it decides.
            Family::Images => return problems.keep(read(written, "spec")).unwrap_or_default(),
        };
        let known = || COMMON.iter().chain(own).copied().chain([needed]);
        for (key, _) in written.entries().filter(|(key, _)| known().all(|known| known != *key)) {
            problems.require(false, &format!("spec.{key}"), &format!("unknown field{}", suggest::hint(key, known())));
        }
        let spec: Self = problems.keep(read(written, "spec")).unwrap_or_default();
        // After a misspelt field, the rest would only repeat it.
        if problems.0.is_empty() {
            problems.require(!written[needed].items().is_empty(), &format!("spec.{needed}"), "is required");
            let can_match = spec.evaluation.mode == Mode::Json || !spec.match_constraints.resource_rules.is_empty();
            problems.require(can_match, "spec.matchConstraints.resourceRules", "is required");
            spec.match_constraints.check("spec.matchConstraints", problems);
            spec.check_resources(discovery, problems);
        }
        spec
    }

    /// Finds `Pods` or `pod` for `pods`. Other strange names may belong to a CRD that we have not seen.
    fn check_resources(&self, discovery: &Discovery, problems: &mut Problems) {
        for (index, rule) in self.match_constraints.resource_rules.iter().enumerate() {
            let served = discovery.resources().iter().filter(|resource| rule.api_groups.contains(&resource.group));
            let plurals = served.map(|resource| resource.plural.as_str());
            let knows_groups =
                rule.api_groups.iter().all(|group| discovery.resources().iter().any(|r| r.group == *group));
            for typed in rule.resources.iter().filter_map(|resource| resource.split('/').next()) {
                if knows_groups && !plurals.clone().any(|plural| plural == typed) {
                    let hint = suggest::hint(typed, plurals.clone());
                    let field = format!("spec.matchConstraints.resourceRules[{index}].resources");
                    problems.require(hint.is_empty(), &field, &format!("there is no resource {typed:?}{hint}"));
                }
            }
        }
    }
}
