use gatehouse_gatekeeper::{VALIDATION_WEBHOOK, constraint_kinds};
use gatehouse_model::{PolicyInfo, Severity, kinds};

use crate::doctor::exam::is_denying_constraint;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "gatekeeper-no-webhook",
    severity: Severity::Critical,
    summary: "Gatekeeper constraints are set to deny, and no webhook sends requests to Gatekeeper",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    // Gatekeeper can hand a constraint to the server, which then needs no webhook.
    let is_handed_over = |policy: &PolicyInfo| {
        exam.state.held(&kinds::VALIDATING_POLICY_BINDING, "", &format!("gatekeeper-{}", policy.name)).is_some()
    };
    let denying = exam.chain.policies().filter(|policy| is_denying_constraint(policy) && !is_handed_over(policy));
    let denying: Vec<_> = denying.collect();
    if let Some(first) =
        denying.first().filter(|_| exam.webhooks.iter().all(|webhook| webhook.name != VALIDATION_WEBHOOK))
    {
        exam.webhooks_complete.clone()?;
        let names: Vec<&str> = denying.iter().map(|policy| policy.name.as_str()).collect();
        found
            .raise(&first.object, format!("there is no webhook {VALIDATION_WEBHOOK}, so constraints refuse nothing"))
            .lasting_name(Some("*".into()))
            .evidence(format!("set to deny: {}", some_of(&names)))
            .fix("apply Gatekeeper's ValidatingWebhookConfiguration again; Gatekeeper does not make it itself");
    }
    constraint_kinds(exam.state.discovery()).iter().try_for_each(|kind| exam.state.installed(kind, "").map(drop))
}
