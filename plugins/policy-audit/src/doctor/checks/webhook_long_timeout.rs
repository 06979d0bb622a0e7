use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-long-timeout",
    severity: Severity::Low,
    summary: "A webhook may hold a request for more than 10 seconds",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        if webhook.timeout_seconds > 10 {
            found
                .webhook(
                    webhook,
                    "timeoutSeconds",
                    "can hold a request so long that clients and leader elections time out first",
                )
                .evidence(format!("timeoutSeconds is {}", webhook.timeout_seconds))
                .fix("set timeoutSeconds to 10 or less");
        }
        Ok(())
    })
}
