use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-generated-missing",
    severity: Severity::Medium,
    summary: "An object that a generate rule should have made does not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_generated(found, |expected, found| {
    let object = &expected.object;
    if exam.find(&object.group_kind(), object.namespace(), object.name())?.is_none() {
        found
            .raise(object, format!("{} should have generated it, and it does not exist", expected.rule))
            .evidence(format!("the trigger is {}", expected.trigger.id()))
            .fix("set generateExisting: true if the trigger is older than the policy; otherwise read `kubectl get updaterequests -A`");
    }
    Ok(())
})
}
