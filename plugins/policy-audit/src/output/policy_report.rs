//! `-o policyreport`: one report for each object, as Kyverno writes them in a cluster.

use gatehouse_model::finding::Status;
use serde_json::{Value, json};

use crate::baseline::fingerprint;
use crate::results::{Counts, Results, Row};

/// The CRD has no `unknown`. As an error it is at least not taken for a pass.
fn reported(status: Status) -> Status {
    if status == Status::Unknown { Status::Error } else { status }
}

pub fn of(results: &Results) -> impl Iterator<Item = Value> {
    let now = jiff::Timestamp::now().as_second();
    // A scan keeps each object's rows together.
    results.rows.chunk_by(|a, b| a.resource == b.resource).map(move |rows| {
        let id = &results.resource(&rows[0]).id;
        let name = format!("gatehouse-{}", fingerprint(&[&id.api_version, &id.kind, &id.name]));
        let mut report = json!({
            "apiVersion": "wgpolicyk8s.io/v1alpha2",
            "kind": if id.namespace.is_empty() { "ClusterPolicyReport" } else { "PolicyReport" },
            "metadata": {"name": name, "labels": {"app.kubernetes.io/managed-by": "gatehouse"}},
            "scope": {"apiVersion": id.api_version, "kind": id.kind, "name": id.name},
            "summary": rows.iter().map(|row| reported(row.status)).collect::<Counts>(),
        });
        report["results"] = rows.iter().map(|row| entry(results, row, now)).collect();
        if !id.namespace.is_empty() {
            for part in ["metadata", "scope"] {
                report[part]["namespace"] = id.namespace.as_str().into();
            }
        }
        report
    })
}

fn entry(results: &Results, row: &Row, now: i64) -> Value {
    let (rule, message) = (&results.rules[row.rule], &results.texts[row.message]);
    let mut entry = json!({
        "source": "gatehouse",
        "policy": rule.policy,
        "result": reported(row.status),
        "message": if row.status == Status::Unknown { format!("could not be evaluated: {message}") } else { message.clone() },
        "scored": row.status != Status::Warn,
        "properties": {"engine": rule.source},
        "timestamp": {"seconds": now, "nanos": 0},
    });
    let optional =
        [("rule", &*rule.rule), ("category", &rule.category), ("severity", rule.severity.map_or("", |it| it.as_str()))];
    for (key, text) in optional.into_iter().filter(|(_, text)| !text.is_empty()) {
        entry[key] = text.into();
    }
    entry
}
