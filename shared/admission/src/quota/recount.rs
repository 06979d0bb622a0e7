//! The usage of a quota that has no status yet, counted as its controller would.

use gatehouse_model::{ApiResource, Object, Origin, Snapshot, kinds, workload};
use gatehouse_schema::resources::{self, Amounts};
use serde_json::Value;

use super::{scope, times, usage};
use crate::plugins::{limit_ranger, with_defaults};
use crate::pods::{controllers, replicas};

/// What controllers put in every namespace.
const ALWAYS_THERE: [(&str, &str); 2] = [("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")];

pub fn recount(quota: &Value, resource: &ApiResource, namespace: &str, state: &Snapshot) -> Result<Amounts, String> {
    let kind = resource.group_kind();
    let held = state.installed(&kind, namespace)?;
    let mut used = Amounts::new();
    let mut count = |object: &Value, copies: i64| {
        if scope::covers(quota, object) {
            resources::add(&mut used, &times(&usage::of(resource, object), copies));
        }
    };
    // A Pod from a file has not been through admission.
    let admitted = |mut pod: Value| limit_ranger::give_defaults(&mut pod, namespace, state).map(|_| pod);
    for object in &held {
        let (value, from_file) = (with_defaults(object, state), matches!(object.origin(), Origin::File { .. }));
        count(&if from_file && kind == kinds::POD { admitted(value)? } else { value }, 1);
    }
    if ALWAYS_THERE
        .iter()
        .any(|(of, name)| kind.group.is_empty() && kind.kind == *of && state.held(&kind, namespace, name).is_none())
    {
        count(&Value::Null, 1);
    }
    if kind == kinds::POD {
        // A workload from a file stands for its Pods, unless it was saved from a cluster together with them.
        let stands_for_pods = |workload: &&Object| {
            matches!(workload.origin(), Origin::File { .. })
                && workload::controller(workload).is_none()
                && (held.is_empty() || workload.json()["metadata"]["uid"].is_null())
        };
        let controllers = kinds::WORKLOADS.into_iter().filter(|kind| *kind != kinds::POD && *kind != kinds::CRON_JOB);
        for workload in controllers.flat_map(|kind| state.seen(&kind, namespace)).filter(stands_for_pods) {
            let workload = with_defaults(workload, state);
            if let Some(pod) = controllers::next_pod(&workload, state) {
                count(&admitted(pod.object)?, replicas::running(&workload));
            }
        }
    }
    Ok(used)
}
