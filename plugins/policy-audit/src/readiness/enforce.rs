//! The change that enforces a policy where it is ready, and nowhere else.

use std::collections::BTreeSet;

use gatehouse_kyverno::{CEL_EXCEPTION, CLUSTER_POLICY, POLICY};
use gatehouse_model::selector::NAME_LABEL;
use gatehouse_model::{Json, Object, Snapshot, Source, kinds};
use gatehouse_pod_security::{LABEL_PREFIX, NamespacePolicy, Standard};
use serde_json::{Value, json};

use super::{PolicyReadiness, Standing};

pub enum Reach<'a> {
    Everywhere,
    Namespaces(Vec<&'a str>),
}

impl<'a> Reach<'a> {
    /// `None` when there is nowhere left that is ready.
    pub fn of(readiness: &'a PolicyReadiness, whole_cluster: bool) -> Option<Self> {
        let policy = &readiness.policy;
        let lenient = |name: &&str| readiness.cells[*name].lenient;
        let ready: Vec<&str> = readiness.namespaces(Standing::Ready).filter(lenient).collect();
        // Pod Security has no switch but each Namespace's label.
        let has_switch =
            policy.source != Source::PodSecurity && (whole_cluster || !policy.object.namespace().is_empty());
        if has_switch && readiness.standing() == Standing::Ready {
            return (!ready.is_empty()).then_some(Self::Everywhere);
        }
        let named: Vec<&str> = ready.into_iter().filter(|name| !name.is_empty()).collect();
        (!named.is_empty()).then_some(Self::Namespaces(named))
    }
}

pub fn manifests(readiness: &PolicyReadiness, state: &Snapshot, whole_cluster: bool) -> Vec<Value> {
    let Some(reach) = Reach::of(readiness, whole_cluster) else { return Vec::new() };
    let (policy, object) = (&readiness.policy, &readiness.policy.object);
    match (&policy.source, &reach) {
        (Source::PodSecurity, Reach::Namespaces(names)) => {
            let standard = policy.name.parse().unwrap_or_default();
            names.iter().filter_map(|name| labelled(name, standard, state)).collect()
        }
        (Source::ValidatingAdmissionPolicy, _) => {
            let bindings = state.seen(&kinds::VALIDATING_POLICY_BINDING, "");
            let own = bindings.filter(|binding| binding.json()["spec"]["policyName"] == object.name());
            own.filter(|binding| !denies(binding))
                .map(|binding| denying(binding, "matchResources", &reach, state))
                .collect()
        }
        (Source::Gatekeeper, _) => vec![constraint(object, &reach, state)],
        (Source::Kyverno, _) if object.is(&CLUSTER_POLICY) || object.is(&POLICY) => vec![classic(object, &reach)],
        (Source::Kyverno, Reach::Everywhere) => vec![denying(object, "matchConstraints", &reach, state)],
        (Source::Kyverno, Reach::Namespaces(_)) => {
            // The exceptions come first, or the twin would refuse what they approve.
            let exceptions = state.seen(&CEL_EXCEPTION, "").filter_map(|exception| extended_to_twin(exception, object));
            exceptions.chain([denying(object, "matchConstraints", &reach, state)]).collect()
        }
        _ => Vec::new(),
    }
}

/// An object as it would be kept in a repository.
fn editable(object: &Object) -> Value {
    let mut value = crate::units::as_new(object);
    if let Some(annotations) = value.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|_, field| *field != json!({}));
    }
    value
}

fn twin_name(object: &Object) -> String {
    format!("{}-enforce", object.name())
}

/// A copy to enforce, beside the original that goes on auditing. Gives it and the copy from an earlier stage, or null.
fn twin<'a>(object: &Object, state: &'a Snapshot) -> (Value, &'a Value) {
    let earlier = state.held(&object.group_kind(), object.namespace(), &twin_name(object));
    let mut value = editable(object);
    // Labels and annotations that say which tool manages the original would have that tool prune the copy.
    value["metadata"] = json!({"name": twin_name(object)});
    (value, earlier.map_or(&Value::Null, Object::json))
}

fn denies(object: &Object) -> bool {
    object.json()["spec"]["validationActions"].texts().any(|action| action == "Deny")
}

