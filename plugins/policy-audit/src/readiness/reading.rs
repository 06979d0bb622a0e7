//! What a policy reads of a request besides its object, judged from its text. Saying yes too often costs no false ready.

use gatehouse_model::{Json, PolicyInfo};
use serde_json::Value;

#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// It may judge an update otherwise than a creation, and a rollout updates its workload.
    pub tells_updates: bool,
    /// Its conditions may wait for a deletion or a certain user, so a request that they skip proves nothing.
    pub awaits_others: bool,
}

impl Reading {
    pub fn of(policy: &PolicyInfo) -> Self {
        let specs: Vec<&Value> = policy.parts.iter().chain([&policy.object]).map(|it| &it.json()["spec"]).collect();
        let text: String = specs.iter().map(ToString::to_string).collect();
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        Self {
            tells_updates: has(&["oldObject"])
                || (has(&[".operation"]) && has(&["CREATE", "UPDATE"]))
                || specs.into_iter().any(lists_one_write),
            awaits_others: has(&[".operation", "userInfo", "request.roles", "request.clusterRoles"]),
        }
    }
}

/// Whether some list of `operations` has only one of CREATE and UPDATE.
fn lists_one_write(value: &Value) -> bool {
    let listed = |wanted| value["operations"].texts().any(|operation| operation == wanted);
    listed("CREATE") != listed("UPDATE")
        || value.items().iter().any(lists_one_write)
        || value.entries().any(|(_, field)| lists_one_write(field))
}
