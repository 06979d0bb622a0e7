//! What a server says of itself apart from its objects: the time, and how its calls to webhooks have gone.

use std::collections::BTreeMap;

use gatehouse_common::state::State;
use gatehouse_model::{GroupKind, Object, Origin, Provenance, Snapshot, kinds};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A snapshot keeps it as one more object, so that its answers equal the live ones.
const KIND: GroupKind = GroupKind::known("gatehouse", "Observed");
const NAME: &str = "server";

/// Since the API server that answered was started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Calls {
    pub total: u64,
    pub within_a_second: u64,
    pub seconds: f64,
    pub failed_open: u64,
    /// Requests refused because the webhook could not be called.
    pub failed_closed: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    unix_time: i64,
    /// By webhook name. `Err` says why they could not be read.
    pub calls: Result<BTreeMap<String, Calls>, String>,
}

impl Observed {
    /// Load the webhook configurations first. Plain files have no server, and so no calls.
    pub fn of(state: &State) -> Self {
        let snapshot = state.snapshot();
        let has_webhooks = [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS]
            .iter()
            .any(|kind| snapshot.seen(kind, "").next().is_some());
        let calls = match state.client() {
            Some(client) if has_webhooks => client
                .get_text("/metrics")
                .map(|text| parse(&text))
                .map_err(|error| format!("could not read /metrics: {error}")),
            None if snapshot.provenance() == Provenance::Saved => Err("the snapshot holds no metrics".into()),
            _ => Ok(BTreeMap::new()),
        };
        Self::saved(snapshot).unwrap_or(Self { unix_time: Timestamp::now().as_second(), calls })
    }

    fn saved(state: &Snapshot) -> Option<Self> {
        Self::deserialize(&state.held(&KIND, "", NAME)?.json()["status"]).ok()
    }

    /// [`Self::time`], without asking the server for anything.
    pub fn time_of(state: &Snapshot) -> Timestamp {
        Self::saved(state).map_or_else(Timestamp::now, |saved| saved.time())
    }

    /// Now, or when the snapshot was taken.
    pub fn time(&self) -> Timestamp {
        Timestamp::from_second(self.unix_time).unwrap_or_default()
    }

    pub fn to_object(&self) -> Object {
        let value = json!({"apiVersion": format!("{}/v1", KIND.group), "kind": KIND.kind, "metadata": {"name": NAME}, "status": self});
        Object::from_value(&value, Origin::Cluster)
    }
}

/// Sums the webhook series of Prometheus' text format. Webhook names hold no commas or quotes.
fn parse(metrics: &str) -> BTreeMap<String, Calls> {
    let mut calls = BTreeMap::<String, Calls>::new();
    let samples = metrics.lines().filter_map(|line| {
        let (series, rest) = line.strip_prefix("apiserver_admission_webhook_")?.split_once('{')?;
        let (labels, value) = rest.rsplit_once("} ")?;
        Some((series, labels, value.trim().parse::<f64>().ok()?))
    });
    for (series, labels, value) in samples {
        let label = |key: &str| {
            labels.split(',').find_map(|pair| pair.strip_prefix(key)?.strip_prefix("=\"")?.strip_suffix('"'))
        };
        let Some(name) = label("name") else { continue };
        let calls = calls.entry(name.into()).or_default();
        match series {
            "admission_duration_seconds_count" => calls.total += value as u64,
            "admission_duration_seconds_sum" => calls.seconds += value,
            "admission_duration_seconds_bucket" if label("le") == Some("1") => calls.within_a_second += value as u64,
            "fail_open_count" => calls.failed_open += value as u64,
            "rejection_count" if label("error_type") == Some("calling_webhook_error") => {
                calls.failed_closed += value as u64
            }
            _ => {}
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_each_webhooks_series() {
        let calls = parse(
            r#"# HELP apiserver_admission_webhook_fail_open_count
apiserver_admission_webhook_admission_duration_seconds_bucket{name="a.example",operation="CREATE",le="1"} 3
apiserver_admission_webhook_admission_duration_seconds_bucket{name="a.example",operation="CREATE",le="10"} 4
apiserver_admission_webhook_admission_duration_seconds_sum{name="a.example",operation="CREATE"} 2.5
apiserver_admission_webhook_admission_duration_seconds_count{name="a.example",operation="CREATE"} 4
apiserver_admission_webhook_admission_duration_seconds_count{name="a.example",operation="UPDATE"} 1e+06
apiserver_admission_webhook_fail_open_count{name="a.example",type="validating"} 2
apiserver_admission_webhook_rejection_count{error_type="no_error",name="a.example"} 7
"#,
        );
        let expected = Calls { total: 1_000_004, within_a_second: 3, seconds: 2.5, failed_open: 2, failed_closed: 0 };
        assert_eq!(calls["a.example"], expected);
    }
}
