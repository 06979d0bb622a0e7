//! A real API server on loopback. Tests that use one are `#[ignore]`d, and `tests/run` runs them.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Run, eventually, plugin, project_root, run, run_with_input};

/// Stops when it is dropped or the test process ends. Dropping it also checks that no plugin wrote.
pub struct ControlPlane {
    pub url: String,
    dir: TempDir,
    script: Child,
    agent: ureq::Agent,
}

impl ControlPlane {
    /// One plane with controllers for the whole test binary. Keep to your own namespaces and names on it.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        SHARED.get_or_init(|| Self::start(&[]))
    }

    /// A plane of one's own, for tests that change or judge the whole cluster. `flags` go to `tests/control-plane`.
    pub fn start(flags: &[&str]) -> Self {
        let dir = tempfile::Builder::new().prefix("gatehouse-plane-").tempdir().unwrap();
        let mut command = Command::new(project_root().join("tests/control-plane"));
        command.arg(dir.path()).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = command.spawn().unwrap();
        let mut url = String::new();
        BufReader::new(script.stdout.take().unwrap()).read_line(&mut url).unwrap();
        assert!(!url.is_empty(), "no control plane: run the live tests through tests/run");
        let ca = ureq::tls::Certificate::from_pem(&std::fs::read(dir.path().join("ca.crt")).unwrap()).unwrap();
        let tls = ureq::tls::TlsConfig::builder().root_certs(ureq::tls::RootCerts::new_with_certs(&[ca]));
        let tls = tls.unversioned_rustls_crypto_provider(crate::crypto()).build();
        let agent =
            ureq::Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false).build().into();
        Self { url: url.trim().to_owned(), dir, script, agent }
    }

    /// `kubeconfig` (contexts `admin`, `alice` and `bob`), `ca.crt`, `ca.key` or `audit.log`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn kubectl(&self) -> Command {
        let mut command = Command::new("kubectl");
        command.env("KUBECONFIG", self.file("kubeconfig")).env("KUBECACHEDIR", self.file("cache"));
        command
    }

    /// Runs a plugin against this plane, then checks the audit log.
    #[track_caller]
    pub fn run(&self, name: &str, args: &[&str], input: &str) -> Run {
        let result = run_with_input(plugin(name).env("KUBECONFIG", self.file("kubeconfig")).args(args), input);
        self.assert_read_only();
        result
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        run_with_input(self.kubectl().args(["apply", "--server-side", "--force-conflicts", "-f", "-"]), manifests)
            .exits(0);
    }

    /// Makes a Namespace and waits for its `default` ServiceAccount.
    #[track_caller]
    pub fn namespace(&self, name: &str) {
        run(self.kubectl().args(["create", "namespace", name])).exits(0);
        let path = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
        eventually("the default ServiceAccount", || self.request("GET", &path, &Value::Null).0 == 200);
    }

    /// One request as the administrator, on a kept connection: far quicker than kubectl. Gives the status and body.
    pub fn request(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        self.request_with(method, path, &[], body)
    }

    /// The same with more headers, such as `Impersonate-User`. A PATCH is a merge patch unless they say otherwise.
    pub fn request_with(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> (u16, Value) {
        let content = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let defaults = [("Authorization", "Bearer admin"), ("Content-Type", content)];
        let defaults = defaults.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in defaults.chain(headers) {
            request = request.header(*name, *value);
        }
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut response = self.agent.run(request.body(body).unwrap()).unwrap();
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// The plugins' user agents start with `gatehouse`. Each write of theirs must be a dry-run or a review.
    #[track_caller]
    pub fn assert_read_only(&self) {
        let log = std::fs::read_to_string(self.file("audit.log")).unwrap_or_default();
        // The last line may still be on its way.
        let ours = log.lines().filter(|line| line.contains("\"userAgent\":\"gatehouse"));
        for event in ours.filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let uri = event["requestURI"].as_str().unwrap();
            let review =
                uri.starts_with("/apis/authorization.k8s.io/") || uri.starts_with("/apis/authentication.k8s.io/");
            assert!(review || uri.contains("dryRun=All"), "a plugin wrote to the cluster: {event}");
        }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // Waiting closes the script's standard input, which stops it.
        let _ = self.script.wait();
        if !std::thread::panicking() {
            self.assert_read_only();
        }
    }
}
