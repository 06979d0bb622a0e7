//! The injector's own settings, which stand for the annotations that a Pod leaves out.

use gatehouse_model::Json;
use gatehouse_model::object::MASKED;
use serde_json::Value;

use crate::annotations::Annotations;

/// Not an annotation: only the injector can set it. The space keeps Pods from doing so.
pub const CA_BYTES: &str = "ca bytes";

/// The annotation, the variable after `AGENT_INJECT_`, the flag, and the value when neither is given.
const SETTINGS: &[(&str, &str, &str, &str)] = &[
    ("agent-disable-idle-connections", "DISABLE_IDLE_CONNECTIONS", "disable-idle-connections", ""),
    ("agent-disable-keep-alives", "DISABLE_KEEP_ALIVES", "disable-keep-alives", ""),
    ("agent-image", "VAULT_IMAGE", "vault-image", "hashicorp/vault:2.0.4"),
    ("agent-inject-default-template", "DEFAULT_TEMPLATE", "default-template", "map"),
    ("agent-limits-cpu", "CPU_LIMIT", "cpu-limit", "500m"),
    ("agent-limits-ephemeral", "EPHEMERAL_LIMIT", "ephemeral-storage-limit", ""),
    ("agent-limits-mem", "MEM_LIMIT", "memory-limit", "128Mi"),
    ("agent-requests-cpu", "CPU_REQUEST", "cpu-request", "250m"),
    ("agent-requests-ephemeral", "EPHEMERAL_REQUEST", "ephemeral-storage-request", ""),
    ("agent-requests-mem", "MEM_REQUEST", "memory-request", "64Mi"),
    ("agent-revoke-on-shutdown", "REVOKE_ON_SHUTDOWN", "revoke-on-shutdown", "false"),
    ("agent-run-as-group", "RUN_AS_GROUP", "run-as-group", "1000"),
    ("agent-run-as-same-user", "RUN_AS_SAME_USER", "run-as-same-user", "false"),
    ("agent-run-as-user", "RUN_AS_USER", "run-as-user", "100"),
    ("agent-set-security-context", "SET_SECURITY_CONTEXT", "set-security-context", "true"),
    ("auth-max-backoff", "AUTH_MAX_BACKOFF", "auth-max-backoff", ""),
    ("auth-min-backoff", "AUTH_MIN_BACKOFF", "auth-min-backoff", ""),
    ("auth-path", "VAULT_AUTH_PATH", "vault-auth-path", "auth/kubernetes"),
    ("auth-type", "VAULT_AUTH_TYPE", "vault-auth-type", "kubernetes"),
    (CA_BYTES, "VAULT_CACERT_BYTES", "vault-cacert-bytes", ""),
    ("namespace", "VAULT_NAMESPACE", "vault-namespace", ""),
    ("proxy-address", "PROXY_ADDR", "proxy-address", ""),
    ("service", "VAULT_ADDR", "vault-address", "http://vault.vault.svc:8200"),
    (
        "template-config-exit-on-retry-failure",
        "TEMPLATE_CONFIG_EXIT_ON_RETRY_FAILURE",
        "template-config-exit-on-retry-failure",
        "true",
    ),
    ("template-max-connections-per-host", "TEMPLATE_MAX_CONNECTIONS_PER_HOST", "", ""),
    (
        "template-static-secret-render-interval",
        "TEMPLATE_STATIC_SECRET_RENDER_INTERVAL",
        "template-static-secret-render-interval",
        "",
    ),
];

/// Defaults that no setting changes.
const FIXED: &[(&str, &str)] = &[
    ("agent-cache-listener-port", "8200"),
    ("agent-cache-use-auto-auth-token", "true"),
    ("agent-revoke-grace", "5"),
    ("log-format", "standard"),
    ("log-level", "info"),
    ("secret-volume-path", "/vault/secrets"),
];

#[derive(Clone, Debug)]
pub struct Defaults {
    pub annotations: Annotations,
    /// Annotations whose default we could not read, and the variable that sets each. The stock value stands in.
    pub unseen: Vec<(&'static str, String)>,
}

impl Defaults {
    /// Reads the injector's container. Null gives the stock settings.
    pub fn of(container: &Value) -> Self {
        let mut unseen = Vec::new();
        let words: Vec<_> = container["command"].texts().chain(container["args"].texts()).collect();
        let settings = SETTINGS.iter().map(|&(annotation, variable, flag, stock)| {
            let name = format!("AGENT_INJECT_{variable}");
            let entry = container["env"].items().iter().rfind(|entry| entry["name"] == *name);
            // The environment wins over flags.
            let set = entry
                .map(|entry| entry["value"].text())
                .filter(|it| !it.is_empty())
                .or_else(|| flag_value(&words, flag));
            let indirect =
                entry.map_or(!container["envFrom"].items().is_empty(), |entry| entry["valueFrom"].is_object());
            let hidden = indirect || set == Some(MASKED) || words.contains(&MASKED) && set.is_none();
            if hidden {
                unseen.push((annotation, name));
            }
            (annotation, set.filter(|_| !hidden).unwrap_or(stock))
        });
        let pairs = settings.chain(FIXED.iter().copied()).map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self { annotations: pairs.collect(), unseen }
    }
}

/// Go's flags: one dash or two, then `=VALUE` or the next word. A boolean may stand alone.
fn flag_value<'a>(words: &[&'a str], flag: &str) -> Option<&'a str> {
    words.iter().enumerate().rev().find_map(|(index, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag).filter(|_| !flag.is_empty())? {
            "" => {
                words.get(index + 1).copied().filter(|next| !next.starts_with('-') && *next != "2>&1").or(Some("true"))
            }
            rest => rest.strip_prefix('='),
        }
    })
}
