//! Objects that we hold without their data: every Secret from a server, and the ConfigMaps that a snapshot masks.

use gatehouse_admission::Chain;
use gatehouse_model::step::Skipped;
use gatehouse_model::{Object, Origin, Outcome, PolicyInfo, Step, kinds};

/// The words in the spec of a policy, or of a part of one.
pub fn words(policy: &Object) -> Vec<String> {
    let text = policy.json()["spec"].to_string().replace("\\n", " ").replace("\\t", " ");
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

fn could_read_data(policy: &PolicyInfo) -> bool {
    let mut words = policy.parts.iter().chain([&policy.object]).flat_map(words);
    words.any(|word| ["data", "stringData", "binaryData"].contains(&word.as_str()))
}

/// Makes unknown what was said of such an object by a policy that could read its data.
pub fn doubt(object: &Object, chain: &Chain, steps: &mut [Step]) {
    let reason = match object.origin() {
        Origin::Cluster if object.is(&kinds::SECRET) => {
            "the data of Secrets is never read, and this policy could need it"
        }
        Origin::Cluster if object.is(&kinds::CONFIG_MAP) && object.is_masked() => {
            "the snapshot masks this ConfigMap's data, and this policy could need it"
        }
        _ => return,
    };
    for step in steps.iter_mut().filter(|step| step.skipped.as_ref().is_none_or(|why| *why == Skipped::Condition)) {
        let mut own = chain
            .policies()
            .filter(|policy| policy.source == step.source && step.policy.as_ref() == Some(&policy.name));
        if own.any(could_read_data) {
            (step.outcome, step.message, step.skipped, step.field) = (Outcome::Unknown, reason.into(), None, None);
        }
    }
}
