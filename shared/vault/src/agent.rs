//! The agent that a Pod's annotations describe, checked in the injector's order.

use gatehouse_model::Json;
use serde_json::Value;

use crate::annotations::{Annotations, PREFIX, Refusal};
use crate::secrets::{self, Secret};

const TOKEN_VOLUME: &str = "agent-service-account-token-volume-name";
const SAME_USER: &str = "agent-run-as-same-user";
const SHARE_PROCESSES: &str = "agent-share-process-namespace";

/// Booleans that need no more than to parse.
const FLAGS: &[&str] = &[
    "agent-init-first",
    "agent-pre-populate",
    "agent-pre-populate-only",
    "agent-revoke-on-shutdown",
    "tls-skip-verify",
    "agent-set-security-context",
    "agent-cache-enable",
    "agent-cache-exit-on-err",
    "agent-inject-token",
    "template-config-exit-on-retry-failure",
    "agent-enable-quit",
    "agent-auto-auth-exit-on-err",
];

pub struct Agent<'a> {
    /// The Pod's spec before injection.
    pub spec: &'a Value,
    /// With the injector's defaults filled in.
    pub annotations: Annotations,
    pub secrets: Vec<Secret>,
    pub token: Token<'a>,
    /// The user and group, unless the agent gets no security context.
    pub runs_as: Option<(i64, i64)>,
    pub shares_processes: Option<bool>,
}

/// Where the agent finds the token that it logs in with.
pub struct Token<'a> {
    pub volume: &'a str,
    pub folder: &'a str,
    pub file: &'a str,
}

impl<'a> Agent<'a> {
    pub fn new(pod: &'a Value, defaults: &Annotations) -> Result<Self, Refusal> {
        let own = Annotations::of(pod);
        check_syntax(&own).map_err(|refusal| refusal.during("adding default annotations"))?;
        let agent = Self::read(&pod["spec"], own, defaults).map_err(|it| it.during("creating new agent sidecar"))?;
        agent.check_login().map_err(|refusal| refusal.during("validating agent configuration"))?;
        Ok(agent)
    }

    fn read(spec: &'a Value, own: Annotations, defaults: &Annotations) -> Result<Self, Refusal> {
        // Choosing a user implies a security context, even where the injector's default is none.
        let implied = own.get("agent-set-security-context").is_none()
            && ["agent-run-as-user", "agent-run-as-group", SAME_USER].iter().any(|name| own.get(name).is_some());
        let annotations = own.over(defaults);
        let token = find_token(spec, annotations.given(TOKEN_VOLUME))?;
        let secrets = secrets::read(&annotations)?;
        FLAGS.iter().try_for_each(|name| annotations.flag(name).map(drop))?;
        annotations.number::<u64>("agent-revoke-grace", "ParseUint")?;
        let (user, group) = (annotations.integer("agent-run-as-user")?, annotations.integer("agent-run-as-group")?);
        let user = if annotations.flag(SAME_USER)? { first_user(spec)? } else { user };
        let shares_processes = shares_processes(spec, &annotations)?;
        let style = annotations.text("agent-inject-default-template").to_lowercase();
        if style != "map" && style != "json" {
            let message = format!("invalid default template type: {style}");
            return Err(Refusal::new("agent-inject-default-template", message, r#"Write "map" or "json"."#));
        }
        annotations.integer("template-max-connections-per-host")?;
        if annotations.get("template-lease-renewal-threshold").is_some() {
            annotations.number::<f64>("template-lease-renewal-threshold", "ParseFloat")?;
        }
        let runs_as = (implied || annotations.is_true("agent-set-security-context")).then_some((user, group));
        Ok(Self { spec, annotations, secrets, token, runs_as, shares_processes })
    }

    fn check_login(&self) -> Result<(), Refusal> {
        let require = |name: &str, what: &str| match self.annotations.given(name) {
            Some(_) => Ok(()),
            None => {
                Err(Refusal::new(name, format!("no Vault {what} found"), "Give the annotation a value, or remove it."))
            }
        };
        require("agent-image", "image")?;
        if self.annotations.given("agent-configmap").is_some() {
            return Ok(());
        }
        require("auth-type", "Auth Type")?;
        if self.annotations.text("auth-type") == "kubernetes" && self.role().is_empty() {
            let fix = "Add the annotation vault.hashicorp.com/role, naming the Vault role to log in as.";
            return Err(Refusal::new("agent-inject", "no Vault role found", fix));
        }
        require("auth-path", "Auth Path")?;
        require("service", "address")
    }

    pub fn role(&self) -> &str {
        self.annotations.given("role").unwrap_or_else(|| self.annotations.text("auth-config-role"))
    }

    /// The init container hands its cache to the sidecar through a volume.
    pub fn persists_cache(&self) -> bool {
        self.annotations.is_true("agent-cache-enable") && self.annotations.has_init() && self.annotations.has_sidecar()
    }

    /// The name and path of each volume that holds secrets.
    pub fn secret_volumes(&self) -> Vec<(String, &str)> {
        let mut volumes = vec![("vault-secrets".to_owned(), self.annotations.text("secret-volume-path"))];
        for secret in &self.secrets {
            if volumes.iter().all(|(_, folder)| *folder != secret.folder) {
                volumes.push((format!("vault-secrets-custom-{}", volumes.len() - 1), &secret.folder));
            }
        }
        volumes
    }
}

fn check_syntax(own: &Annotations) -> Result<(), Refusal> {
    for bound in ["min", "max"] {
        let name = format!("auth-{bound}-backoff");
        if let Some(problem) = own.given(&name).and_then(duration_problem) {
            let message = format!("error parsing {bound} backoff as duration: time: {problem}");
            return Err(Refusal::new(&name, message, "Write a duration with its unit, such as 5s."));
        }
    }
    for name in ["agent-json-patch", "agent-init-json-patch"] {
        if let Some(Err(error)) = own.given(name).map(serde_json::from_str::<Vec<serde_json::Map<String, Value>>>) {
            let message = format!("error parsing JSON patch for annotation {PREFIX}{name}: {error}");
            return Err(Refusal::new(name, message, "Write a JSON list of patch operations."));
        }
    }
    Ok(())
}

/// Go's complaint about a duration such as `1m30s`, if it has one.
fn duration_problem(text: &str) -> Option<String> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return None;
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        match unit {
            _ if number.parse::<f64>().is_err() => return Some(format!("invalid duration {text:?}")),
            "" => return Some(format!("missing unit in duration {text:?}")),
            "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h" if after.is_empty() => return None,
            "ns" | "us" | "µs" | "μs" | "ms" | "s" | "m" | "h" => rest = after,
            _ => return Some(format!("unknown unit {unit:?} in duration {text:?}")),
        }
    }
}

