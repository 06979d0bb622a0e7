//! How many Pods a workload runs, and how it replaces them.

use gatehouse_model::{Json, Object, Snapshot, kinds};
use serde_json::Value;

/// How many Pods it asks for at once. A DaemonSet asks for as many as its status says, or else one.
pub fn wanted(workload: &Value) -> i64 {
    let of_job =
        |spec: &Value| spec["parallelism"].as_i64().unwrap_or(1).min(spec["completions"].as_i64().unwrap_or(i64::MAX));
    let spec = &workload["spec"];
    let count = match workload["kind"].text() {
        _ if spec["suspend"] == true => 0,
        "Job" if is_stored(workload) && workload["status"]["conditions"].items().iter().any(is_final) => 0,
        "Job" => of_job(spec),
        "CronJob" => of_job(&spec["jobTemplate"]["spec"]),
        "DaemonSet" => {
            workload["status"]["desiredNumberScheduled"].as_i64().filter(|_| is_stored(workload)).unwrap_or(1)
        }
        _ => spec["replicas"].as_i64().unwrap_or(1),
    };
    count.max(0)
}

fn is_final(condition: &Value) -> bool {
    matches!(condition["type"].text(), "Complete" | "Failed") && condition["status"] == "True"
}

fn is_stored(workload: &Value) -> bool {
    !workload["metadata"]["uid"].is_null()
}

/// How many Pods an existing workload has. One that only a file describes has all that it asks for.
pub fn running(workload: &Value) -> i64 {
    let status = &workload["status"];
    match workload["kind"].text() {
        "CronJob" => wanted(workload).saturating_mul(status["active"].items().len() as i64),
        _ if !is_stored(workload) => wanted(workload),
        _ => ["replicas", "currentNumberScheduled", "active"].iter().find_map(|key| status[key].as_i64()).unwrap_or(0),
    }
}

/// The Nodes on which a new DaemonSet's Pod would run. `Err` says why that is not known.
pub fn nodes_for(set: &Value, state: &Snapshot) -> Result<i64, String> {
    let spec = &set["spec"]["template"]["spec"];
    if !spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].is_null() {
        return Err("its node affinity is not evaluated".into());
    }
    let tolerated = |taint: &Value| {
        let fits = |it: &Value| {
            [taint["key"].text(), ""].contains(&it["key"].text())
                && [taint["effect"].text(), ""].contains(&it["effect"].text())
                && (it["operator"] == "Exists" || it["value"] == taint["value"])
        };
        taint["effect"] == "PreferNoSchedule"
            || taint["key"].text().starts_with("node.kubernetes.io/")
            || spec["tolerations"].items().iter().any(fits)
    };
    let suits = |node: &&Object| {
        spec["nodeSelector"].entries().all(|(key, value)| node.labels().get(key).is_some_and(|label| value == label))
            && node.json()["spec"]["taints"].items().iter().all(tolerated)
    };
    Ok(state.list(&kinds::NODE, "")?.into_iter().filter(suits).count() as i64)
}

/// How a change of template treats the Pods that run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// An old Pod goes before a new one comes.
    OldFirst,
    /// New Pods come first, and old ones may go meanwhile.
    Either,
    /// No old Pod goes until a new one runs.
    NewFirst,
}

pub fn replacement(workload: &Value) -> Replacement {
    let rolling = match workload["kind"].text() {
        "Deployment" => &workload["spec"]["strategy"]["rollingUpdate"],
        "DaemonSet" => &workload["spec"]["updateStrategy"]["rollingUpdate"],
        _ => &Value::Null,
    };
    // In hundredths of a Pod. The surge rounds up, and what may be unavailable rounds down.
    let amount = |value: &Value| match value.text().strip_suffix('%').and_then(|digits| digits.parse::<i64>().ok()) {
        Some(percent) => percent.saturating_mul(wanted(workload)),
        None => value.as_i64().unwrap_or(0).saturating_mul(100),
    };
    match (amount(&rolling["maxSurge"]), amount(&rolling["maxUnavailable"])) {
        (..=0, _) => Replacement::OldFirst,
        (_, 100..) => Replacement::Either,
        _ => Replacement::NewFirst,
    }
}
