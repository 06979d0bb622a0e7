use gatehouse_cel_policy::FailurePolicy;
use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-ignores-failure",
    severity: Severity::Low,
    summary: "A validating webhook has failurePolicy Ignore",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
    if !webhook.mutating && webhook.failure_policy == FailurePolicy::Ignore && !webhook.resources.resource_rules.is_empty() {
        found
            .webhook(webhook, "failurePolicy", "lets everything through whenever it is slow or down, and nobody is told")
            .evidence("failurePolicy is Ignore")
            .fix("if its rules must hold, set failurePolicy: Fail, with two replicas and its own namespace and kube-system left out");
    }
    Ok(())
})
}
