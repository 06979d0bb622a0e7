use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "rbac-missing-role",
    severity: Severity::Medium,
    summary: "A binding names a role that does not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_binding(found, |binding, found| {
        if exam.rbac().role_of(binding).known()?.is_none() {
            found
                .raise(&binding.object, "the binding grants nothing, until someone makes a role of that name")
                .field("roleRef.name")
                .evidence(format!("there is no {}", binding.role_ref))
                .fix("create the role, or delete the binding");
        }
        Ok(())
    })
}
