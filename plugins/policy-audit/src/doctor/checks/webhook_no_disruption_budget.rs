use gatehouse_model::{LabelSelector, Object, Severity, kinds};
use serde::Deserialize;

use crate::doctor::backend::pod_labels;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-no-disruption-budget",
    severity: Severity::Low,
    summary: "No PodDisruptionBudget protects a Fail webhook's Pods",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_failing_closed(found, |webhook, found| {
        // A drain leaves a DaemonSet's Pods alone.
        for backend in exam.backends(webhook)?.into_iter().filter(|backend| !backend.is(&kinds::DAEMON_SET)) {
            let budgets = exam.state.installed(&kinds::POD_DISRUPTION_BUDGET, backend.namespace())?;
            if !budgets.iter().any(|budget| selects(budget, backend)) {
                found
                    .webhook(
                        webhook,
                        "failurePolicy",
                        "fails closed, and a node drain may evict all of its Pods at once",
                    )
                    .evidence(format!("no PodDisruptionBudget selects the Pods of {}", backend.id()))
                    .fix("add a PodDisruptionBudget with minAvailable: 1");
                break;
            }
        }
        Ok(())
    })
}

/// A budget with no selector selects nothing.
fn selects(budget: &Object, workload: &Object) -> bool {
    let selector = LabelSelector::deserialize(&budget.json()["spec"]["selector"]);
    selector.is_ok_and(|selector| selector.matches_with(|key| pod_labels(workload)[key].as_str()))
}
