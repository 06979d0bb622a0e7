//! Which policies cannot be judged on an object whose env values a snapshot masked.

use std::collections::HashSet;

use gatehouse_model::object::MASKED;
use gatehouse_model::step::Skipped;
use gatehouse_model::{Json, Object, Outcome, PolicyInfo, Source, Step};
use serde_json::Value;

/// Whether a policy, or a part of one such as a ConstraintTemplate, could read the values of containers' `env`.
///
/// It errs towards yes: the text names `env`, or turns a whole object into text or walks it.
pub fn could_read_env_values(policy: &Object) -> bool {
    const WHOLE_OBJECT: [&str; 4] = ["to_string(", "walk(", "json.marshal(", "yaml.marshal("];
    let spec = policy.json()["spec"].to_string().replace("\\n", " ").replace("\\t", " ");
    spec.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "env")
        || WHOLE_OBJECT.iter().any(|call| spec.contains(call))
}

pub fn has_masked_env(value: &Value) -> bool {
    value["env"].items().iter().any(|variable| variable["value"] == MASKED)
        || value.items().iter().chain(value.entries().map(|(_, field)| field)).any(has_masked_env)
}

/// The policies that could read env values.
pub struct Readers(HashSet<(Source, String)>);

impl Readers {
    pub fn among<'a>(policies: impl Iterator<Item = &'a PolicyInfo>) -> Self {
        let reads = |policy: &&PolicyInfo| policy.parts.iter().chain([&policy.object]).any(could_read_env_values);
        Self(policies.filter(reads).map(|policy| (policy.source.clone(), policy.name.clone())).collect())
    }

    /// Makes unknown what they said of an object with masked values. That a rule is not about the object still holds.
    pub fn doubt(&self, steps: &mut [Step]) {
        for step in steps {
            let judged =
                step.outcome != Outcome::Unknown && step.skipped.as_ref().is_none_or(|why| *why == Skipped::Condition);
            if judged && step.policy.as_ref().is_some_and(|name| self.0.contains(&(step.source.clone(), name.clone())))
            {
                (step.outcome, step.skipped, step.field) = (Outcome::Unknown, None, None);
                step.message = "the snapshot masks env values, which this policy could read".into();
                step.fix = Some("take the snapshot again with --keep-values, or ask the live cluster".into());
            }
        }
    }
}
