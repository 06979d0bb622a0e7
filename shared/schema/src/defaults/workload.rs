//! Defaults of the kinds that make Pods.

use gatehouse_model::Json;
use serde_json::{Value, json};

use super::{each, fill, or, others};

pub fn deployment(deployment: &mut Value) {
    each(deployment, "spec", &mut |spec| {
        or(spec, "replicas", 1);
        or(spec, "revisionHistoryLimit", 10);
        or(spec, "progressDeadlineSeconds", 600);
        each(spec, "strategy", &mut |strategy| rolling(strategy, "25%".into(), "25%".into()));
    });
}

pub fn daemon_set(set: &mut Value) {
    fill(set, "spec.revisionHistoryLimit", 10);
    each(set, "spec.updateStrategy", &mut |strategy| {
        // What is left from another type of strategy is stored with zeros.
        let unavailable = u8::from(strategy["type"] != "OnDelete");
        rolling(strategy, 0.into(), unavailable.into());
    });
}

fn rolling(strategy: &mut Value, surge: Value, unavailable: Value) {
    or(strategy, "type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        or(strategy, "rollingUpdate", json!({}));
    }
    fill(strategy, "rollingUpdate.maxSurge", surge);
    fill(strategy, "rollingUpdate.maxUnavailable", unavailable);
}

pub fn replica_set(set: &mut Value) {
    fill(set, "spec.replicas", 1);
}

pub fn replication_controller(controller: &mut Value) {
    if let Some(labels) = controller["spec"]["template"]["metadata"].get("labels").cloned() {
        fill(controller, "spec.selector", labels.clone());
        fill(controller, "metadata.labels", labels);
    }
}

pub fn stateful_set(set: &mut Value) {
    each(set, "spec", &mut |spec| {
        or(spec, "replicas", 1);
        or(spec, "revisionHistoryLimit", 10);
        or(spec, "podManagementPolicy", "OrderedReady");
        or(spec, "persistentVolumeClaimRetentionPolicy", json!({}));
        fill(spec, "persistentVolumeClaimRetentionPolicy.whenDeleted", "Retain");
        fill(spec, "persistentVolumeClaimRetentionPolicy.whenScaled", "Retain");
        each(spec, "updateStrategy", &mut |strategy| {
            if strategy["type"].is_null() {
                or(strategy, "type", "RollingUpdate");
                or(strategy, "rollingUpdate", json!({}));
            }
            if strategy["type"] == "RollingUpdate" {
                fill(strategy, "rollingUpdate.partition", 0);
            }
        });
        each(spec, "volumeClaimTemplates", &mut |claim| {
            (claim["apiVersion"], claim["kind"]) = ("v1".into(), "PersistentVolumeClaim".into());
            others::claim(claim);
        });
    });
}

pub fn job(job: &mut Value) {
    if let Some(labels) = job.at(&["spec", "template", "metadata"]).get("labels").cloned() {
        fill(job, "metadata.labels", labels);
    }
    each(job, "spec", &mut |spec| {
        if spec["parallelism"].is_null() {
            or(spec, "completions", 1);
        }
        or(spec, "parallelism", 1);
        or(spec, "backoffLimit", if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX });
        or(spec, "completionMode", "NonIndexed");
        or(spec, "suspend", false);
        or(spec, "manualSelector", false);
        let replacement = if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
        or(spec, "podReplacementPolicy", replacement);
        fill(spec, "podFailurePolicy.rules.onPodConditions.status", "True");
    });
}

pub fn cron_job(cron: &mut Value) {
    fill(cron, "spec.concurrencyPolicy", "Allow");
    fill(cron, "spec.suspend", false);
    fill(cron, "spec.successfulJobsHistoryLimit", 3);
    fill(cron, "spec.failedJobsHistoryLimit", 1);
    fill(cron, "spec.jobTemplate.spec.podFailurePolicy.rules.onPodConditions.status", "True");
}
