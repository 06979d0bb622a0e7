//! Which policies cannot be judged on an object whose env values a snapshot masked.

use gatehouse_model::Object;

/// Whether a policy, or a part of one such as a ConstraintTemplate, could read the values of containers' `env`.
///
/// It errs towards yes: the text names `env`, or turns a whole object into text or walks it.
pub fn could_read_env_values(policy: &Object) -> bool {
    const WHOLE_OBJECT: [&str; 4] = ["to_string(", "walk(", "json.marshal(", "yaml.marshal("];
    let spec = policy.json()["spec"].to_string().replace("\\n", " ").replace("\\t", " ");
    spec.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == "env")
        || WHOLE_OBJECT.iter().any(|call| spec.contains(call))
}
