//! What admission changed in an object, field by field.

use std::fmt;

use gatehouse_model::{Json, Outcome, Source, kinds};
use serde_json::Value;

use crate::judge::{Basis, Judgement};

/// What the server fills in for itself, on any object and on some kinds. List items are passed over in these paths.
const ASSIGNED: [(&str, &[&str]); 4] = [
    (
        "",
        &[
            "status",
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.creationTimestamp",
            "metadata.generation",
            "metadata.resourceVersion",
            "metadata.managedFields",
            "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
            "metadata.annotations.deprecated.daemonset.template.generation",
        ],
    ),
    ("Namespace", &["spec.finalizers"]),
    (
        "Service",
        &[
            "spec.clusterIP",
            "spec.clusterIPs",
            "spec.ipFamilies",
            "spec.ipFamilyPolicy",
            "spec.healthCheckNodePort",
            "spec.ports.nodePort",
        ],
    ),
    ("Job", &["spec.selector", "spec.manualSelector"]),
];

/// The labels that the server gives a Job and its template.
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Key(&'a str),
    /// An item of a list, with its `name` if it has one.
    Item(usize, Option<&'a str>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change<'a> {
    pub path: Vec<Segment<'a>>,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
}

/// What admission changed, or with `defaults` what the API's defaults did too.
pub fn of(judgement: &Judgement, defaults: bool) -> Vec<Change<'_>> {
    let result = &judgement.result;
    if result.is_null() {
        return Vec::new();
    }
    // An update's `sent` is only the part that is applied.
    let whole = defaults && judgement.operation == gatehouse_model::Operation::Create;
    let mut changes = between(if whole { &judgement.sent } else { &judgement.defaulted }, result);
    // The server defaults more kinds than we do. With no gate that could have made a change, it is such a default.
    let kind = result["kind"].text();
    let defaulted_in_full = kind == "Service" || kinds::WORKLOADS.iter().any(|workload| workload.kind == kind);
    if !defaults && judgement.basis == Basis::Server && !defaulted_in_full && !may_be_mutated(judgement) {
        changes.retain(|change| change.field().starts_with("metadata") || change.field().ends_with("ClassName"));
    }
    changes
}

fn may_be_mutated(judgement: &Judgement) -> bool {
    judgement.steps.iter().filter(|step| step.outcome != Outcome::Skip).any(|step| {
        matches!(
            step.source,
            // The plugin speaks for the webhooks when they could not be listed.
            Source::Plugin("MutatingAdmissionWebhook")
                | Source::Webhook(_)
                | Source::Kyverno
                | Source::Gatekeeper
                | Source::MutatingAdmissionPolicy
        )
    })
}

/// The differences between two forms of an object, less what the server assigns.
pub fn between<'a>(before: &'a Value, after: &'a Value) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    compare(&mut Vec::new(), Some(before), Some(after), &mut changes);
    changes.retain(|change| !change.is_assigned(after["kind"].text()));
    changes
}

fn compare<'a>(
    path: &mut Vec<Segment<'a>>,
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    out: &mut Vec<Change<'a>>,
) {
    let (before, after) = (before.filter(|value| !value.is_null()), after.filter(|value| !value.is_null()));
    if before == after {
        return;
    }
    let mut descend = |segment, before, after| {
        path.push(segment);
        compare(path, before, after, out);
        path.pop();
    };
    let both = |test: fn(&Value) -> bool| before.into_iter().chain(after).all(test);
    let (old, new) = (before.unwrap_or(&Value::Null), after.unwrap_or(&Value::Null));
    if both(Value::is_object) {
        for (key, value) in new.entries() {
            descend(Segment::Key(key), old.get(key), Some(value));
        }
        for (key, value) in old.entries().filter(|(key, _)| new.get(key).is_none()) {
            descend(Segment::Key(key), Some(value), None);
        }
    } else if both(Value::is_array) {
        compare_lists(path, old.items(), new.items(), out);
    } else {
        out.push(Change { path: path.clone(), before, after });
    }
}

/// Pairs items by name, or else by value, so that one put in front does not show all the rest as changed.
fn compare_lists<'a>(path: &mut Vec<Segment<'a>>, old: &'a [Value], new: &'a [Value], out: &mut Vec<Change<'a>>) {
    let mut left: Vec<(usize, &Value)> = old.iter().enumerate().rev().collect();
    let mut take = |test: &dyn Fn(usize, &Value) -> bool| {
        left.iter().rposition(|(index, item)| test(*index, item)).map(|place| left.remove(place).1)
    };
    let name = |item: &'a Value| item["name"].as_str();
    let mut pairs: Vec<_> = new.iter().map(|item| take(&|_, old| old == item)).collect();
    for (index, (item, pair)) in new.iter().zip(&mut pairs).enumerate().filter(|(_, (_, pair))| pair.is_none()) {
        *pair = take(&|place, old| old["name"] == item["name"] && (name(item).is_some() || place == index));
    }
    let kept = new.iter().zip(pairs).enumerate().map(|(index, (item, pair))| (index, item, pair, Some(item)));
    let removed = left.into_iter().rev().map(|(index, item)| (index, item, Some(item), None));
    for (index, item, before, after) in kept.chain(removed) {
        path.push(Segment::Item(index, name(item)));
        match before.and(after) {
            Some(_) => compare(path, before, after, out),
            None => out.push(Change { path: path.clone(), before, after }),
        }
        path.pop();
    }
}

