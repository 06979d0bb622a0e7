use gatehouse_cel_policy::FailurePolicy;
use gatehouse_common::render::count;
use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-failed-open",
    severity: Severity::High,
    summary: "The server's metrics show requests let through because a webhook failed",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        let failed = if webhook.failure_policy == FailurePolicy::Ignore { exam.calls(webhook)?.failed_open } else { 0 };
        if failed > 0 {
            found
                .webhook(
                    webhook,
                    "failurePolicy",
                    format_args!("failed, and the server let {} through without it", count(failed as usize, "request")),
                )
                .evidence(format!(
                    "apiserver_admission_webhook_fail_open_count is {failed}, counted since the server started"
                ))
                .fix("find the cause in the API server's log, then look for what got in: kubectl policy-audit scan");
        }
        Ok(())
    })
}
