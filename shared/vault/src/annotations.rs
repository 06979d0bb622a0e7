//! The injector's annotations, read as it reads them. Names here leave out [`PREFIX`].

use std::collections::BTreeMap;

use gatehouse_model::Json;
use serde_json::Value;

pub const PREFIX: &str = "vault.hashicorp.com/";

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "agent-auto-auth-exit-on-err", "agent-cache-enable", "agent-cache-exit-on-err", "agent-cache-listener-port",
    "agent-cache-use-auto-auth-token", "agent-configmap", "agent-copy-volume-mounts", "agent-disable-idle-connections",
    "agent-disable-keep-alives", "agent-enable-quit", "agent-extra-secret", "agent-image", "agent-init-first",
    "agent-init-json-patch", "agent-inject", "agent-inject-containers", "agent-inject-default-template",
    "agent-inject-status", "agent-inject-token", "agent-json-patch", "agent-limits-cpu", "agent-limits-ephemeral",
    "agent-limits-mem", "agent-pre-populate", "agent-pre-populate-only", "agent-request-namespace",
    "agent-requests-cpu", "agent-requests-ephemeral", "agent-requests-mem", "agent-revoke-grace",
    "agent-revoke-on-shutdown", "agent-run-as-group", "agent-run-as-same-user", "agent-run-as-user",
    "agent-service-account-token-volume-name", "agent-set-security-context", "agent-share-process-namespace",
    "auth-max-backoff", "auth-min-backoff", "auth-path", "auth-type", "ca-cert", "ca-key", "client-cert", "client-key",
    "client-max-retries", "client-timeout", "go-max-procs", "log-format", "log-level", "namespace",
    "preserve-secret-case", "proxy-address", "role", "secret-volume-path", "service",
    "template-config-exit-on-retry-failure", "template-lease-renewal-threshold", "template-max-connections-per-host",
    "template-static-secret-render-interval", "tls-secret", "tls-server-name", "tls-skip-verify",
];

/// Each is followed by `-` and a name of the user's choosing.
#[rustfmt::skip]
pub const FAMILIES: &[&str] = &[
    "agent-inject-command", "agent-inject-file", "agent-inject-perms", "agent-inject-secret", "agent-inject-template",
    "agent-inject-template-file", "agent-telemetry", "agent-template-left-delim", "agent-template-right-delim",
    "auth-config", "error-on-missing-key", "preserve-secret-case", "secret-volume-path",
];

/// Why the injector refuses a Pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// In the injector's words.
    pub message: String,
    /// The annotation at fault.
    pub annotation: String,
    pub fix: &'static str,
}

impl Refusal {
    pub fn new(annotation: &str, message: impl Into<String>, fix: &'static str) -> Self {
        Self { message: message.into(), annotation: annotation.into(), fix }
    }

    /// Names the phase in which the injector met it.
    pub fn during(self, phase: &str) -> Self {
        Self { message: format!("error {phase}: {}", self.message), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Annotations(BTreeMap<String, String>);

impl Annotations {
    /// Those of an object's or a template's `metadata`.
    pub fn of(object: &Value) -> Self {
        let all = object["metadata"]["annotations"].entries();
        all.filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?.to_owned(), value.text().to_owned()))).collect()
    }

    /// These, with `defaults` for any that are not set.
    pub fn over(self, defaults: &Self) -> Self {
        defaults.0.clone().into_iter().chain(self.0).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// None when it is absent or empty.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|text| !text.is_empty())
    }

    /// The annotation of a family for one member, such as a secret.
    pub fn member(&self, family: &str, name: &str) -> Option<&str> {
        self.get(&format!("{family}-{name}"))
    }

    /// Each member's name and value.
    pub fn family<'a>(&'a self, family: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(key, value)| Some((key.strip_prefix(family)?.strip_prefix('-')?, &**value)))
    }

    pub fn flag(&self, name: &str) -> Result<bool, Refusal> {
        let text = self.text(name);
        parse_bool(text).ok_or_else(|| {
            let message = format!("cannot parse '' as bool: {}", syntax_error("ParseBool", text));
            Refusal::new(name, message, r#"Write "true" or "false"."#)
        })
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.flag(name) == Ok(true)
    }

    /// The init container is there unless it is turned off.
    pub fn has_init(&self) -> bool {
        self.get("agent-pre-populate").is_none() || self.is_true("agent-pre-populate")
    }

    pub fn has_sidecar(&self) -> bool {
        !self.is_true("agent-pre-populate-only")
    }

    /// Empty is zero.
    pub fn integer(&self, name: &str) -> Result<i64, Refusal> {
        self.given(name).map_or(Ok(0), |_| self.number(name, "ParseInt"))
    }

    /// `parser` is the Go function that the injector's message names.
    pub fn number<T: std::str::FromStr>(&self, name: &str, parser: &str) -> Result<T, Refusal> {
        self.text(name)
            .parse()
            .map_err(|_| Refusal::new(name, syntax_error(parser, self.text(name)), "Write a plain number."))
    }
}

impl FromIterator<(String, String)> for Annotations {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut annotations = BTreeMap::new();
        annotations.extend(pairs);
        Self(annotations)
    }
}

pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "" | "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn syntax_error(parser: &str, text: &str) -> String {
    format!("strconv.{parser}: parsing {text:?}: invalid syntax")
}

/// The path to an annotation from an object's or a template's root.
pub fn field(name: &str) -> String {
    format!("metadata.annotations[{PREFIX}{name}]")
}
