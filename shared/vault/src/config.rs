//! The agent's configuration file, which travels in its `VAULT_CONFIG` variable.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::agent::Agent;
use crate::annotations::Annotations;
use crate::container::Role;
use crate::secrets::{self, Secret, Template};

pub const TOKEN_FILE: &str = "/home/vault/.vault-token";
pub const CACHE_FOLDER: &str = "/vault/agent-cache";

/// A JSON object that keeps its fields in order, since the Pod holds the text and not the tree.
#[derive(Default)]
struct Block(Vec<(&'static str, Box<serde_json::value::RawValue>)>);

impl Block {
    fn set(mut self, key: &'static str, value: impl Serialize) -> Self {
        self.0.push((key, serde_json::value::to_raw_value(&value).unwrap_or_default()));
        self
    }

    /// Leaves out a zero value, as Go's `omitempty` does.
    fn optional(self, key: &'static str, value: impl Serialize) -> Self {
        let mut block = self.set(key, value);
        block.0.pop_if(|(_, text)| matches!(text.get(), "\"\"" | "false" | "0" | "0.0" | "[]" | "null"));
        block
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

pub fn render(agent: &Agent<'_>, role: Role) -> String {
    let it = &agent.annotations;
    let vault = Block::default()
        .set("address", it.text("service"))
        .optional("ca_cert", it.text("ca-cert"))
        .optional("ca_path", it.text("ca-key"))
        .optional("tls_skip_verify", it.is_true("tls-skip-verify"))
        .optional("client_cert", it.text("client-cert"))
        .optional("client_key", it.text("client-key"))
        .optional("tls_server_name", it.text("tls-server-name"));
    let rendering = Block::default()
        .set("exit_on_retry_failure", it.is_true("template-config-exit-on-retry-failure"))
        .optional("static_secret_render_interval", it.text("template-static-secret-render-interval"))
        .optional("max_connections_per_host", it.integer("template-max-connections-per-host").ok())
        .optional("lease_renewal_threshold", it.text("template-lease-renewal-threshold").parse::<f64>().ok());
    let list = |name| it.given(name).map(|text| text.split(',').collect::<Vec<_>>());
    let (listener, cache) = cache(agent, role).unzip();
    let config = Block::default()
        .set("auto_auth", auto_auth(agent))
        .set("exit_after_auth", role == Role::Init)
        .set("pid_file", "/home/vault/.pid")
        .set("vault", vault)
        .optional("template", agent.secrets.iter().map(|secret| template(it, secret)).collect::<Vec<_>>())
        .optional("listener", listener.map(|listener| [listener]))
        .optional("cache", cache)
        .set("template_config", rendering)
        .optional("disable_idle_connections", list("agent-disable-idle-connections"))
        .optional("disable_keep_alives", list("agent-disable-keep-alives"))
        .optional("telemetry", telemetry(it));
    let text = serde_json::to_string(&config).unwrap_or_default();
    text.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}

/// The file to which the agent copies its Vault token, if the Pod asks for one.
pub fn token_copy(annotations: &Annotations) -> Option<String> {
    annotations.is_true("agent-inject-token").then(|| secrets::join(annotations.text("secret-volume-path"), "token"))
}

fn auto_auth(agent: &Agent<'_>) -> Block {
    let it = &agent.annotations;
    let mut login = Map::from_iter([("token_path".into(), secrets::join(agent.token.folder, agent.token.file).into())]);
    login.extend(it.family("auth-config").map(|(key, value)| (key.replace('-', "_"), value.into())));
    login.extend(it.given("role").map(|role| ("role".into(), role.into())));
    let method = Block::default()
        .set("type", it.text("auth-type"))
        .optional("mount_path", it.text("auth-path"))
        .optional("min_backoff", it.text("auth-min-backoff"))
        .optional("max_backoff", it.text("auth-max-backoff"))
        .optional("namespace", it.text("namespace"))
        .set("config", login)
        .optional("exit_on_err", it.is_true("agent-auto-auth-exit-on-err"));
    let files = std::iter::once(TOKEN_FILE.to_owned()).chain(token_copy(it));
    let sinks = files.map(|path| Block::default().set("type", "file").set("config", json!({"path": path})));
    Block::default().set("method", method).set("sink", sinks.collect::<Vec<_>>())
}

fn template(annotations: &Annotations, secret: &Secret) -> Block {
    let every_key = || match annotations.text("agent-inject-default-template").to_lowercase().as_str() {
        "json" => "{{ .Data | toJSON }}\n",
        _ => "{{ range $k, $v := .Data }}{{ $k }}: {{ $v }}\n{{ end }}",
    };
    let (contents, source) = match &secret.template {
        Template::Default => {
            (["{{ with secret \"", &secret.vault_path, "\" }}", every_key(), "{{ end }}"].concat(), "")
        }
        Template::Inline(text) => (text.clone(), ""),
        Template::File(path) => (String::new(), path.as_str()),
    };
    let (left, right) = secrets::delimiters(annotations, &secret.name);
    Block::default()
        .set("destination", &secret.file)
        .optional("contents", contents)
        .set("left_delimiter", left)
        .set("right_delimiter", right)
        .optional("command", annotations.member("agent-inject-command", &secret.name))
        .optional("source", source)
        .optional("perms", annotations.member("agent-inject-perms", &secret.name))
        .optional("error_on_missing_key", secret.error_on_missing_key)
}

/// The listener and the cache, which come together.
fn cache(agent: &Agent<'_>, role: Role) -> Option<(Block, Block)> {
    let it = &agent.annotations;
    let caches = agent.persists_cache() || (it.is_true("agent-cache-enable") && role == Role::Sidecar);
    let quits = it.is_true("agent-enable-quit");
    let listener = Block::default()
        .set("type", "tcp")
        .set("address", format!("127.0.0.1:{}", it.text("agent-cache-listener-port")))
        .set("tls_disable", true)
        .optional("agent_api", quits.then(|| json!({"enable_quit": true})));
    let persist = Block::default()
        .set("type", "kubernetes")
        .set("path", CACHE_FOLDER)
        .optional("exit_on_err", it.is_true("agent-cache-exit-on-err"));
    let cache = Block::default()
        .optional("use_auto_auth_token", caches.then(|| it.text("agent-cache-use-auto-auth-token")))
        .optional("persist", agent.persists_cache().then_some(persist));
    (caches || quits).then_some((listener, cache))
}

fn telemetry(annotations: &Annotations) -> Option<Map<String, Value>> {
    let setting = |(key, text): (&str, &str)| (key.replace('-', "_"), text.parse().unwrap_or_else(|_| text.into()));
    Some(annotations.family("agent-telemetry").map(setting).collect()).filter(|it: &Map<_, _>| !it.is_empty())
}
