//! The Vault Agent Injector's denials.

use gatehouse_model::Source::VaultInjector;

use super::DRY_RUN;
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, narrow, pattern};

static GENERAL: Pattern = pattern! { "vault", VaultInjector,
    texts: [],
    cause: "The Vault injector could not build its agent from the Pod's annotations.",
    fix: "Correct the vault.hashicorp.com annotation that the message is about.",
    next: [DRY_RUN],
};

static REASONS: &[Pattern] = &[
    pattern! { "vault-role", VaultInjector,
        texts: ["no Vault role found"],
        cause: "The Pod asks for the Vault agent and names no Vault role.",
        fix: "Add the annotation vault.hashicorp.com/role to the Pod template.",
        next: [DRY_RUN],
    },
    pattern! { "vault-boolean", VaultInjector,
        texts: ["ParseBool: parsing \"{value}\""],
        cause: "A vault.hashicorp.com annotation that must be a boolean is \"{value}\".",
        fix: "Write \"true\" or \"false\", in quotes.",
        next: [DRY_RUN],
    },
    pattern! { "vault-system-namespace", VaultInjector,
        texts: ["cannot inject into system namespaces: {namespace}"],
        cause: "The Vault injector never injects into kube-system or kube-public.",
        fix: "Move the workload to another namespace, or remove vault.hashicorp.com/agent-inject.",
        next: [DRY_RUN],
    },
    pattern! { "vault-token-mount", VaultInjector,
        texts: ["no service account token volume", "failed to find service account volume mount", "no service account name or path"],
        cause: "The agent logs in with the Pod's ServiceAccount token, and the Pod mounts none.",
        fix: "Set automountServiceAccountToken to true, or name a projected token in agent-service-account-token-volume-name.",
        next: [DRY_RUN],
    },
];

pub fn denial(facts: &Facts, body: &str) -> Vec<Diagnosis> {
    narrow(&GENERAL, REASONS, &facts.clone().with("message", body), body)
}
