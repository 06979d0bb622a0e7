use gatehouse_model::{Json, Origin, Severity, kinds};

use crate::doctor::{Check, Checked, Exam, Found};
use crate::lasting;

pub const CHECK: Check = Check {
    id: "vault-agent-missing",
    severity: Severity::High,
    summary: "A running Pod asked for the Vault agent and did not get it",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each(&[kinds::POD], found, |object, found| {
        if !object.raw().contains("vault.hashicorp.com/agent-inject") {
            return Ok(());
        }
        let pod = object.to_value();
        // A manifest has not been through admission yet.
        let admitted = matches!(object.origin(), Origin::Cluster) || pod["status"]["phase"].is_string();
        if admitted
            && !matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed")
            && gatehouse_vault::missing_agent(&pod)
        {
            found
                .raise(object, "the Pod asked for the Vault agent and runs without it, so it has no secrets")
                .lasting_name(lasting::from_owners(object, exam.state))
                .evidence(
                    "it has the agent-inject annotation, and neither a vault-agent nor a vault-agent-init container",
                )
                .fix("make sure that the injector is up, then re-create the Pod: injection happens only on creation");
        }
        Ok(())
    })
}