pub fn mounts(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["containers"].items().iter().flat_map(|container| container["volumeMounts"].items())
}

fn find_token<'a>(spec: &'a Value, named: Option<&str>) -> Result<Token<'a>, Refusal> {
    let Some(name) = named else {
        let mount = mounts(spec).find(|mount| mount["mountPath"].text().contains("serviceaccount"));
        let token = mount.map(|it| Token { volume: it["name"].text(), folder: it["mountPath"].text(), file: "token" });
        let fix = "Set automountServiceAccountToken: true, or name a projected token volume in \
                   vault.hashicorp.com/agent-service-account-token-volume-name.";
        return token.ok_or_else(|| Refusal::new("agent-inject", "failed to find service account volume mount", fix));
    };
    let refuse = |message| Refusal::new(TOKEN_VOLUME, message, "Name a projected volume with a serviceAccountToken.");
    let volume = spec["volumes"].items().iter().find(|volume| volume["name"] == name);
    let volume = volume.ok_or_else(|| refuse(format!("failed to find service account volume {name:?}")))?;
    let mut paths = volume["projected"]["sources"].items().iter().map(|it| it["serviceAccountToken"]["path"].text());
    let file = paths.find(|path| !path.is_empty());
    let file = file.ok_or_else(|| refuse(format!("failed to find tokenPath for projected volume {name:?}")))?;
    let mounted = mounts(spec).find(|mount| mount["name"] == name).map(|mount| mount["mountPath"].text());
    let folder = mounted.unwrap_or("/var/run/secrets/vault.hashicorp.com/serviceaccount");
    Ok(Token { volume: volume["name"].text(), folder, file })
}

fn first_user(spec: &Value) -> Result<i64, Refusal> {
    let context = &spec["containers"][0]["securityContext"];
    let message = match context["runAsUser"].as_i64() {
        Some(0) => "container not allowed to run as root",
        Some(user) => return Ok(user),
        None if context.is_null() => "No SecurityContext found for Container 0",
        None => "RunAsUser is nil for Container 0's SecurityContext",
    };
    Err(Refusal::new(
        SAME_USER,
        message,
        "Set securityContext.runAsUser on the first container, to a user other than 0.",
    ))
}

fn shares_processes(spec: &Value, annotations: &Annotations) -> Result<Option<bool>, Refusal> {
    let Some(text) = annotations.get(SHARE_PROCESSES) else { return Ok(None) };
    let share = annotations.flag(SHARE_PROCESSES).map_err(|refusal| Refusal {
        message: format!("invalid value {text} for annotation \"{PREFIX}{SHARE_PROCESSES}\", err={}", refusal.message),
        ..refusal
    })?;
    if share && spec["shareProcessNamespace"] == false {
        let message = "shareProcessNamespace explicitly disabled on the pod, refusing to enable it";
        return Err(Refusal::new(SHARE_PROCESSES, message, "Remove the annotation, or shareProcessNamespace: false."));
    }
    Ok(Some(share))
}
