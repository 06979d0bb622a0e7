//! The checks. Each is one file and one line below, with a row in `docs/doctor.md` and a case in `../tests.rs`.

use super::Check;

mod binding_no_params;
mod binding_no_policy;
mod gatekeeper_no_webhook;
mod kyverno_deprecated_kind;
mod kyverno_generate_rights;
mod kyverno_generated_drifted;
mod kyverno_generated_missing;
mod kyverno_generated_unguarded;
mod kyverno_kind_not_covered;
mod kyverno_no_webhook;
mod kyverno_not_answering;
mod kyverno_policy_not_ready;
mod policy_no_binding;
mod probe_admitted;
mod pull_secret_missing;
mod rbac_default_account;
mod rbac_missing_account;
mod rbac_missing_role;
mod rbac_path_to_admin;
mod rbac_public_grant;
mod report_orphaned;
mod report_stale;
mod token_secret;
mod vault_agent_missing;
mod vault_injector_wiring;
mod webhook_blocks_itself;
mod webhook_blocks_kube_system;
mod webhook_ca_expiring;
mod webhook_ca_missing;
mod webhook_catch_all;
mod webhook_failed_open;
mod webhook_ignores_failure;
mod webhook_long_timeout;
mod webhook_no_disruption_budget;
mod webhook_no_endpoints;
mod webhook_service_missing;
mod webhook_single_replica;
mod webhook_slow;

pub use self::probe_admitted::CHECK as PROBE;

pub const CHECKS: &[Check] = &[
    webhook_blocks_itself::CHECK,
    webhook_blocks_kube_system::CHECK,
    webhook_service_missing::CHECK,
    webhook_no_endpoints::CHECK,
    webhook_ca_missing::CHECK,
    webhook_ca_expiring::CHECK,
    webhook_single_replica::CHECK,
    webhook_no_disruption_budget::CHECK,
    webhook_ignores_failure::CHECK,
    webhook_catch_all::CHECK,
    webhook_long_timeout::CHECK,
    webhook_slow::CHECK,
    webhook_failed_open::CHECK,
    kyverno_no_webhook::CHECK,
    kyverno_not_answering::CHECK,
    kyverno_policy_not_ready::CHECK,
    kyverno_kind_not_covered::CHECK,
    kyverno_generate_rights::CHECK,
    kyverno_generated_missing::CHECK,
    kyverno_generated_drifted::CHECK,
    kyverno_generated_unguarded::CHECK,
    kyverno_deprecated_kind::CHECK,
    gatekeeper_no_webhook::CHECK,
    report_stale::CHECK,
    report_orphaned::CHECK,
    policy_no_binding::CHECK,
    binding_no_policy::CHECK,
    binding_no_params::CHECK,
    probe_admitted::CHECK,
    vault_injector_wiring::CHECK,
    vault_agent_missing::CHECK,
    rbac_missing_role::CHECK,
    rbac_missing_account::CHECK,
    rbac_public_grant::CHECK,
    rbac_default_account::CHECK,
    rbac_path_to_admin::CHECK,
    token_secret::CHECK,
    pull_secret_missing::CHECK,
];