/// For an admission policy's binding and for a ValidatingPolicy, whose `matching` field has the same shape.
fn denying(object: &Object, matching: &str, reach: &Reach<'_>, state: &Snapshot) -> Value {
    let Reach::Namespaces(names) = reach else {
        let mut value = editable(object);
        // Deny and Warn may not be used together.
        let kept = value["spec"]["validationActions"].texts().filter(|action| *action == "Audit");
        value["spec"]["validationActions"] = ["Deny"].into_iter().chain(kept).collect();
        return value;
    };
    let (mut value, earlier) = twin(object, state);
    let path = ["spec", matching, "namespaceSelector", "matchExpressions"];
    let listed = earlier.at(&path).items().last().filter(|last| last["key"] == NAME_LABEL && last["operator"] == "In");
    let names: BTreeSet<&str> =
        listed.iter().flat_map(|listed| listed["values"].texts()).chain(names.iter().copied()).collect();
    value["spec"]["validationActions"] = json!(["Deny"]);
    value.at_mut(&path).push(json!({"key": NAME_LABEL, "operator": "In", "values": names}));
    // A namespace selector lets every cluster-scoped object through.
    let cluster_scoped =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"], "scope": "Cluster"});
    value.at_mut(&["spec", matching, "excludeResourceRules"]).push(cluster_scoped);
    value
}

fn extended_to_twin(exception: &Object, policy: &Object) -> Option<Value> {
    let names = |name: &str| {
        exception.json()["spec"]["policyRefs"].items().contains(&json!({"kind": policy.kind(), "name": name}))
    };
    (names(policy.name()) && !names(&twin_name(policy))).then(|| {
        let mut value = editable(exception);
        value["spec"]["policyRefs"].push(json!({"kind": policy.kind(), "name": twin_name(policy)}));
        value
    })
}

fn constraint(object: &Object, reach: &Reach<'_>, state: &Snapshot) -> Value {
    let mut value = match reach {
        Reach::Everywhere => editable(object),
        Reach::Namespaces(names) => {
            let (mut value, earlier) = twin(object, state);
            let names: BTreeSet<&str> =
                earlier["spec"]["match"]["namespaces"].texts().chain(names.iter().copied()).collect();
            *value.at_mut(&["spec", "match", "namespaces"]) = json!(names);
            value["spec"]["match"]["scope"] = "Namespaced".into();
            value
        }
    };
    *value.at_mut(&["spec", "enforcementAction"]) = "deny".into();
    value["spec"].as_object_mut().map(|spec| spec.remove("scopedEnforcementActions"));
    value
}

/// A ClusterPolicy or a Policy, changed in place.
fn classic(object: &Object, reach: &Reach<'_>) -> Value {
    let mut value = editable(object);
    let spec = value.at_mut(&["spec"]);
    if let (Reach::Everywhere, Some(spec)) = (reach, spec.as_object_mut()) {
        spec.retain(|key, _| !key.starts_with("validationFailureAction"));
    }
    let rules = spec["rules"].as_array_mut().into_iter().flatten();
    for validate in rules.filter_map(|rule| rule.get_mut("validate")?.as_object_mut()) {
        let overrides = validate.remove("failureActionOverrides").unwrap_or_default();
        match reach {
            Reach::Everywhere => validate.insert("failureAction".into(), "Enforce".into()),
            Reach::Namespaces(names) => {
                validate.insert("failureActionOverrides".into(), with_enforced(&overrides, names))
            }
        };
    }
    value
}

/// Kyverno refuses a policy that lists one namespace under both actions.
fn with_enforced(overrides: &Value, names: &[&str]) -> Value {
    let without_ours = |entry: &Value| {
        let mut entry = entry.clone();
        let Some(listed) = entry.get_mut("namespaces").and_then(Value::as_array_mut) else { return Some(entry) };
        listed.retain(|name| !names.contains(&name.text()));
        (!listed.is_empty()).then_some(entry)
    };
    [json!({"action": "Enforce", "namespaces": names})]
        .into_iter()
        .chain(overrides.items().iter().filter_map(without_ours))
        .collect()
}

/// `None` where the label would loosen what the Namespace enforces.
fn labelled(name: &str, standard: Standard, state: &Snapshot) -> Option<Value> {
    let held = state.held(&kinds::NAMESPACE, "", name);
    if held.is_some_and(|namespace| NamespacePolicy::of(namespace).enforce > standard) {
        return None;
    }
    let mut value =
        held.map_or_else(|| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}), editable);
    value.as_object_mut().map(|fields| fields.remove("spec"));
    for (label, text) in [("enforce", standard.level.to_string()), ("enforce-version", standard.version.to_string())] {
        *value.at_mut(&["metadata", "labels", &format!("{LABEL_PREFIX}{label}")]) = text.into();
    }
    Some(value)
}
