use gatehouse_model::Severity;

use crate::doctor::exam::acts_on_admission;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "kyverno-no-webhook",
    severity: Severity::Critical,
    summary: "Kyverno policies exist, and no webhook sends requests to Kyverno",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let policies: Vec<_> = exam.kyverno_policies().filter(|policy| acts_on_admission(policy)).collect();
    if let (Some(first), None) = (policies.first(), exam.kyverno_webhooks().next()) {
        exam.webhooks_complete.clone()?;
        let names: Vec<&str> = policies.iter().map(|policy| policy.name.as_str()).collect();
        found
        .raise(&first.object, "Kyverno has registered no webhook for resources, so none of its policies is applied")
        .lasting_name(Some("*".into()))
        .evidence(format!("policies: {}", some_of(&names)))
        .fix("check that Kyverno's admission controller is installed and running; it registers its webhooks as it starts");
    }
    exam.kyverno_policies_complete()
}
