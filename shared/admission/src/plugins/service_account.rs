//! A Pod runs as a ServiceAccount that exists, and gets its token and its image pull secrets.

use gatehouse_model::{Json, Lookup, Origin, Provenance, Request, Source, kinds, workload};
use serde_json::{Value, json};

use super::{Checked, Plugin, Report, creates, each_container};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const TOKEN_VOLUME: &str = "kube-api-access-";

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("ServiceAccount"),
    handles: |request| {
        // A static Pod's mirror has no account.
        creates(request, &kinds::POD)
            && request.object["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_null()
    },
    mutate: Some(mutate),
    validate: Some(validate),
};

/// The Pod's account. One that is taken to exist is null, and one that does not is `None`.
fn account<'a>(request: &Request, report: &mut Report<'a>) -> Result<Option<&'a Value>, String> {
    let (state, namespace) = (report.state, &request.namespace);
    let name = workload::service_account(&request.object["spec"]);
    // A controller gives each new Namespace its default account.
    let is_new =
        || state.held(&kinds::NAMESPACE, "", namespace).is_none_or(|it| !matches!(it.origin(), Origin::Cluster));
    match state.get(&kinds::SERVICE_ACCOUNT, namespace, name) {
        Lookup::Found(account) => Ok(Some(account.json())),
        Lookup::Absent => Ok((name == "default" && is_new()).then_some(&Value::Null)),
        Lookup::Unknown(_) if state.provenance() == Provenance::Files => {
            if name != "default" {
                report.assume(format!("ServiceAccount {namespace}/{name} exists"));
            }
            Ok(Some(&Value::Null))
        }
        Lookup::Unknown(reason) => Err(reason),
    }
}

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    let name = workload::service_account(&request.object["spec"]).to_owned();
    for field in ["serviceAccountName", "serviceAccount"] {
        *request.object.at_mut(&["spec", field]) = name.as_str().into();
    }
    let Some(account) = account(request, report)? else {
        let namespace = &request.namespace;
        let message = format!("error looking up service account {namespace}/{name}: serviceaccount {name:?} not found");
        let fix = format!("create the ServiceAccount {name} in {namespace} first, or name one that exists");
        report.deny(message, "spec.serviceAccountName", fix);
        return Ok(());
    };
    let pod = &mut request.object;
    let wanted = [&pod["spec"], account].iter().find_map(|it| it["automountServiceAccountToken"].as_bool());
    if wanted != Some(false) && mount_token(pod) {
        report.changed(format!("mounted the token of ServiceAccount {name}"));
    }
    if pod["spec"]["imagePullSecrets"].is_null() && !account["imagePullSecrets"].items().is_empty() {
        *pod.at_mut(&["spec", "imagePullSecrets"]) = account["imagePullSecrets"].clone();
        report.changed(format!("added the image pull secrets of ServiceAccount {name}"));
    }
    // The server checks here as well, ahead of validation and the other plugins.
    validate(request, report)
}

/// Says whether any container lacked it.
fn mount_token(pod: &mut Value) -> bool {
    let mut volumes = pod["spec"]["volumes"].items().iter().map(|volume| volume["name"].text());
    let existing = volumes.find(|name| name.starts_with(TOKEN_VOLUME)).map(str::to_owned);
    let name = existing.clone().unwrap_or_else(|| gatehouse_schema::generate_name(TOKEN_VOLUME));
    let mut mounted = false;
    each_container(pod, |_, container| {
        if container["volumeMounts"].items().iter().all(|mount| mount["mountPath"] != TOKEN_PATH) {
            container["volumeMounts"].push(json!({"name": name, "readOnly": true, "mountPath": TOKEN_PATH}));
            mounted = true;
        }
    });
    if mounted && existing.is_none() {
        let namespace =
            json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [namespace]}},
        ]);
        pod.at_mut(&["spec", "volumes"])
            .push(json!({"name": name, "projected": {"defaultMode": 0o644, "sources": sources}}));
    }
    mounted
}

/// `enforce-mountable-secrets`, which lets a projected volume's Secrets through.
fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let Some(account) = account(request, report)? else { return Ok(()) };
    let enforced = account["metadata"]["annotations"]["kubernetes.io/enforce-mountable-secrets"].text();
    if !["1", "t", "T", "true", "True", "TRUE"].contains(&enforced) {
        return Ok(());
    }
    let (spec, name) = (&request.object["spec"], account["metadata"]["name"].text());
    let mut require = |list: &str, secret: &Value, field: String, user: String| {
        if secret.is_string() && account[list].items().iter().all(|listed| listed["name"] != *secret) {
            let what = if list == "secrets" { "secret" } else { "imagePullSecret" };
            let message =
                format!("{user}={secret} is not allowed because service account {name} does not reference that {what}");
            report.deny(message, field, format!("add {} to the {list} of ServiceAccount {name}", secret.text()));
        }
    };
    for (i, volume) in spec["volumes"].items().iter().enumerate() {
        let field = format!("spec.volumes[{i}].secret.secretName");
        require("secrets", &volume["secret"]["secretName"], field, "volume with secret.secretName".into());
    }
    for (list, i, container) in workload::containers(spec) {
        let role = if list == "initContainers" { "init container" } else { "container" };
        let user = format!("{role} {}", container["name"].text());
        for (j, variable) in container["env"].items().iter().enumerate() {
            let user = format!("{user} with envVar {} referencing secret.secretName", variable["name"].text());
            require(
                "secrets",
                &variable["valueFrom"]["secretKeyRef"]["name"],
                format!("spec.{list}[{i}].env[{j}]"),
                user,
            );
        }
        for (j, source) in container["envFrom"].items().iter().enumerate() {
            let user = format!("{user} with envFrom referencing secret.secretName");
            require("secrets", &source["secretRef"]["name"], format!("spec.{list}[{i}].envFrom[{j}]"), user);
        }
    }
    for (i, secret) in spec["imagePullSecrets"].items().iter().enumerate() {
        require(
            "imagePullSecrets",
            &secret["name"],
            format!("spec.imagePullSecrets[{i}]"),
            format!("imagePullSecrets[{i}].name"),
        );
    }
    Ok(())
}
