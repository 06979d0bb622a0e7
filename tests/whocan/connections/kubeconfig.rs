//! Finding, merging and reading kubeconfig files, and the flags that override them.

use gatehouse_testkit::ControlPlane;
use gatehouse_testkit::proxy::{Answer, Server};
use serde_json::json;

use super::{Home, authority_data, authority_file, kubeconfig, logged_in_as, real_cluster};

#[test]
fn no_kubeconfig_points_to_from_and_offline() {
    let result = Home::new().whocan(&["get", "pods"]).exits(2);
    assert!(result.stderr.contains("--from") && result.stderr.contains("--offline"), "{result:?}");
}

#[test]
fn files_need_no_kubeconfig_even_a_broken_one() {
    let home = Home::new();
    home.write("config", "clusters: [");
    assert!(home.whocan(&["get", "pods", "--offline"]).exits(0).stdout.contains("system:masters"));
}

#[test]
fn a_broken_kubeconfig_is_an_error_even_in_a_pod_and_is_not_quoted() {
    let (mut home, pod_server) = (Home::new(), Server::http(|_| Answer::status(500, "")));
    home.set("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    home.set("KUBERNETES_SERVICE_PORT", pod_server.url.rsplit(':').next().unwrap());
    for text in ["users:\n- name: a\n  user: {token: canary\nclusters: [", "users:\n- name: a\n  user: canary\n"] {
        let path = home.write("config", text);
        let result = home.ours(&[]).exits(2);
        assert!(result.stderr.contains(&path) && !result.stderr.contains("canary"), "{result:?}");
    }
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn several_files_merge() {
    let mut home = Home::new();
    let first = json!({"current-context": "", "contexts": [{"name": "bare", "context": {"namespace": "a"}}],
        "users": [{"name": "test", "user": {"token": "alice"}}]});
    let second = kubeconfig(real_cluster(), json!({"token": "bob"}));
    let (first, second) = (home.write("first", &first.to_string()), home.write("second", &second.to_string()));
    home.set("KUBECONFIG", &[home.path("missing"), home.write("empty", ""), String::new(), first, second].join(":"));
    home.both_are("alice", &[]);
    home.both_fail("missing", &["--kubeconfig", &home.path("missing")]);
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn the_default_file_and_its_relative_paths_are_found() {
    let mut home = Home::new();
    home.set("KUBECONFIG", "");
    std::fs::create_dir(home.path(".kube")).unwrap();
    std::fs::copy(authority_file(), home.path(".kube/ca.crt")).unwrap();
    home.write(".kube/token", "alice");
    let text = format!(
        "\u{feff}current-context: a\r\npreferences: {{}}\r\ncontexts:\r\n- name: a\r\n  context: {{cluster: a, user: a}}\r\n\
         clusters:\r\n- name: a\r\n  cluster:\r\n    server: {}/\r\n    certificate-authority: ca.crt\r\n    \
         insecure-skip-tls-verify: no\r\n    proxy-url: ''\r\nusers:\r\n- name: a\r\n  user: {{tokenFile: token, as: ''}}\r\n",
        ControlPlane::shared().url
    );
    home.write(".kube/config", &text);
    home.both_are("alice", &[]);
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_token_file_is_trimmed_and_outranks_a_token() {
    let home = Home::new();
    let file = home.write("token", "alice\n");
    for user in [json!({"tokenFile": file}), json!({"tokenFile": file, "token": "bob"})] {
        home.configure(real_cluster(), user);
        home.both_are("alice", &[]);
    }
    home.configure(real_cluster(), json!({"tokenFile": home.path("gone"), "token": "bob"}));
    home.both_are("bob", &[]);
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn wrapped_base64_is_read() {
    let (home, data) = (Home::new(), authority_data());
    let lines: Vec<_> = data.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
    let cluster = json!({"server": ControlPlane::shared().url, "certificate-authority-data": lines.join("\n") + "\n"});
    home.configure(cluster, json!({"token": "alice"}));
    home.both_are("alice", &[]);
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn flags_override_the_file() {
    let (plane, mut home) = (ControlPlane::shared(), Home::new());
    let authority = authority_file().display().to_string();
    home.both_are("bob", &["--server", &plane.url, "--certificate-authority", &authority, "--token", "bob"]);
    home.set("KUBECONFIG", plane.file("kubeconfig").to_str().unwrap());
    home.both_are("alice", &["--context", "alice"]);
    home.both_are("bob", &["--context", "alice", "--user", "bob", "--cluster", "test"]);
    home.both_are("bob", &["--token", "bob", "--request-timeout", "0"]);
    home.both_are("carol", &["--as", "carol", "--as-group", "a", "--as-group", "b", "--as-uid", "7"]);
    home.both_are("system:serviceaccount:shop:web", &["--as", "system:serviceaccount:shop:web"]);
    home.both_fail(r#"no context "alise" (did you mean "alice"?)"#, &["--context", "alise"]);
    home.both_fail("no user", &["--user", "nobody"]);
    home.both_fail("no cluster", &["--cluster", "nowhere"]);
    home.both_fail("need a user", &["--as-group", "a"]);
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn the_file_may_impersonate() {
    let user =
        json!({"token": "admin", "as": "carol", "as-groups": ["a"], "as-user-extra": {"example.com/team": ["x"]}});
    Home::with_user(user).both_are("carol", &[]);
}

#[test]
#[ignore = "needs kubectl"]
fn plain_http_gets_no_credential_and_a_path_prefix_is_kept() {
    let home = Home::new();
    let server = Server::http(|_| logged_in_as("gateway").header("Warning", r#"299 - "this gateway closes in May""#));
    home.configure(json!({"server": format!("{}/k8s/clusters/c-1", server.url)}), json!({"token": "canary"}));
    home.both_are("gateway", &[]);
    for request in server.requests() {
        assert!(request.path().starts_with("/k8s/clusters/c-1/"), "{request:?}");
        assert_eq!(request.header("authorization"), "");
    }
    assert!(server.requests().last().unwrap().header("user-agent").starts_with("gatehouse/"));
    for result in [home.kubectl(&[]), home.ours(&[])] {
        assert_eq!(result.stderr.matches("this gateway closes in May").count(), 1, "{result:?}");
    }
}
