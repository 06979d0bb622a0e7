use gatehouse_common::render::command;
use gatehouse_model::Severity;

use crate::doctor::backend::when_down;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-no-endpoints",
    severity: Severity::High,
    summary: "A webhook's Service has no ready endpoint",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        let Some(service) = exam.service(webhook)? else { return Ok(()) };
        if exam.ready_endpoints(service)? == Some(0) {
            found
                .webhook(webhook, "clientConfig.service", format_args!("has no ready Pod, so {}", when_down(webhook)))
                .evidence(format!("no EndpointSlice of {} has a ready endpoint", service.id()))
                .fix(format!(
                    "find why its Pods are not ready: {}",
                    command(["kubectl", "get", "pods", "-n", service.namespace()])
                ));
        }
        Ok(())
    })
}
