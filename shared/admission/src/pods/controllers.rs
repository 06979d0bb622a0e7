//! What each controller makes of a workload, and under which name it asks for it.

use std::sync::Arc;

use gatehouse_model::{Json, Request, Snapshot, UserInfo, workload};
use gatehouse_schema::{PLACEHOLDER_UID, Schema, TEMPLATE_GENERATION};
use serde_json::{Value, json};

use super::replicas;
use crate::request::create;

/// Stands for the hash of a template, and is as long as most are.
const HASH: &str = "xxxxxxxxxx";

type Maker = fn(&Value) -> Value;

/// A kind, its controller's ServiceAccount in kube-system, and what that creates.
const CONTROLLERS: [(&str, &str, Maker); 7] = [
    ("Deployment", "deployment-controller", replica_set),
    ("ReplicaSet", "replicaset-controller", pod),
    ("ReplicationController", "replication-controller", pod),
    ("StatefulSet", "statefulset-controller", stateful_pod),
    ("DaemonSet", "daemon-set-controller", daemon_pod),
    ("CronJob", "cronjob-controller", job),
    ("Job", "job-controller", job_pod),
];

pub fn identity(kind: &str) -> Option<Arc<UserInfo>> {
    let (_, account, _) = CONTROLLERS.iter().find(|(known, ..)| *known == kind)?;
    Some(Arc::new(UserInfo::service_account("kube-system", account)))
}

/// The controller's request for a workload's Pod, or for the ReplicaSet or Job that leads to it.
pub fn child(workload: &Value, state: &Snapshot) -> Option<Request> {
    workload::template(workload)?;
    let (kind, _, make) = CONTROLLERS.iter().find(|(kind, ..)| workload["kind"] == *kind)?;
    Some(create(make(workload), identity(kind)?, "", state))
}

/// The request for a workload's next Pod, with defaults, as if nothing on the way were mutated.
pub fn next_pod(workload: &Value, state: &Snapshot) -> Option<Request> {
    let mut request = child(workload, state)?;
    let schema = Schema::of(state, &request.resource);
    schema.apply_defaults(&mut request.object);
    if request.resource.kind == "Pod" {
        return Some(request);
    }
    schema.prepare(&mut request.object, &Value::Null);
    next_pod(&request.object, state)
}

/// The requests for the claims of a StatefulSet's next Pod.
pub fn claims(set: &Value, state: &Snapshot) -> Vec<Request> {
    let request = |template: &Value| {
        let mut claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": template["spec"]});
        claim["metadata"] = metadata(set, template);
        claim["metadata"]["name"] = claim_name(set, template).into();
        for (key, value) in set["spec"]["selector"]["matchLabels"].entries() {
            *claim.at_mut(&["metadata", "labels", key]) = value.clone();
        }
        Some(create(claim, identity("StatefulSet")?, "", state))
    };
    set["spec"]["volumeClaimTemplates"].items().iter().filter_map(request).collect()
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

/// A template's labels, annotations and finalizers, in the owner's namespace.
fn metadata(owner: &Value, template: &Value) -> Value {
    let copied = template["metadata"]
        .entries()
        .filter(|(key, _)| ["labels", "annotations", "finalizers"].contains(&key.as_str()));
    let mut metadata: Value = copied.map(|(key, value)| (key.clone(), value.clone())).collect();
    metadata["namespace"] = owner["metadata"]["namespace"].clone();
    metadata
}

fn owned(owner: &Value, api_version: &str, kind: &str, template: &Value) -> Value {
    let mut metadata = metadata(owner, template);
    metadata["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner),
        "uid": owner["metadata"]["uid"].as_str().unwrap_or(PLACEHOLDER_UID),
        "controller": true, "blockOwnerDeletion": true,
    }]);
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": template["spec"]})
}

fn label(object: &mut Value, key: &str, value: impl Into<Value>) {
    *object.at_mut(&["metadata", "labels", key]) = value.into();
}

fn replica_set(deployment: &Value) -> Value {
    let spec = &deployment["spec"];
    let mut template = spec["template"].clone();
    label(&mut template, "pod-template-hash", HASH);
    let shell = json!({
        "metadata": {"labels": template["metadata"]["labels"], "annotations": deployment["metadata"]["annotations"]},
        "spec": {"replicas": spec["replicas"], "minReadySeconds": spec["minReadySeconds"], "selector": spec["selector"], "template": template},
    });
    let mut set = owned(deployment, "apps/v1", "ReplicaSet", &shell);
    *set.at_mut(&["spec", "selector", "matchLabels", "pod-template-hash"]) = HASH.into();
    set["metadata"]["name"] = format!("{:.242}-{HASH}", name(deployment)).into();
    set
}

