//! Narrow PolicyExceptions: one policy and one workload each.

use std::collections::BTreeSet;

use gatehouse_kyverno::{CLUSTER_POLICY, ExceptionScope, POLICY, Settings, written_rule};
use gatehouse_model::{Json, Labels, Snapshot, Source, kinds, workload};
use serde_json::{Value, json};

use super::{Case, PolicyReadiness, Subject};
use crate::baseline;

pub fn manifests(readiness: &PolicyReadiness, state: &Snapshot) -> Vec<Value> {
    let policy = &readiness.policy;
    if policy.source != Source::Kyverno {
        return Vec::new();
    }
    let scope = Settings::read(state).exceptions;
    let exception = |case: &Case| {
        let id = &case.subject.id;
        let namespace = match &scope {
            ExceptionScope::Namespace(only) => only,
            _ if id.namespace.is_empty() => "kyverno",
            _ => &id.namespace,
        };
        let metadata = json!({"name": name(&policy.name, &case.subject), "namespace": namespace});
        let targets = targets(&case.subject);
        if policy.object.is(&CLUSTER_POLICY) || policy.object.is(&POLICY) {
            let broken: BTreeSet<&str> = case.rules.iter().map(|rule| written_rule(rule)).collect();
            let names = policy.rules.iter().map(|rule| rule.name.as_str());
            let rules: Vec<&str> = names.filter(|rule| broken.contains(written_rule(rule))).collect();
            let filters: Vec<Value> = targets.iter().map(|target| target.filter(&id.namespace)).collect();
            let spec =
                json!({"exceptions": [{"policyName": policy.name, "ruleNames": rules}], "match": {"any": filters}});
            json!({"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": metadata, "spec": spec})
        } else {
            let any: Vec<String> = targets.iter().map(Target::expression).collect();
            let place = format!("object.metadata.?namespace.orValue('') == {}", json!(id.namespace));
            let conditions = json!([{"name": "namespace", "expression": place}, {"name": "workload", "expression": any.join(" || ")}]);
            let spec = json!({"policyRefs": [{"kind": policy.object.kind(), "name": policy.object.name()}], "matchConditions": conditions});
            json!({"apiVersion": policy.object.api_version(), "kind": "PolicyException", "metadata": metadata, "spec": spec})
        }
    };
    readiness.violations().map(exception).collect()
}

/// Readable, valid, and different for each policy and object.
fn name(policy: &str, subject: &Subject) -> String {
    let id = &subject.id;
    let readable = format!("{policy}-{}", id.name).to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let hash = baseline::fingerprint(&[policy, &id.kind, &id.namespace, &id.name]);
    format!("{}-{}", readable[..readable.len().min(56)].trim_matches('-'), &hash[..6])
}

/// Objects that one part of an exception covers.
struct Target {
    kind: String,
    name: String,
    /// `name` is only the start of their generated names.
    generated: bool,
    labels: Labels,
}

/// Labels that a controller gives one revision or one Pod, and that the next will not share.
const PASSING_LABELS: [&str; 5] = ["-hash", "controller-uid", "pod-name", "pod-index", "pod-template-generation"];

/// The object itself, and what it makes. A name's start alone would also cover `web-api` for `web`, so labels narrow it.
fn targets(subject: &Subject) -> Vec<Target> {
    let (id, object) = (&subject.id, subject.object.to_value());
    let itself = Target { kind: id.kind.clone(), name: id.name.clone(), generated: false, labels: Labels::new() };
    let Some(template) = workload::template(&object).filter(|_| id.kind != "Pod") else { return vec![itself] };
    let selected = &object["spec"]["selector"]["matchLabels"];
    let labels = if selected.is_object() && !subject.object.is(&kinds::JOB) {
        selected
    } else {
        &template["metadata"]["labels"]
    };
    let lasting = labels.entries().filter(|(key, _)| !PASSING_LABELS.iter().any(|end| key.ends_with(end)));
    let labels: Labels = lasting.map(|(key, value)| (key.clone(), value.text().into())).collect();
    let made =
        |kind: &str, labels| Target { kind: kind.into(), name: format!("{}-", id.name), generated: true, labels };
    let between = match subject.object.kind() {
        "Deployment" | "ReplicaSet" => Some(made("ReplicaSet", labels.clone())),
        // A Job has its Pods' labels only if its template gives it none of its own.
        "CronJob" if object["spec"]["jobTemplate"]["metadata"]["labels"].is_null() => Some(made("Job", labels.clone())),
        "CronJob" => {
            let own = object["spec"]["jobTemplate"]["metadata"]["labels"].entries();
            Some(made("Job", own.map(|(key, value)| (key.clone(), value.text().into())).collect()))
        }
        _ => None,
    };
    [itself].into_iter().chain(between).chain([made("Pod", labels)]).collect()
}

impl Target {
    fn filter(&self, namespace: &str) -> Value {
        let mut resources =
            json!({"kinds": [self.kind], "names": [format!("{}{}", self.name, if self.generated { "*" } else { "" })]});
        if !namespace.is_empty() {
            resources["namespaces"] = json!([namespace]);
        }
        if !self.labels.is_empty() {
            resources["selector"] = json!({"matchLabels": self.labels});
        }
        json!({"resources": resources})
    }

    /// A JSON string is also a CEL string.
    fn expression(&self) -> String {
        let name = json!(self.name);
        let named = match self.generated {
            true => {
                format!("object.metadata.?generateName.orValue(object.metadata.?name.orValue('')).startsWith({name})")
            }
            false => format!("object.metadata.?name.orValue('') == {name}"),
        };
        let label = |(key, value)| format!("object.metadata.?labels[?{}].orValue('') == {}", json!(key), json!(value));
        let parts =
            [format!("object.kind == {}", json!(self.kind)), named].into_iter().chain(self.labels.iter().map(label));
        format!("({})", parts.collect::<Vec<_>>().join(" && "))
    }
}
