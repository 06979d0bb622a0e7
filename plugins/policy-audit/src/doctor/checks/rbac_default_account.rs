use gatehouse_model::Severity;
use gatehouse_rbac::SubjectKind;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "rbac-default-account",
    severity: Severity::Medium,
    summary: "A default ServiceAccount has been given rights",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_binding(found, |binding, found| {
        let subjects = binding.subjects.iter().map(|subject| subject.canonical());
        for account in
            subjects.filter(|subject| subject.kind == SubjectKind::ServiceAccount && subject.name == "default")
        {
            found
                .raise(
                    &binding.object,
                    format!(
                        "every Pod in {} that names no ServiceAccount gets {}",
                        account.namespace, binding.role_ref
                    ),
                )
                .part(account.qualified_name())
                .field("subjects")
                .evidence(format!("its subjects include {account}"))
                .fix("give the workload that needs the role a ServiceAccount of its own, and bind that");
        }
        Ok(())
    })
}
