//! The init container and the sidecar.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gatehouse_model::{Json, Quantity};
use serde_json::{Value, json};

use crate::agent::{Agent, mounts};
use crate::annotations::{Annotations, Refusal};
use crate::config::{self, CACHE_FOLDER, TOKEN_FILE};
use crate::defaults::CA_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Init,
    Sidecar,
}

impl Role {
    pub fn container(self) -> &'static str {
        self.pick("vault-agent-init", "vault-agent")
    }

    pub fn home_volume(self) -> &'static str {
        self.pick("home-init", "home-sidecar")
    }

    fn pick<T>(self, init: T, sidecar: T) -> T {
        if self == Self::Init { init } else { sidecar }
    }
}

pub fn build(agent: &Agent<'_>, role: Role) -> Result<Value, Refusal> {
    let it = &agent.annotations;
    let script = match it.given("agent-configmap") {
        Some(_) => format!(
            "touch {TOKEN_FILE} && vault agent -config=/vault/configs/{}.hcl",
            role.pick("config-init", "config")
        ),
        None => {
            "echo ${VAULT_CONFIG?} | base64 -d > /home/vault/config.json && vault agent -config=/home/vault/config.json"
                .into()
        }
    };
    let mut container = json!({
        "name": role.container(),
        "image": it.text("agent-image"),
        "command": ["/bin/sh", "-ec"],
        "args": [script],
        "env": environment(agent, role),
        "resources": resources(it)?,
        "volumeMounts": volume_mounts(agent, role),
    });
    if role == Role::Sidecar {
        container["lifecycle"] = lifecycle(it);
    }
    if let Some((user, group)) = agent.runs_as {
        container["securityContext"] = json!({
            "runAsUser": user,
            "runAsGroup": group,
            "runAsNonRoot": user != 0 && group != 0,
            "readOnlyRootFilesystem": true,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
        });
    }
    let name = role.pick("agent-init-json-patch", "agent-json-patch");
    if let Some(patch) = it.given(name) {
        apply_patch(&mut container, patch).map_err(|problem| {
            let fix = "Start each path at the agent's container, as in /securityContext/seccompProfile.";
            Refusal::new(name, format!("failed to apply JSON patch: {problem}"), fix)
        })?;
    }
    Ok(container)
}

fn apply_patch(container: &mut Value, patch: &str) -> Result<(), String> {
    let operations: Vec<json_patch::PatchOperation> = serde_json::from_str(patch).map_err(|error| error.to_string())?;
    for operation in operations {
        let operation = match operation {
            // The injector's library lets `replace` make a field that is not there.
            json_patch::PatchOperation::Replace(json_patch::ReplaceOperation { path, value })
                if container.pointer(path.as_str()).is_none() =>
            {
                json_patch::PatchOperation::Add(json_patch::AddOperation { path, value })
            }
            other => other,
        };
        json_patch::patch(container, &[operation]).map_err(|error| format!("{}: {}", error.path, error.kind))?;
    }
    Ok(())
}

fn resources(annotations: &Annotations) -> Result<Value, Refusal> {
    let mut resources = json!({});
    for side in ["limits", "requests"] {
        for (short, resource) in [("cpu", "cpu"), ("mem", "memory"), ("ephemeral", "ephemeral-storage")] {
            let name = format!("agent-{side}-{short}");
            if let Some(text) = annotations.given(&name) {
                let fix = "Write a quantity such as 250m or 64Mi.";
                let quantity = text.parse::<Quantity>().map_err(|error| Refusal::new(&name, error.to_string(), fix))?;
                resources[side][resource] = quantity.to_string().into();
            }
        }
    }
    Ok(resources)
}

fn lifecycle(annotations: &Annotations) -> Value {
    if !annotations.is_true("agent-revoke-on-shutdown") {
        return json!({});
    }
    let tls =
        ["ca-cert", "client-cert", "client-key"].map(|name| annotations.given(name).map(|it| format!(" -{name}={it}")));
    let script = format!(
        "/bin/sleep {} && /bin/vault token revoke -address={}{} -self",
        annotations.text("agent-revoke-grace"),
        annotations.text("service"),
        String::from_iter(tls.into_iter().flatten()),
    );
    json!({"preStop": {"exec": {"command": ["/bin/sh", "-c", script]}}})
}

