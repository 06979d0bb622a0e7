//! Exec credential plugins.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Home, real_cluster};

const API_VERSION: &str = "client.authentication.k8s.io/v1";

/// A plugin beside the kubeconfig that logs what it is given, then prints `status`.
fn install(home: &Home, status: Value, interactive_mode: &str) {
    home.write("answer", &json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}).to_string());
    let script = home.write("login", "#!/bin/sh\necho \"$KUBERNETES_EXEC_INFO\" >> \"$LOG\"\ncat \"$1\"\n");
    std::fs::set_permissions(script, std::fs::Permissions::from_mode(0o755)).unwrap();
    let exec = json!({
        "apiVersion": API_VERSION, "command": "./login", "args": [home.path("answer")],
        "env": [{"name": "LOG", "value": home.path("log")}],
        "interactiveMode": interactive_mode, "provideClusterInfo": true,
    });
    home.configure(real_cluster(), json!({"exec": exec}));
}

fn runs(home: &Home) -> Vec<Value> {
    serde_json::Deserializer::from_str(&home.read("log")).into_iter().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_plugin_runs_once_and_is_told_what_kubectl_tells_it() {
    let home = Home::new();
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(50);
    install(&home, json!({"token": "admin", "expirationTimestamp": soon.to_string()}), "IfAvailable");
    home.kubectl(&[]).exits(0);
    home.whocan(&["get", "pods"]).exits(0);
    let [theirs, ours] = &runs(&home)[..] else { panic!("{:?}", runs(&home)) };
    assert_eq!(ours["spec"]["interactive"], false);
    for field in [
        "/apiVersion",
        "/kind",
        "/spec/interactive",
        "/spec/cluster/server",
        "/spec/cluster/certificate-authority-data",
    ] {
        assert_eq!(ours.pointer(field), theirs.pointer(field), "{field}");
    }
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_plugin_may_give_a_certificate() {
    let home = Home::new();
    home.client_certificate("dora", 2200);
    let status = json!({"clientCertificateData": home.read("client.crt"), "clientKeyData": home.read("client.key")});
    install(&home, status, "Never");
    home.both_are("dora", &[]);
    assert_eq!(runs(&home).len(), 2);
    home.both_are("bob", &["--token", "bob"]);
    assert_eq!(runs(&home).len(), 2, "a token given by flag spares the plugin");
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_plugin_that_cannot_work_is_named() {
    let home = Home::new();
    install(&home, json!({"token": "admin"}), "Always");
    home.both_fail("not a terminal", &[]);
    install(&home, json!({"tokken": "canary"}), "Never");
    home.both_fail("did not print an ExecCredential", &[]);
    assert!(!home.ours(&[]).stderr.contains("canary"));
    std::fs::remove_file(home.path("answer")).unwrap();
    home.both_fail("login failed (exit status: 1)", &[]);
    let exec = json!({"apiVersion": API_VERSION, "command": "no-such-login", "interactiveMode": "Never", "installHint": "Ask IT."});
    home.configure(real_cluster(), json!({"exec": exec}));
    home.both_fail("no-such-login is not installed. Ask IT.", &[]);
}
