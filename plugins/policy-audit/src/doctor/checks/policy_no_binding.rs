use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};
use crate::estate::ADMISSION_POLICIES;

pub const CHECK: Check = Check {
    id: "policy-no-binding",
    severity: Severity::Medium,
    summary: "An admission policy has no binding, so it does nothing",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    ADMISSION_POLICIES.iter().try_for_each(|(policy_kind, binding_kind)| {
        exam.each(std::slice::from_ref(policy_kind), found, |policy, found| {
            let bindings = exam.state.installed(binding_kind, "")?;
            if !bindings.iter().any(|binding| binding.json()["spec"]["policyName"] == policy.name()) {
                found
                    .raise(policy, "the policy has no binding, so it does nothing")
                    .evidence(format!("no {} has policyName {}", binding_kind.kind, policy.name()))
                    .fix(format!("add a {}, or delete the policy", binding_kind.kind));
            }
            Ok(())
        })
    })
}
