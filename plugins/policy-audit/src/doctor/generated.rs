//! What Kyverno's generate rules should have made, worked out from the triggers that exist.

use gatehouse_model::{Effect, Json, Object, Origin, Outcome, Quantity, RuleType, Stage, Trace};
use serde_json::Value;

use super::exam::Exam;
use crate::{estate, units};

pub struct Expected {
    /// As the rule would make it.
    pub object: Object,
    pub trigger: Object,
    /// `policy/rule`.
    pub rule: String,
    pub synchronize: bool,
}

/// An `Err` says why a rule's objects are unknown.
pub fn expected(exam: &Exam<'_>) -> Vec<Result<Expected, String>> {
    let rules =
        exam.kyverno_policies().flat_map(|policy| &policy.rules).filter(|rule| rule.rule_type == RuleType::Generate);
    let mut rules = rules.peekable();
    if rules.peek().is_none() {
        return Vec::new();
    }
    let kyverno = match exam.kyverno() {
        Ok(kyverno) => kyverno,
        Err(reason) => return vec![Err(reason)],
    };
    let (triggers, complete) = exam.seen(&Vec::from_iter(estate::kinds_matched(exam.state, rules)));
    let mut expected: Vec<_> = complete.err().map(Err).into_iter().collect();
    let settled = |trigger: &&Object| {
        !matches!(trigger.origin(), Origin::BuiltIn) && !trigger.raw().contains("\"deletionTimestamp\"")
    };
    for trigger in triggers.into_iter().filter(settled) {
        let mut trace = Trace::default();
        kyverno.react(&exam.chain.request(units::as_new(trigger), exam.state), &exam.context(), &mut trace);
        let doubts = trace.steps.into_iter().filter(|step| matches!(step.outcome, Outcome::Unknown | Outcome::Error));
        expected.extend(doubts.map(|step| Err(format!("{}: {}", step.policy.unwrap_or_default(), step.message))));
        for effect in trace.effects {
            let Effect::Generates { policy, rule, object, synchronize } = effect else { continue };
            let rule = if rule.is_empty() { policy } else { format!("{policy}/{rule}") };
            expected.push(Ok(Expected {
                object: Object::from_value(&object, Origin::Cluster),
                trigger: trigger.clone(),
                rule,
                synchronize,
            }));
        }
    }
    expected
}

/// The fields that a rule sets and the stored object has otherwise. What the server or others added is no drift.
pub fn drift(expected: &Value, stored: &Value) -> Vec<String> {
    let mut fields = Vec::new();
    for (key, value) in
        expected.entries().filter(|(key, _)| !["apiVersion", "kind", "metadata", "status"].contains(&key.as_str()))
    {
        compare(value, &stored[key], key, &mut fields);
    }
    fields
}

fn compare(expected: &Value, stored: &Value, path: &str, fields: &mut Vec<String>) {
    // The server stores `1000m` as `1`, and the number 10 as `"10"` where it means a quantity.
    let quantity =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from).parse::<Quantity>().ok();
    match expected {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, value)| compare(value, &stored[key], &format!("{path}.{key}"), fields))
        }
        Value::Array(items) if items.len() == stored.items().len() => {
            for (index, (item, stored)) in items.iter().zip(stored.items()).enumerate() {
                compare(item, stored, &format!("{path}[{index}]"), fields);
            }
        }
        // The server leaves out zero values.
        _ if stored.is_null() && (expected.is_null() || *expected == "" || *expected == false || *expected == 0) => {}
        _ if expected == stored || quantity(expected).is_some_and(|it| Some(it) == quantity(stored)) => {}
        _ => fields.push(path.into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_the_server_respells_or_adds_is_no_drift() {
        let expected = json!({"spec": {"hard": {"cpu": "1000m", "pods": 10}, "scopes": [], "name": ""}});
        assert_eq!(drift(&expected, &json!({"spec": {"hard": {"cpu": "1", "pods": "10"}, "added": 1}})), [""; 0]);
        assert_eq!(
            drift(&expected, &json!({"spec": {"hard": {"cpu": "2", "pods": "10"}, "scopes": ["a"]}})),
            ["spec.hard.cpu", "spec.scopes"]
        );
    }
}
