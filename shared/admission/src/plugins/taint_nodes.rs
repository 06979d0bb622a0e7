//! A new Node is not ready until it says so.

use gatehouse_model::{Json, Request, Source, kinds};
use serde_json::json;

use super::{Checked, Plugin, Report, add_once, creates};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("TaintNodesByCondition"),
    handles: |request| creates(request, &kinds::NODE),
    mutate: Some(mutate),
    validate: None,
};

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    let taint = json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
    if add_once(request.object.at_mut(&["spec", "taints"]), taint) {
        report.changed("tainted the Node as not ready");
    }
    Ok(())
}
