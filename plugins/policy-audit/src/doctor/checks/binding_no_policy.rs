use gatehouse_model::{Json, Object, Severity, suggest};

use crate::doctor::{Check, Checked, Exam, Found};
use crate::estate::ADMISSION_POLICIES;

pub const CHECK: Check = Check {
    id: "binding-no-policy",
    severity: Severity::High,
    summary: "An admission policy binding names a policy that does not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    ADMISSION_POLICIES.iter().try_for_each(|(policy_kind, binding_kind)| {
        exam.each(std::slice::from_ref(binding_kind), found, |binding, found| {
            let (policies, name) =
                (exam.state.installed(policy_kind, "")?, binding.json()["spec"]["policyName"].text());
            if !policies.iter().any(|policy| policy.name() == name) {
                let hint = suggest::hint(name, policies.iter().copied().map(Object::name));
                found
                    .raise(binding, "the binding's policy does not exist, so the server ignores it")
                    .field("spec.policyName")
                    .evidence(format!("there is no {} {name}{hint}", policy_kind.kind))
                    .fix("create the policy, or correct policyName");
            }
            Ok(())
        })
    })
}
