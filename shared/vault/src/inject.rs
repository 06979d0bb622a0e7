//! Whether the injector acts on a Pod, and the Pod that it gives back.

use gatehouse_model::stage::VaultFile;
use gatehouse_model::{Effect, Json, workload};
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::annotations::{Annotations, Refusal, parse_bool};
use crate::container::{self, Role};
use crate::secrets::Template;

pub const INJECT: &str = "vault.hashicorp.com/agent-inject";
const STATUS: &str = "vault.hashicorp.com/agent-inject-status";

/// Whether a Pod or template carries a true `agent-inject` annotation.
pub fn asks_for_agent(pod: &Value) -> bool {
    parse_bool(pod["metadata"]["annotations"][INJECT].text()) == Some(true)
}

/// Whether a Pod that has been through admission asked for the agent and did not get it.
pub fn missing_agent(pod: &Value) -> bool {
    let is_agent = |name: &str| name == Role::Init.container() || name == Role::Sidecar.container();
    // A JSON patch may rename the agent, but it keeps its home.
    let is_home = |name: &str| name == Role::Init.home_volume() || name == Role::Sidecar.home_volume();
    asks_for_agent(pod)
        && !roles(&Annotations::of(pod)).is_empty()
        && !workload::containers(&pod["spec"]).any(|(_, _, container)| is_agent(container["name"].text()))
        && !pod["spec"]["volumes"].items().iter().any(|volume| is_home(volume["name"].text()))
}

pub fn is_marked_injected(pod: &Value) -> bool {
    pod["metadata"]["annotations"][STATUS] == "injected"
}

pub struct Injection {
    pub pod: Value,
    /// The names of the containers added.
    pub containers: Vec<&'static str>,
    pub secrets: Effect,
}

/// None when the injector leaves the Pod alone.
pub fn inject(pod: &Value, namespace: &str, defaults: &Annotations) -> Result<Option<Injection>, Refusal> {
    let asked = Annotations::of(pod).flag("agent-inject").map_err(|it| it.during("checking if should inject agent"))?;
    if !asked || !matches!(pod["status"]["phase"].text(), "" | "Pending") || is_marked_injected(pod) {
        return Ok(None);
    }
    if matches!(namespace, "kube-system" | "kube-public") {
        let message = format!("cannot inject into system namespaces: {namespace}");
        return Err(
            Refusal::new("agent-inject", message, "Run it in another namespace.").during("with request namespace")
        );
    }
    let agent = Agent::new(pod, defaults)?;
    let mut injected = pod.clone();
    add_volumes(&agent, &mut injected["spec"]);
    add_containers(&agent, &mut injected["spec"]).map_err(|refusal| refusal.during("creating patch for agent"))?;
    injected["metadata"]["annotations"][STATUS] = "injected".into();
    let containers = roles(&agent.annotations).into_iter().map(Role::container).collect();
    Ok(Some(Injection { pod: injected, containers, secrets: describe(&agent) }))
}

fn roles(annotations: &Annotations) -> Vec<Role> {
    let wanted = [annotations.has_init().then_some(Role::Init), annotations.has_sidecar().then_some(Role::Sidecar)];
    wanted.into_iter().flatten().collect()
}

fn add_volumes(agent: &Agent<'_>, spec: &mut Value) {
    let it = &agent.annotations;
    let memory = |name: &str| json!({"name": name, "emptyDir": {"medium": "Memory"}});
    let secret =
        |name: &str, annotation| it.given(annotation).map(|it| json!({"name": name, "secret": {"secretName": it}}));
    let mut volumes: Vec<_> = roles(it).into_iter().map(|role| memory(role.home_volume())).collect();
    volumes.extend(agent.secret_volumes().iter().map(|(name, _)| memory(name)));
    volumes
        .extend(it.given("agent-configmap").map(|name| json!({"name": "vault-config", "configMap": {"name": name}})));
    volumes.extend(secret("extra-secrets", "agent-extra-secret"));
    volumes.extend(secret("vault-tls-secrets", "tls-secret"));
    volumes.extend(agent.persists_cache().then(|| memory("vault-agent-cache")));
    volumes.into_iter().for_each(|volume| spec.at_mut(&["volumes"]).push(volume));
}

fn add_containers(agent: &Agent<'_>, spec: &mut Value) -> Result<(), Refusal> {
    let it = &agent.annotations;
    let mounts = container::secret_mounts(agent);
    let mount =
        |container: &mut Value| mounts.iter().for_each(|it| container.at_mut(&["volumeMounts"]).push(it.clone()));
    let chosen = |name: &str| it.get("agent-inject-containers").is_none_or(|list| list.split(',').any(|it| it == name));
    spec["containers"].as_array_mut().into_iter().flatten().filter(|it| chosen(it["name"].text())).for_each(mount);
    if it.has_init() {
        let mut list = spec["initContainers"].items().to_vec();
        list.iter_mut().for_each(mount);
        list.insert(if it.is_true("agent-init-first") { 0 } else { list.len() }, container::build(agent, Role::Init)?);
        spec["initContainers"] = list.into();
        if let Some(share) = agent.shares_processes {
            spec["shareProcessNamespace"] = share.into();
        }
    }
    if it.has_sidecar() {
        spec["containers"].push(container::build(agent, Role::Sidecar)?);
    }
    Ok(())
}

fn describe(agent: &Agent<'_>) -> Effect {
    let it = &agent.annotations;
    let secrets = agent.secrets.iter().map(|secret| VaultFile {
        file: secret.file.clone(),
        vault_path: secret.vault_path.clone(),
        template: match &secret.template {
            Template::Default => None,
            Template::Inline(text) => Some(text.clone()),
            Template::File(path) => Some(format!("(read from {path})")),
        },
    });
    let login = format!("{}/login", it.text("auth-path"));
    let token = crate::config::token_copy(it).map(|file| VaultFile { file, vault_path: login, template: None });
    // With a ConfigMap of its own, the agent never sees these annotations.
    let files = secrets.chain(token).filter(|_| it.given("agent-configmap").is_none());
    Effect::VaultSecrets {
        role: agent.role().into(),
        auth_path: it.text("auth-path").into(),
        service_account: workload::service_account(agent.spec).into(),
        files: files.collect(),
    }
}