pub fn secret_mounts(agent: &Agent<'_>) -> Vec<Value> {
    agent.secret_volumes().iter().map(|(name, folder)| writable(name, folder)).collect()
}

fn writable(name: &str, folder: &str) -> Value {
    json!({"name": name, "mountPath": folder})
}

fn read_only(name: &str, folder: &str) -> Value {
    json!({"name": name, "mountPath": folder, "readOnly": true})
}

fn volume_mounts(agent: &Agent<'_>, role: Role) -> Vec<Value> {
    let it = &agent.annotations;
    let mut all = vec![writable(role.home_volume(), "/home/vault")];
    all.insert(role.pick(1, 0), read_only(agent.token.volume, agent.token.folder));
    if it.text("auth-type") == "aws" {
        let identity = mounts(agent.spec).find(|mount| mount["mountPath"].text().contains("eks.amazonaws.com"));
        all.extend(identity.map(|mount| read_only(mount["name"].text(), mount["mountPath"].text())));
    }
    all.extend(secret_mounts(agent));
    all.extend(it.given("agent-extra-secret").map(|_| read_only("extra-secrets", "/vault/custom")));
    let containers = ["containers", "initContainers"].into_iter().flat_map(|list| agent.spec[list].items());
    let model = containers.filter(|container| container["name"] == it.text("agent-copy-volume-mounts"));
    let copied = model.flat_map(|container| container["volumeMounts"].items());
    all.extend(copied.filter(|mount| !mount["mountPath"].text().to_lowercase().contains("serviceaccount")).cloned());
    all.extend(it.given("agent-configmap").map(|_| read_only("vault-config", "/vault/configs")));
    all.extend(it.given("tls-secret").map(|_| read_only("vault-tls-secrets", "/vault/tls")));
    all.extend(agent.persists_cache().then(|| writable("vault-agent-cache", CACHE_FOLDER)));
    all
}

fn environment(agent: &Agent<'_>, role: Role) -> Vec<Value> {
    let it = &agent.annotations;
    let variable = |name: &str, value: &str| match value {
        "" => json!({"name": name}),
        value => json!({"name": name, "value": value}),
    };
    let copy = |&(name, annotation): &(&str, &str)| it.given(annotation).map(|value| variable(name, value));

    let fields = [("NAMESPACE", "metadata.namespace"), ("HOST_IP", "status.hostIP"), ("POD_IP", "status.podIP")];
    let mut all =
        Vec::from(fields.map(|(name, path)| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}})));
    let general = [
        ("GOMAXPROCS", "go-max-procs"),
        ("VAULT_CLIENT_TIMEOUT", "client-timeout"),
        ("VAULT_MAX_RETRIES", "client-max-retries"),
        ("VAULT_LOG_LEVEL", "log-level"),
        ("VAULT_LOG_FORMAT", "log-format"),
        ("HTTPS_PROXY", "proxy-address"),
    ];
    all.extend(general.iter().filter_map(copy));
    if it.given("agent-configmap").is_some() {
        let connection = [
            ("VAULT_ADDR", "service"),
            ("VAULT_CACERT", "ca-cert"),
            ("VAULT_CAPATH", "ca-key"),
            ("VAULT_CLIENT_CERT", "client-cert"),
            ("VAULT_CLIENT_KEY", "client-key"),
        ];
        all.extend(connection.iter().filter_map(copy));
        all.push(variable("VAULT_SKIP_VERIFY", &it.is_true("tls-skip-verify").to_string()));
        all.extend(copy(&("VAULT_TLS_SERVER_NAME", "tls-server-name")));
    } else {
        all.push(variable("VAULT_CONFIG", &BASE64_STANDARD.encode(config::render(agent, role))));
    }
    if let Some(text) = it.given(CA_BYTES) {
        let pem = BASE64_STANDARD.decode(text).unwrap_or_else(|_| text.into());
        all.push(variable("VAULT_CACERT_BYTES", &String::from_utf8_lossy(&pem)));
    }
    if it.text("auth-type") == "aws" {
        let of_pod = || agent.spec["containers"].items().iter().flat_map(|container| container["env"].items());
        for name in ["AWS_DEFAULT_REGION", "AWS_REGION", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"] {
            all.extend(of_pod().find(|entry| entry["name"] == name).map(|entry| variable(name, entry["value"].text())));
        }
        all.extend(it.get("auth-config-region").map(|region| variable("AWS_REGION", region)));
    }
    all
}
