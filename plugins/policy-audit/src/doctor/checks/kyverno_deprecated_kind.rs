use gatehouse_kyverno::{CLUSTER_POLICY, EXCEPTION, POLICY};
use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "kyverno-deprecated-kind",
    severity: Severity::Info,
    summary: "A kyverno.io policy or exception is in use; Kyverno 1.19 deprecates them",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    for kind in [CLUSTER_POLICY, POLICY, EXCEPTION] {
        let (objects, complete) = exam.seen(std::slice::from_ref(&kind));
        if let Some(first) = objects.first() {
            let names: Vec<&str> = objects.iter().map(|object| object.name()).collect();
            found
            .raise(first, format!("Kyverno 1.19 deprecates {kind}"))
            .lasting_name(Some("*".into()))
            .evidence(format!("in use: {}", some_of(&names)))
            .fix("move to the CEL kinds in policies.kyverno.io; `kubectl policy-audit scan --with` compares the results");
        }
        complete?;
    }
    Ok(())
}
