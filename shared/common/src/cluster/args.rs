//! kubectl's connection flags.

use std::path::PathBuf;
use std::time::Duration;

use gatehouse_model::UserInfo;
use secrecy::SecretString;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ConnectionArgs {
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long = "context", global = true, value_name = "NAME", help_heading = "Connection")]
    pub contexts: Vec<String>,
    /// The kubeconfig cluster to use
    #[arg(long = "cluster", global = true, value_name = "NAME", help_heading = "Connection")]
    pub kubeconfig_cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long = "user", global = true, value_name = "NAME", help_heading = "Connection")]
    pub kubeconfig_user: Option<String>,
    /// The address of the API server
    #[arg(long, short = 's', global = true, value_name = "URL", help_heading = "Connection")]
    pub server: Option<String>,
    /// A bearer token for the API server
    #[arg(long, global = true, help_heading = "Connection")]
    pub token: Option<SecretString>,
    /// The certificate authority that signed the server's certificate
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    pub certificate_authority: Option<PathBuf>,
    /// A client certificate
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    pub client_certificate: Option<PathBuf>,
    /// The client certificate's key
    #[arg(long, global = true, value_name = "FILE", help_heading = "Connection")]
    pub client_key: Option<PathBuf>,
    /// The name to expect in the server's certificate
    #[arg(long, global = true, value_name = "NAME", help_heading = "Connection")]
    pub tls_server_name: Option<String>,
    /// Do not check the server's certificate, which makes the connection insecure
    #[arg(long, global = true, value_name = "BOOL", help_heading = "Connection")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    pub insecure_skip_tls_verify: Option<bool>,
    /// The user or ServiceAccount (system:serviceaccount:NS:NAME) to act as
    #[arg(long = "as", global = true, value_name = "USER", help_heading = "Connection")]
    pub as_user: Option<String>,
    /// A group to act as; may be repeated
    #[arg(long = "as-group", global = true, value_name = "GROUP", help_heading = "Connection")]
    pub as_groups: Vec<String>,
    /// The UID to act as
    #[arg(long, global = true, value_name = "UID", help_heading = "Connection")]
    pub as_uid: Option<String>,
    /// How long to wait for one request, such as 5s or 2m; 0 waits for ever [default: 1m]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration, help_heading = "Connection")]
    pub request_timeout: Option<Duration>,
}

impl ConnectionArgs {
    /// The identity that `--as` and `--as-group` name, with the groups that the server would add.
    pub fn impersonated(&self) -> Option<UserInfo> {
        let user = UserInfo::impersonated(self.as_user.as_deref()?, &self.as_groups);
        Some(UserInfo { uid: self.as_uid.clone().unwrap_or_default(), ..user })
    }

    /// The same flags without `--as`, `--as-group` and `--as-uid`.
    pub fn as_self(&self) -> Self {
        Self { as_user: None, as_groups: Vec::new(), as_uid: None, ..self.clone() }
    }

    /// Every context in the kubeconfig, by name.
    pub fn all_contexts(&self) -> anyhow::Result<Vec<String>> {
        super::kubeconfig::context_names(self)
    }
}

/// Whole seconds, or a duration with units, as kubectl takes.
fn duration(text: &str) -> Result<Duration, String> {
    let with_units = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let parsed = text.parse().ok().map(|seconds: u32| Duration::from_secs(seconds.into())).or_else(with_units);
    parsed.ok_or_else(|| "expected whole seconds or a duration such as 500ms, 30s or 2m".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations_as_kubectl_does() {
        for (text, millis) in [("0", 0), ("5", 5000), ("500ms", 500), ("1m30s", 90_000), ("1.5s", 1500)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        assert!(duration("-1s").is_err() && duration("soon").is_err());
    }
}
