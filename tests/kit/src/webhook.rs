//! An HTTPS admission webhook on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// What the webhook does with a request.
#[derive(Clone, Debug)]
pub enum Behaviour {
    Allow,
    Deny(&'static str),
    Warn(&'static str),
    /// Applies a JSON patch.
    Patch(Value),
    Hang,
    /// Nothing listens.
    Down,
}

/// Serves until the test process ends.
pub struct Webhook {
    port: u16,
    certificate: String,
}

impl Webhook {
    pub fn start(behaviour: Behaviour) -> Self {
        let key = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let config = ServerConfig::builder_with_provider(crate::crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![key.cert.der().clone()],
                PrivateKeyDer::Pkcs8(key.signing_key.serialize_der().into()),
            );
        let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            // Closing each connection keeps the port ours, which a dropped listener would not.
            for stream in listener.incoming().flatten().filter(|_| !matches!(behaviour, Behaviour::Down)) {
                let (config, behaviour) = (config.clone(), behaviour.clone());
                std::thread::spawn(move || serve(&config, &stream, &behaviour));
            }
        });
        Self { port, certificate: key.cert.pem() }
    }

    /// A configuration that sends this webhook every write of `resource` in one namespace.
    pub fn configuration(
        &self,
        kind: &str,
        name: &str,
        namespace: &str,
        resource: &str,
        failure_policy: &str,
    ) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name},
            "webhooks": [{
                "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 3,
                "failurePolicy": failure_policy,
                "clientConfig": {
                    "url": format!("https://127.0.0.1:{}/", self.port),
                    "caBundle": BASE64_STANDARD.encode(&self.certificate),
                },
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [{
                    "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource],
                    "operations": ["CREATE", "UPDATE", "DELETE"],
                }],
            }],
        })
    }
}

/// Answers the requests of one connection, and ends with `None` when it closes.
fn serve(config: &Arc<ServerConfig>, stream: &TcpStream, behaviour: &Behaviour) -> Option<()> {
    let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(config.clone()).ok()?, stream));
    loop {
        let headers = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length =
            headers.filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()).last()?;
        let mut body = vec![0; length];
        stream.read_exact(&mut body).ok()?;
        let review: Value = serde_json::from_slice(&body).ok()?;
        let mut response = json!({"uid": review["request"]["uid"], "allowed": true});
        match behaviour {
            Behaviour::Allow | Behaviour::Down => {}
            Behaviour::Deny(message) => {
                (response["allowed"], response["status"]) = (json!(false), json!({"message": message}))
            }
            Behaviour::Warn(message) => response["warnings"] = json!([message]),
            Behaviour::Patch(patch) => {
                response["patchType"] = json!("JSONPatch");
                response["patch"] = json!(BASE64_STANDARD.encode(patch.to_string()));
            }
            Behaviour::Hang => std::thread::sleep(Duration::from_secs(20)),
        }
        let body =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string();
        let head =
            format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all((head + &body).as_bytes()).ok()?;
    }
}
