//! The flags that choose where cluster state comes from.

use std::path::PathBuf;

use crate::cluster::ConnectionArgs;

/// A plugin that wants `-f` for `--from` adds `#[command(mut_arg("from", |from| from.short('f')))]`.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct StateArgs {
    /// The namespace to look at, and to put objects in when their files name none
    #[arg(long, short = 'n', global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Look at every namespace
    #[arg(long, short = 'A', global = true)]
    pub all_namespaces: bool,
    /// Use files, folders, - or a snapshot in place of a cluster; may be repeated
    #[arg(long, global = true, value_name = "PATH", help_heading = "Cluster state")]
    pub from: Vec<PathBuf>,
    /// Use a default cluster, with only the built-in resources, roles and bindings
    #[arg(long, global = true, help_heading = "Cluster state")]
    pub offline: bool,
    /// Answer as if these objects were applied first; nothing is written; may be repeated
    #[arg(long, global = true, value_name = "PATH", help_heading = "Cluster state")]
    pub with: Vec<PathBuf>,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

impl StateArgs {
    pub fn is_live(&self) -> bool {
        self.from.is_empty() && !self.offline
    }

    /// The namespace that `-n` narrows a cluster-wide command to, or `""`.
    pub fn narrowed(&self) -> &str {
        self.namespace.as_deref().filter(|_| !self.all_namespaces).unwrap_or_default()
    }

    /// The same flags for one live context.
    pub fn for_context(&self, context: &str) -> Self {
        let connection = ConnectionArgs { contexts: vec![context.to_owned()], ..self.connection.clone() };
        Self { from: Vec::new(), offline: false, connection, ..self.clone() }
    }

    /// The same flags for other files. With no path, it is the default cluster.
    pub fn for_files(&self, paths: &[PathBuf]) -> Self {
        Self { from: paths.to_vec(), offline: true, ..self.clone() }
    }

    /// The same flags without `--as`, for reading the cluster with one's own rights while asking about another's.
    pub fn as_self(&self) -> Self {
        Self { connection: self.connection.as_self(), ..self.clone() }
    }
}
