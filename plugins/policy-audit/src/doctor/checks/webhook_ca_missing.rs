use gatehouse_cel_policy::Webhook;
use gatehouse_model::{Json, Origin, Severity};
use gatehouse_vault::Install;

use crate::doctor::certificates;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-ca-missing",
    severity: Severity::High,
    summary: "A webhook has no caBundle, or one that holds no certificate",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        let config = &webhook.client_config;
        let fault = match config.ca_bundle.as_str() {
            "" if is_filled_in_later(exam, webhook) => return Ok(()),
            "" => "caBundle is empty, so only the server's own trusted authorities count",
            bundle if certificates::expiries(bundle).is_empty() => "caBundle is not base64 of PEM certificates",
            _ => return Ok(()),
        };
        let issue = found.webhook(webhook, "clientConfig", "has no certificate authority to check its certificate by");
        issue
            .evidence(fault)
            .fix("set clientConfig.caBundle, or repair the controller that should, such as cert-manager's CA injector");
        if config.ca_bundle.is_empty() && config.url.as_deref().is_some_and(could_be_public) {
            issue.severity(Severity::Info);
        }
        Ok(())
    })
}

/// A manifest leaves the field empty where a controller sets it once it is applied.
fn is_filled_in_later(exam: &Exam<'_>, webhook: &Webhook) -> bool {
    let name = webhook.configuration.name();
    let by_vault = |install: &Install| {
        let mut variables = install.container().into_iter().flat_map(|container| container["env"].items());
        variables.any(|variable| variable["name"] == "AGENT_INJECT_TLS_AUTO" && variable["value"] == name)
    };
    let mut annotations = webhook.configuration.json()["metadata"]["annotations"].entries();
    matches!(webhook.configuration.origin(), Origin::File { .. })
        && (annotations.any(|(key, _)| key.starts_with("cert-manager.io/inject-") || key.ends_with("/inject-cabundle"))
            || Install::find(exam.state).is_ok_and(|installs| installs.iter().any(by_vault)))
}

/// A public authority signs only for public names.
fn could_be_public(url: &str) -> bool {
    let host = url.trim_start_matches("https://").split([':', '/']).next().unwrap_or_default();
    let private = |last: &str| ["svc", "local", "localhost", "internal"].contains(&last) || last.parse::<u8>().is_ok();
    host.rsplit_once('.').is_some_and(|(_, last)| !private(last))
}