fn job(cron: &Value) -> Value {
    let mut job = owned(cron, "batch/v1", "Job", &cron["spec"]["jobTemplate"]);
    job["metadata"]["name"] = format!("{}-00000000", name(cron)).into();
    job
}

fn pod(owner: &Value) -> Value {
    let mut pod = owned(owner, "v1", "Pod", &owner["spec"]["template"]);
    pod["metadata"]["generateName"] = format!("{:.252}-", name(owner)).into();
    pod
}

fn job_pod(job: &Value) -> Value {
    const INDEX: &str = "batch.kubernetes.io/job-completion-index";
    let mut pod = pod(job);
    pod["metadata"]["finalizers"].push("batch.kubernetes.io/job-tracking".into());
    if job["spec"]["completionMode"] == "Indexed" {
        label(&mut pod, INDEX, "0");
        *pod.at_mut(&["metadata", "annotations", INDEX]) = "0".into();
        *pod.at_mut(&["spec", "hostname"]) = format!("{}-0", name(job)).into();
        pod["metadata"]["generateName"] = format!("{}-0-", name(job)).into();
        let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
        crate::plugins::each_container(&mut pod, |_, container| {
            if container["env"].items().iter().all(|variable| variable["name"] != "JOB_COMPLETION_INDEX") {
                container["env"].push(json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": source}));
            }
        });
    }
    pod
}

/// The first ordinal that no stored Pod has, so that a dry-run meets no Pod of the same name.
fn ordinal(set: &Value) -> i64 {
    let stored = if set["metadata"]["uid"].is_null() { 0 } else { replicas::running(set) };
    set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0).saturating_add(stored)
}

fn claim_name(set: &Value, template: &Value) -> String {
    format!("{}-{}-{}", name(template), name(set), ordinal(set))
}

fn stateful_pod(set: &Value) -> Value {
    let (mut pod, own_name) = (pod(set), format!("{}-{}", name(set), ordinal(set)));
    pod["metadata"]["name"] = own_name.as_str().into();
    label(&mut pod, "statefulset.kubernetes.io/pod-name", own_name.as_str());
    label(&mut pod, "apps.kubernetes.io/pod-index", ordinal(set).to_string());
    label(&mut pod, "controller-revision-hash", format!("{}-{HASH}", name(set)));
    *pod.at_mut(&["spec", "hostname"]) = own_name.into();
    if let Some(service) = set["spec"].get("serviceName").filter(|service| *service != "") {
        pod["spec"]["subdomain"] = service.clone();
    }
    // The template's own volumes keep their places, which the steps' fields refer to.
    for template in set["spec"]["volumeClaimTemplates"].items() {
        let volume = json!({"name": name(template), "persistentVolumeClaim": {"claimName": claim_name(set, template)}});
        let volumes = &mut pod["spec"]["volumes"];
        match volumes.items().iter().position(|other| other["name"] == name(template)) {
            Some(place) => volumes[place] = volume,
            None => volumes.push(volume),
        }
    }
    pod
}

fn daemon_pod(set: &Value) -> Value {
    let mut pod = pod(set);
    label(&mut pod, "controller-revision-hash", HASH);
    label(
        &mut pod,
        "pod-template-generation",
        set["metadata"]["annotations"][TEMPLATE_GENERATION].as_str().unwrap_or("1"),
    );
    let mut conditions = vec![("not-ready", "NoExecute"), ("unreachable", "NoExecute")];
    conditions
        .extend(["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map(|name| (name, "NoSchedule")));
    conditions.extend((pod["spec"]["hostNetwork"] == true).then_some(("network-unavailable", "NoSchedule")));
    let tolerations = pod.at_mut(&["spec", "tolerations"]);
    for (condition, effect) in conditions {
        let added = json!({"key": format!("node.kubernetes.io/{condition}"), "operator": "Exists", "effect": effect});
        match tolerations
            .items()
            .iter()
            .position(|it| ["key", "operator", "effect"].iter().all(|key| it[key] == added[key]))
        {
            Some(place) => tolerations[place] = added,
            None => tolerations.push(added),
        }
    }
    let required =
        ["spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
    *pod.at_mut(&required) = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node"]}]}]);
    pod
}
