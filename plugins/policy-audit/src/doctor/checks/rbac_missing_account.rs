use gatehouse_model::Severity;
use gatehouse_rbac::SubjectKind;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "rbac-missing-account",
    severity: Severity::Medium,
    summary: "A binding names a ServiceAccount that does not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_binding(found, |binding, found| {
        // Kubernetes and its installers bind the accounts of controllers that may never be started.
        let subjects = binding.subjects.iter().map(|subject| subject.canonical()).filter(|_| !binding.is_built_in());
        for account in
            subjects.filter(|subject| subject.kind == SubjectKind::ServiceAccount && !subject.is_control_plane())
        {
            if exam.account_is_missing(&account.namespace, &account.name, found)? {
                found
                    .raise(&binding.object, format!("whoever creates {account} gets {}", binding.role_ref))
                    .part(account.qualified_name())
                    .field("subjects")
                    .evidence(format!("there is no {account}"))
                    .fix("remove the subject, or correct its name and namespace");
            }
        }
        Ok(())
    })
}
