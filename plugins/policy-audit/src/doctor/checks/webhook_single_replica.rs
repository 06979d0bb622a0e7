use gatehouse_model::{Severity, kinds};

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-single-replica",
    severity: Severity::Medium,
    summary: "A Fail webhook runs as one replica",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_failing_closed(found, |webhook, found| {
        let backends = exam.backends(webhook)?;
        if let [only] = backends[..]
            && !only.is(&kinds::DAEMON_SET)
            && only.json()["spec"]["replicas"].as_i64().unwrap_or(1) == 1
        {
            found
                .webhook(
                    webhook,
                    "failurePolicy",
                    "fails closed on one Pod, so each restart refuses the requests that it matches",
                )
                .evidence(format!("{} has one replica", only.id()))
                .fix("run at least two replicas, on different nodes");
        }
        Ok(())
    })
}
