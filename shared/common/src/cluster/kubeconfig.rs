//! Finds the server and the user, from flags, kubeconfig files or the Pod that we run in, as kubectl does.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gatehouse_model::{UserInfo, suggest};
use kube::config::{AuthInfo, Cluster, Kubeconfig};
use serde_json::Value;

use super::ConnectionArgs;

const NO_CLUSTER: &str = "To work without a cluster, pass --from PATH (files or a snapshot) or --offline";

/// A server and a user, with the flags applied.
pub struct Target {
    /// The server's address, with no final slash.
    pub server: String,
    pub context: Option<String>,
    /// The user's name in the kubeconfig.
    pub user_name: Option<String>,
    /// The context's namespace.
    pub namespace: Option<String>,
    pub(super) cluster: Cluster,
    pub(super) user: AuthInfo,
    /// The file that defines the user.
    pub(super) user_file: Option<PathBuf>,
    pub(super) impersonation: Option<UserInfo>,
}

impl Target {
    pub fn resolve(args: &ConnectionArgs) -> anyhow::Result<Self> {
        let files = Files::read(args)?;
        ensure!(args.contexts.iter().all(|name| *name == args.contexts[0]), "this command takes one --context");
        let current = files.0.iter().find_map(|(_, config)| config.current_context.as_ref());
        let context_name = args.contexts.first().filter(|name| !name.is_empty()).or(current);
        let context = context_name.map(|name| files.context(name)).transpose()?.unwrap_or_default();
        let cluster_name = args.kubeconfig_cluster.as_ref().or(Some(&context.cluster)).filter(|name| !name.is_empty());
        let user_name = args.kubeconfig_user.clone().or(context.user);
        // Only a name given by a flag has to exist.
        let cluster = cluster_name.map(|name| files.cluster(name)).transpose();
        let user = user_name.as_ref().map(|name| files.user(name)).transpose();
        let cluster =
            if args.kubeconfig_cluster.is_none() && args.server.is_some() { cluster.ok().flatten() } else { cluster? };
        let user = if args.kubeconfig_user.is_none() { user.ok().flatten() } else { user? };
        let (user_file, user) = user.unzip();
        let mut target = Self {
            server: String::new(),
            context: context_name.cloned(),
            user_name,
            namespace: context.namespace,
            cluster: cluster.unwrap_or_default(),
            user: user.unwrap_or_default(),
            user_file,
            impersonation: None,
        };
        if target.cluster.server.is_none() && args.server.is_none() {
            target.use_pod(&files)?;
        }
        target.apply(args)?;
        Ok(target)
    }

    /// Inside a Pod, its ServiceAccount stands in for a kubeconfig that names no server.
    fn use_pod(&mut self, files: &Files) -> anyhow::Result<()> {
        let pod = match kube::Config::incluster() {
            Ok(pod) => pod,
            Err(error) if std::env::var("KUBERNETES_SERVICE_HOST").is_ok_and(|host| !host.is_empty()) => {
                bail!("there is no kubeconfig, and this Pod has no ServiceAccount token ({error}). {NO_CLUSTER}")
            }
            Err(_) => match (&self.context, files.context_names().first()) {
                (Some(context), _) => bail!("the context {context:?} names no server. {NO_CLUSTER}"),
                (None, Some(any)) => bail!("no context is current; choose one, as in --context {any:?}. {NO_CLUSTER}"),
                (None, None) => bail!("no kubeconfig names a cluster. {NO_CLUSTER}"),
            },
        };
        self.cluster.server = Some(pod.cluster_url.to_string());
        self.cluster.certificate_authority = pod.root_cert_file.as_deref().map(text);
        self.user = pod.auth_info;
        let declared = std::env::var("POD_NAMESPACE").ok().filter(|namespace| !namespace.is_empty());
        self.namespace = self.namespace.take().or(declared).or(Some(pod.default_namespace.trim().to_owned()));
        Ok(())
    }

