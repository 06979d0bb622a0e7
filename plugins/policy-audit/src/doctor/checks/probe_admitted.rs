use gatehouse_model::Severity;

use crate::doctor::probe::Proof;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "probe-admitted",
    severity: Severity::Critical,
    summary: "With --probe: the cluster admitted an object that an enforcing policy forbids",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    for probe in exam.probes {
        match (probe.result, &probe.object) {
            (Proof::Admitted, Some(object)) => {
                found
                .raise(&probe.policy_object, format!("{} is set to enforce, and the cluster does not enforce it", probe.policy))
                .part(&probe.policy)
                .evidence(format!("a dry-run of {object}, which violates it, was admitted"))
                .fix("check that its engine runs, that its webhook covers the object, and that nothing exempts you or the namespace");
            }
            (Proof::Unproven, _) => {
                found.undecided(Some(&probe.policy_object), format!("{} is unproven: {}", probe.policy, probe.detail))
            }
            _ => {}
        }
    }
    Ok(())
}
