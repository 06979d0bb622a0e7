use gatehouse_model::Severity;
use serde_json::Value;

use crate::doctor::backend::way_out;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "webhook-blocks-kube-system",
    severity: Severity::High,
    summary: "A Fail webhook intercepts kube-system's Pods",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_failing_closed(found, |webhook, found| {
        if !exam.has_pod_rule(webhook) {
            return Ok(());
        }
        let mut caught = Vec::from_iter(
            exam.intercepts(webhook, &exam.plain_pod(SYSTEM, &Value::Null))?.then(|| "any plain Pod".into()),
        );
        if caught.is_empty() {
            caught = exam.intercepted(webhook, &exam.workloads(SYSTEM)?)?;
        }
        if !caught.is_empty() {
            found
                .webhook(
                    webhook,
                    "failurePolicy",
                    "must admit kube-system's Pods, so while it is down DNS and networking cannot recover",
                )
                .evidence(format!(
                    "failurePolicy is Fail, and in kube-system its rules and selectors match {}",
                    some_of(&caught)
                ))
                .fix(way_out(webhook, SYSTEM));
        }
        Ok(())
    })
}

const SYSTEM: &str = "kube-system";