    fn apply(&mut self, args: &ConnectionArgs) -> anyhow::Result<()> {
        let (cluster, user) = (&mut self.cluster, &mut self.user);
        if args.server.is_some() || args.tls_server_name.is_some() {
            cluster.tls_server_name.clone_from(&args.tls_server_name);
        }
        if args.certificate_authority.is_some() || args.insecure_skip_tls_verify == Some(true) {
            cluster.certificate_authority = args.certificate_authority.as_deref().map(text);
            cluster.certificate_authority_data = None;
            cluster.insecure_skip_tls_verify = None;
        }
        cluster.insecure_skip_tls_verify = args.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
        if let Some(path) = &args.client_certificate {
            (user.client_certificate, user.client_certificate_data) = (Some(text(path)), None);
        }
        if let Some(path) = &args.client_key {
            (user.client_key, user.client_key_data) = (Some(text(path)), None);
        }
        if args.token.is_some() {
            (user.token, user.token_file) = (args.token.clone(), None);
        }
        let insecure = cluster.insecure_skip_tls_verify == Some(true);
        let has_authority = cluster.certificate_authority.is_some() || cluster.certificate_authority_data.is_some();
        ensure!(
            !(insecure && has_authority),
            "a certificate authority and insecure-skip-tls-verify exclude each other"
        );

        let server = args.server.as_deref().or(cluster.server.as_deref()).unwrap_or_default().trim_end_matches('/');
        let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
        self.server = match server.contains("://") {
            true => server.to_owned(),
            false if has_authority || has_certificate || insecure => format!("https://{server}"),
            false => format!("http://{server}"),
        };
        self.impersonation = impersonation(args, user)?;
        Ok(())
    }

    /// The certificate authority, as PEM.
    pub(super) fn authority(&self) -> anyhow::Result<Option<Vec<u8>>> {
        let Cluster { certificate_authority_data: data, certificate_authority: path, .. } = &self.cluster;
        data_or_file("certificate-authority", data.as_deref(), path.as_deref())
    }
}

fn impersonation(args: &ConnectionArgs, user: &AuthInfo) -> anyhow::Result<Option<UserInfo>> {
    let given_groups = Some(args.as_groups.clone()).filter(|groups| !groups.is_empty());
    let groups = given_groups.or_else(|| user.impersonate_groups.clone()).unwrap_or_default();
    let uid = args.as_uid.clone().or_else(|| user.impersonate_uid.clone()).unwrap_or_default();
    let Some(username) = args.as_user.clone().filter(|name| !name.is_empty()).or_else(|| user.impersonate.clone())
    else {
        ensure!(groups.is_empty() && uid.is_empty(), "--as-group and --as-uid need a user: add --as NAME");
        return Ok(None);
    };
    let extra = user.impersonate_user_extra.clone().into_iter().flatten().collect();
    Ok(Some(UserInfo { uid, extra, ..UserInfo::impersonated(&username, &groups) }))
}

/// A field that holds either base64 data, which may be wrapped, or a file's path.
pub(super) fn data_or_file(field: &str, data: Option<&str>, path: Option<&str>) -> anyhow::Result<Option<Vec<u8>>> {
    if let Some(data) = data {
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        return decoded.map(Some).map_err(|_| anyhow!("{field}-data is not valid base64"));
    }
    path.map(|path| std::fs::read(path).with_context(|| format!("could not read the {field} {path}"))).transpose()
}

