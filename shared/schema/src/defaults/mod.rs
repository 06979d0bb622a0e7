//! The defaults that the server gives built-in kinds in code, beyond those that their types declare.

mod others;
mod pod;
mod workload;

use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{Json, Quantity, workload::template_path};
use serde_json::Value;

type Defaulter = fn(&mut Value);

/// By kind. The built-in kinds that share a name across groups have no defaults.
const DEFAULTERS: [(&str, Defaulter); 29] = [
    ("Pod", pod::pod),
    ("Deployment", workload::deployment),
    ("ReplicaSet", workload::replica_set),
    ("ReplicationController", workload::replication_controller),
    ("StatefulSet", workload::stateful_set),
    ("DaemonSet", workload::daemon_set),
    ("Job", workload::job),
    ("CronJob", workload::cron_job),
    ("Service", others::service),
    ("Endpoints", others::endpoints),
    ("EndpointSlice", others::endpoint_slice),
    ("CSIDriver", others::storage_driver),
    ("Namespace", others::namespace),
    ("Secret", others::secret),
    ("LimitRange", others::limit_range),
    ("PersistentVolume", others::volume),
    ("PersistentVolumeClaim", others::claim),
    ("NetworkPolicy", others::network_policy),
    ("RoleBinding", others::binding),
    ("ClusterRoleBinding", others::binding),
    ("HorizontalPodAutoscaler", others::autoscaler),
    ("StorageClass", others::storage_class),
    ("PriorityClass", others::priority_class),
    ("IngressClass", others::ingress_class),
    ("CustomResourceDefinition", others::definition),
    ("ValidatingWebhookConfiguration", others::webhooks),
    ("MutatingWebhookConfiguration", others::webhooks),
    ("ValidatingAdmissionPolicy", others::admission_policy),
    ("ValidatingAdmissionPolicyBinding", others::admission_binding),
];

/// Says whether the kind has any. The object is normalised, so a field that is unset is missing.
pub fn apply(object: &mut Value) -> bool {
    let kind = object["kind"].text();
    let template = template_path(split_api_version(object["apiVersion"].text()).0, kind);
    let defaulter = DEFAULTERS.iter().find(|(known, _)| *known == kind);
    if let Some(spec) = template.and_then(|path| within(object, path)?.get_mut("spec")) {
        pod::spec(spec);
    }
    if let Some((_, defaulter)) = defaulter {
        defaulter(object);
    }
    template.is_some() || defaulter.is_some()
}

/// Sets a field that is unset. A parent of the wrong type stays as it is, for validation to report.
pub fn or(parent: &mut Value, name: &str, default: impl Into<Value>) {
    if let Some(fields) = parent.as_object_mut()
        && fields.get(name).is_none_or(Value::is_null)
    {
        fields.insert(name.to_owned(), default.into());
    }
}

fn within<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, name| value.get_mut(name))
}

/// Visits what is at a dotted path, going into each item of the lists on the way.
pub fn each(value: &mut Value, path: &str, visit: &mut dyn FnMut(&mut Value)) {
    if let Value::Array(items) = value {
        return items.iter_mut().for_each(|item| each(item, path, visit));
    }
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    if path.is_empty() && value.is_object() {
        visit(value);
    } else if let Some(child) = value.get_mut(name) {
        each(child, rest, visit);
    }
}

/// Sets the field at the end of a dotted path, wherever its parent exists.
fn fill(value: &mut Value, path: &str, default: impl Into<Value>) {
    let ((parent, name), default) = (path.rsplit_once('.').unwrap_or(("", path)), default.into());
    each(value, parent, &mut |parent| or(parent, name, default.clone()));
}

/// Gives the map `to` the entries of `from` that it lacks.
fn inherit(parent: &mut Value, to: &str, from: &Value) {
    for (name, value) in from.entries() {
        or(parent, to, serde_json::Map::new());
        each(parent, to, &mut |map| or(map, name, value.clone()));
    }
}

/// The server keeps resources to a thousandth.
fn round_up(resources: &mut Value) {
    for amount in resources.as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
        if let Some(quantity) = Quantity::from_json(amount).filter(|quantity| quantity.nanos % 1_000_000 != 0) {
            *amount = Quantity { nanos: quantity.millis().saturating_mul(1_000_000), ..quantity }.to_string().into();
        }
    }
}
