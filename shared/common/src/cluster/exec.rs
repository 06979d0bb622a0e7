//! Runs an exec credential plugin.

use std::io::{ErrorKind, IsTerminal};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gatehouse_model::Json;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};

use super::credential::{Identity, once};
use super::{Credential, CredentialSource, Target};

pub(super) fn credential(target: &Target, plugin: &ExecConfig) -> anyhow::Result<Credential> {
    let program = plugin.command.as_deref().context("the kubeconfig's exec plugin has no command")?;
    let terminal = std::io::stdin().is_terminal();
    ensure!(
        terminal || plugin.interactive_mode != Some(ExecInteractiveMode::Always),
        "the exec plugin {program} has interactiveMode: Always, and standard input is not a terminal"
    );
    let interactive = terminal && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if plugin.provide_cluster_info {
        request["spec"]["cluster"] = cluster_info(target)?;
    }
    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    for variable in plugin.env.iter().flatten() {
        command.envs(variable.get("name").map(|name| (name, variable.get("value").cloned().unwrap_or_default())));
    }
    command.env("KUBERNETES_EXEC_INFO", request.to_string());
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() }).stderr(Stdio::inherit());
    let key = format!("{program:?} {:?} {:?}", plugin.args, command.get_envs().collect::<Vec<_>>());
    once(key, || {
        // Two plugins must not prompt at once.
        static TERMINAL: Mutex<()> = Mutex::new(());
        let _turn = interactive.then(|| TERMINAL.lock().unwrap_or_else(PoisonError::into_inner));
        let output = command.output().map_err(|error| match (error.kind(), &plugin.install_hint) {
            (ErrorKind::NotFound, Some(hint)) => anyhow!("the exec plugin {program} is not installed. {}", hint.trim()),
            (ErrorKind::NotFound, None) => anyhow!("the exec plugin {program} is not installed"),
            _ => anyhow!("could not run the exec plugin {program}: {error}"),
        })?;
        ensure!(output.status.success(), "the exec plugin {program} failed ({})", output.status);
        read_answer(program, &output.stdout)
    })
}

fn cluster_info(target: &Target) -> anyhow::Result<Value> {
    let cluster = &target.cluster;
    let extension = cluster.extensions.iter().flatten().find(|each| each.name == "client.authentication.k8s.io/exec");
    let fields = json!({
        "server": target.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": target.authority()?.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "config": extension.map(|extension| &extension.extension),
    });
    Ok(fields.entries().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, value.clone())).collect())
}

/// No message quotes the answer, since it holds the secret.
fn read_answer(program: &str, stdout: &[u8]) -> anyhow::Result<Credential> {
    let answer: Value = serde_yaml::from_slice(stdout).unwrap_or_default();
    let field = |name| Some(answer["status"][name].text()).filter(|text| !text.is_empty());
    let source = CredentialSource::Exec(program.to_owned());
    let identity = field("clientCertificateData").zip(field("clientKeyData"));
    ensure!(
        field("token").is_some() || identity.is_some(),
        "the exec plugin {program} did not print an ExecCredential with a token, or a certificate and key"
    );
    let credential = match field("token") {
        Some(token) => Credential::bearer(source, token)?,
        None => source.into(),
    };
    Ok(Credential {
        identity: identity.map(|(certificate, key)| Identity { certificate: certificate.into(), key: key.into() }),
        expires: field("expirationTimestamp").and_then(|time| time.parse().ok()),
        ..credential
    })
}
