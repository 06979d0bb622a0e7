use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-slow",
    severity: Severity::Medium,
    summary: "The server's metrics show over 5% of a webhook's calls taking more than a second",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        let calls = exam.calls(webhook)?;
        let slow = calls.total.saturating_sub(calls.within_a_second);
        if slow * 20 > calls.total {
            let mean = calls.seconds / calls.total as f64;
            found
                .webhook(webhook, "name", "slows the requests that it matches")
                .evidence(format!("{slow} of {} calls took more than a second; the mean is {mean:.2} s", calls.total))
                .fix("give it more CPU or replicas, or narrow its rules");
        }
        Ok(())
    })
}