pub(super) fn context_names(args: &ConnectionArgs) -> anyhow::Result<Vec<String>> {
    let names = Files::read(args)?.context_names();
    ensure!(!names.is_empty(), "no kubeconfig holds a context. {NO_CLUSTER}");
    Ok(names)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// The kubeconfig files in order. The first to define a name wins.
struct Files(Vec<(PathBuf, Kubeconfig)>);

impl Files {
    fn read(args: &ConnectionArgs) -> anyhow::Result<Self> {
        let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match (args.kubeconfig.as_ref().filter(|path| *path != Path::new("")), listed) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) => std::env::split_paths(&list).filter(|path| path.exists()).collect(),
            (None, None) => std::env::home_dir()
                .map(|home| home.join(".kube/config"))
                .filter(|path| path.exists())
                .into_iter()
                .collect(),
        };
        let read = |path: PathBuf| {
            let mut document = read_document(&path)?;
            drop_unset(&mut document);
            // The parser's own message would quote the value, which may be a secret.
            let config = serde_path_to_error::deserialize::<_, Option<Kubeconfig>>(document)
                .map_err(|error| anyhow!("{} is not a valid kubeconfig: look at {}", path.display(), error.path()))?;
            Ok((path, config.unwrap_or_default()))
        };
        paths.into_iter().map(read).collect::<anyhow::Result<_>>().map(Self)
    }

    fn context_names(&self) -> Vec<String> {
        let names = self.0.iter().flat_map(|(_, config)| &config.contexts).map(|context| context.name.clone());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The entry with this name, and its file.
    fn find<T: Clone + Default>(
        &self,
        what: &str,
        name: &str,
        entries: impl Fn(&Kubeconfig) -> Vec<(&String, &Option<T>)>,
    ) -> anyhow::Result<(&Path, T)> {
        let all = || self.0.iter().flat_map(|(path, config)| entries(config).into_iter().map(move |each| (path, each)));
        let (path, (_, entry)) = all().find(|(_, (own, _))| *own == name).ok_or_else(|| {
            let hint = suggest::hint(name, all().map(|(_, (own, _))| own.as_str()));
            anyhow!("the kubeconfig has no {what} {name:?}{hint}")
        })?;
        Ok((path, entry.clone().unwrap_or_default()))
    }

    fn context(&self, name: &str) -> anyhow::Result<kube::config::Context> {
        Ok(self.find("context", name, |all| all.contexts.iter().map(|each| (&each.name, &each.context)).collect())?.1)
    }

    fn cluster(&self, name: &str) -> anyhow::Result<Cluster> {
        let (file, mut cluster) =
            self.find("cluster", name, |all| all.clusters.iter().map(|each| (&each.name, &each.cluster)).collect())?;
        beside(file, cluster.certificate_authority.iter_mut());
        Ok(cluster)
    }

    fn user(&self, name: &str) -> anyhow::Result<(PathBuf, AuthInfo)> {
        let (file, mut user) =
            self.find("user", name, |all| all.auth_infos.iter().map(|each| (&each.name, &each.auth_info)).collect())?;
        beside(file, [&mut user.client_certificate, &mut user.client_key, &mut user.token_file].into_iter().flatten());
        let command = user.exec.iter_mut().flat_map(|exec| &mut exec.command);
        beside(file, command.filter(|command| command.contains(std::path::is_separator)));
        Ok((file.to_owned(), user))
    }
}

/// Relative paths in a kubeconfig start from its folder.
fn beside<'a>(file: &Path, paths: impl Iterator<Item = &'a mut String>) {
    paths.for_each(|path| *path = text(&file.with_file_name("").join(&path)));
}

pub(super) fn read_document(path: &Path) -> anyhow::Result<Value> {
    let documents = gatehouse_manifest::read_documents(path).context("could not read the kubeconfig")?;
    Ok(documents.into_iter().next().map(|document| document.value).unwrap_or_default())
}

/// To kubectl, an empty string is a field that is not set.
fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            // kube's types require these, even when they are empty.
            fields.retain(|key, field| !(field.is_null() || field == "") || key == "name" || key == "extension");
            fields.values_mut().for_each(drop_unset);
            if let Some(Value::Object(context)) = fields.get_mut("context") {
                context.entry("cluster").or_insert("".into());
            }
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
