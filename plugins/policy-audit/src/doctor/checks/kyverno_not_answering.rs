use gatehouse_cel_policy::Webhook;
use gatehouse_kyverno::Kyverno;
use gatehouse_model::Severity;

use crate::doctor::backend::when_down;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-not-answering",
    severity: Severity::Critical,
    summary: "Kyverno's webhooks are registered, and Kyverno does not answer them",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        if !Kyverno::stands_in_for(&webhook.name) {
            return Ok(());
        }
        if let Some(fault) = fault(exam, webhook)? {
            found
                .webhook(
                    webhook,
                    "clientConfig",
                    format_args!("is registered, but Kyverno is not answering, so {}", when_down(webhook)),
                )
                .evidence(fault)
                .fix("check the admission controller's Pods and logs, and that the API server can reach them");
        }
        Ok(())
    })
}

fn fault(exam: &Exam<'_>, webhook: &Webhook) -> Result<Option<String>, String> {
    if let Some(wanted) = &webhook.client_config.service {
        let Some(service) = exam.service(webhook)? else {
            return Ok(Some(format!("there is no Service {}/{}", wanted.namespace, wanted.name)));
        };
        if exam.ready_endpoints(service)? == Some(0) {
            return Ok(Some(format!("{} has no ready endpoint", service.id())));
        }
    }
    let calls = exam.calls(webhook)?;
    let failed = calls.failed_open + calls.failed_closed;
    Ok((failed * 2 > calls.total).then(|| format!("{failed} of the server's {} calls to it failed", calls.total)))
}