impl Change<'_> {
    /// The path's keys alone, as in `spec.containers.image`.
    pub fn field(&self) -> String {
        let key = |segment: &Segment<'_>| if let Segment::Key(key) = segment { Some(key.to_string()) } else { None };
        self.path.iter().filter_map(key).collect::<Vec<_>>().join(".")
    }

    fn is_assigned(&self, kind: &str) -> bool {
        let field = self.field();
        let under =
            |parent: &&str| field.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let job_label = || field.split_once("metadata.labels.").is_some_and(|(_, key)| JOB_LABELS.contains(&key));
        ASSIGNED.iter().any(|(only, fields)| (only.is_empty() || *only == kind) && fields.iter().any(under))
            || (kind == "Job" && job_label())
    }

    /// Whether it is about the token's volume, whose name is random.
    pub fn is_token(&self) -> bool {
        self.path.iter().any(|it| matches!(it, Segment::Item(_, Some(name)) if name.starts_with("kube-api-access-")))
    }

    /// Whether nearly every Pod or claim gets this, so that it tells the reader nothing.
    pub fn is_routine(&self) -> bool {
        let Some(added) = self.after.filter(|_| self.before.is_none()) else { return false };
        match self.field().as_str() {
            "spec.serviceAccount" | "spec.serviceAccountName" => added == "default",
            "spec.priority" => added == 0,
            "spec.preemptionPolicy" => added == "PreemptLowerPriority",
            "spec.tolerations" => {
                added["tolerationSeconds"] == 300 && added["key"].text().starts_with("node.kubernetes.io/")
            }
            "metadata.finalizers" => {
                matches!(added.text(), "kubernetes.io/pvc-protection" | "kubernetes.io/pv-protection")
            }
            _ => self.is_token(),
        }
    }

    /// The path as RFC 6901 has it.
    pub fn pointer(&self) -> String {
        let step = |segment: &Segment<'_>| match segment {
            Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Segment::Item(index, _) => format!("/{index}"),
        };
        self.path.iter().map(step).collect()
    }
}

/// The path, as in `spec.containers[web].image`.
impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.iter().enumerate().try_for_each(|(depth, segment)| match segment {
            Segment::Key(key) if key.contains('.') => write!(f, "[{key}]"),
            Segment::Key(key) => write!(f, "{}{key}", if depth == 0 { "" } else { "." }),
            Segment::Item(_, Some(name)) => write!(f, "[{name}]"),
            Segment::Item(index, None) => write!(f, "[{index}]"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: &Value, after: &Value) -> Vec<String> {
        between(before, after).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn an_item_put_first_leaves_the_rest_unchanged() {
        let before = json!({"containers": [{"name": "web", "image": "a"}], "args": ["x"]});
        let after = json!({"containers": [{"name": "proxy"}, {"name": "web", "image": "b"}], "args": ["w", "x"]});
        assert_eq!(paths(&before, &after), ["args[0]", "containers[proxy]", "containers[web].image"]);
    }

    #[test]
    fn a_change_by_a_webhook_that_could_not_be_listed_is_not_taken_for_a_default() {
        let sent = json!({"kind": "ConfigMap"});
        let mut judgement = Judgement {
            operation: gatehouse_model::Operation::Create,
            user: "alice".into(),
            basis: Basis::Server,
            steps: Vec::new(),
            sent: sent.clone(),
            defaulted: sent,
            result: json!({"kind": "ConfigMap", "data": {"added": "1"}}),
            effects: Vec::new(),
            assumptions: Vec::new(),
            notes: Vec::new(),
            server_message: None,
        };
        assert_eq!(of(&judgement, false), []);
        judgement.steps.push(gatehouse_model::Step::pass(Source::Plugin("MutatingAdmissionWebhook"), ""));
        assert_eq!(of(&judgement, false)[0].pointer(), "/data/added");
    }

    #[test]
    fn what_the_server_assigns_is_no_change() {
        let before = json!({"kind": "Service", "spec": {"ports": [{"port": 80}]}});
        let after = json!({
            "kind": "Service", "metadata": {"uid": "1", "labels": {"a.io/b": "c"}}, "status": {"x": 1},
            "spec": {"clusterIP": "10.96.0.9", "ports": [{"port": 80, "nodePort": 30000}]},
        });
        assert_eq!(paths(&before, &after), ["metadata.labels[a.io/b]"]);
        assert_eq!(between(&before, &after)[0].pointer(), "/metadata/labels/a.io~1b");
    }
}
