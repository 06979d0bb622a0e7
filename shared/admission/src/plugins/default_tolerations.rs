//! A Pod stays five minutes on a Node that is not ready or cannot be reached.

use gatehouse_model::{Json, Request, Source, kinds};
use serde_json::{Value, json};

use super::{Checked, Plugin, Report, writes};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("DefaultTolerationSeconds"),
    handles: |request| writes(request, &kinds::POD),
    mutate: Some(mutate),
    validate: None,
};

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    let tolerations = request.object.at_mut(&["spec", "tolerations"]);
    let before = tolerations.items().len();
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers =
            |it: &Value| [key, ""].contains(&it["key"].text()) && ["NoExecute", ""].contains(&it["effect"].text());
        if !tolerations.items().iter().any(covers) {
            tolerations
                .push(json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
        }
    }
    if tolerations.items().len() > before {
        report.changed("added the default tolerations");
    }
    Ok(())
}
