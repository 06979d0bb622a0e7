//! A kubeconfig that works with kubectl works with us. Each case runs beside real kubectl.

mod exec;
mod kubeconfig;
mod oidc;
mod proxies;
mod tls;

use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use gatehouse_testkit::proxy::{Answer, Request, Server};
use gatehouse_testkit::{ControlPlane, Run, plugin, run};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A home folder with a kubeconfig, and the environment and flags that both programs get.
pub struct Home {
    dir: TempDir,
    env: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new() -> Self {
        let mut home = Self { dir: tempfile::tempdir().unwrap(), env: Vec::new() };
        home.set("KUBECONFIG", &home.path("config"));
        home
    }

    /// With one context for the shared control plane.
    pub fn with_user(user: Value) -> Self {
        let home = Self::new();
        home.configure(real_cluster(), user);
        home
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn set(&mut self, variable: &'static str, value: &str) {
        self.env.push((variable, value.to_owned()));
    }

    pub fn configure(&self, cluster: Value, user: Value) {
        self.write("config", &kubeconfig(cluster, user).to_string());
    }

    fn run(&self, command: &mut Command) -> Run {
        for variable in ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
            command.env_remove(variable).env_remove(variable.to_lowercase());
        }
        command.env_remove("KUBERNETES_SERVICE_HOST").env("HOME", self.dir.path());
        run(command.envs(self.env.iter().cloned()))
    }

    pub fn whocan(&self, args: &[&str]) -> Run {
        self.run(plugin("whocan").args(args))
    }

    pub fn ours(&self, flags: &[&str]) -> Run {
        self.whocan(&[&["whoami", "-o", "json"], flags].concat())
    }

    pub fn kubectl(&self, flags: &[&str]) -> Run {
        self.run(Command::new("kubectl").args(["auth", "whoami", "-o", "json"]).args(flags))
    }

    /// Both log in as `name`, in the same groups.
    #[track_caller]
    pub fn both_are(&self, name: &str, flags: &[&str]) {
        let (theirs, ours) = (self.kubectl(flags).exits(0).json(), self.ours(flags).exits(0).json());
        assert_eq!(ours["user"]["username"], name);
        assert_eq!(ours["user"], theirs["status"]["userInfo"]);
    }

    /// Neither gets through, and we name the cause.
    #[track_caller]
    pub fn both_fail(&self, cause: &str, flags: &[&str]) {
        self.kubectl(flags).exits(1);
        let ours = self.ours(flags).exits(2);
        assert!(ours.stderr.contains(cause), "{ours:?}");
    }

    pub fn openssl(&self, words: &str) {
        run(Command::new("openssl").current_dir(self.dir.path()).args(words.split(' '))).exits(0);
    }

    /// Writes `NAME.crt` and `NAME.key`, signed by themselves.
    pub fn self_signed(&self, name: &str, extensions: &str) {
        self.openssl(&format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout {name}.key -out {name}.crt \
             -subj /CN={name} -days 2 {extensions}"
        ));
    }

    /// An HTTPS mock with the certificate `NAME.crt`.
    pub fn serve(&self, name: &str, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Server {
        Server::https(&self.read(&format!("{name}.crt")), &self.read(&format!("{name}.key")), answer)
    }

    /// A user entry whose certificate the control plane trusts until the year `not_after`.
    pub fn client_certificate(&self, name: &str, not_after: i32) -> Value {
        let authority = |file| std::fs::read_to_string(ControlPlane::shared().file(file)).unwrap();
        let signer = rcgen::KeyPair::from_pem(&pkcs8(self, &authority("ca.key"))).unwrap();
        let mut issuer = rcgen::CertificateParams::default();
        issuer.distinguished_name.push(rcgen::DnType::CommonName, "test-ca");
        let (key, mut params) = (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::default());
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        params.distinguished_name.push(rcgen::DnType::OrganizationName, "ops");
        params.not_after = rcgen::date_time_ymd(not_after, 1, 1);
        let certificate = params.signed_by(&key, &rcgen::Issuer::new(issuer, signer)).unwrap();
        json!({
            "client-certificate": self.write("client.crt", &certificate.pem()),
            "client-key": self.write("client.key", &key.serialize_pem()),
        })
    }
}

fn pkcs8(home: &Home, key: &str) -> String {
    home.write("any.key", key);
    home.openssl("pkcs8 -topk8 -nocrypt -in any.key -out pkcs8.key");
    home.read("pkcs8.key")
}

pub const LEAF: &str = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false";

pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    })
}

pub fn real_cluster() -> Value {
    json!({"server": ControlPlane::shared().url, "certificate-authority": authority_file()})
}

fn authority_file() -> PathBuf {
    ControlPlane::shared().file("ca.crt")
}

fn authority_data() -> String {
    BASE64_STANDARD.encode(std::fs::read(authority_file()).unwrap())
}

/// A JSON Web Token with a signature that nobody would accept.
pub fn unsigned_token(claims: &Value) -> String {
    [r#"{"alg":"RS256"}"#, &claims.to_string(), "signature-canary"]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".")
}

/// A mock server's answer to `whoami`.
fn logged_in_as(name: &str) -> Answer {
    let status = json!({"userInfo": {"username": name, "groups": ["mock"]}});
    Answer::json(201, json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": status}))
}
