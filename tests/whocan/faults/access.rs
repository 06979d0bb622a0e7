//! A server that refuses us, is partly broken, or is not there.

use std::process::{Command, Stdio};

use gatehouse_testkit::proxy::{Answer, Server};
use gatehouse_testkit::{eventually, plugin, run};
use serde_json::json;

use super::{BINDINGS, bindings_found, fails, has_gap, is_bindings, is_complete, plane, proxy, real, who_can};

#[test]
fn a_server_that_cannot_be_used_is_exit_2() {
    fails(who_can(&Server::http(|_| Answer::status(401, "Unauthorized")), &[]), "401");
    fails(who_can(&Server::http(|_| Answer::status(500, "etcd is down")), &[]), "etcd is down");
    fails(who_can(&Server::http(|_| Answer::json(200, json!({"hello": 1}))), &[]), "not the index of a Kubernetes API");
    fails(who_can(&Server::http(|_| Answer::hang()), &["--request-timeout", "300ms"]), "did not answer within 300ms");
}

#[test]
fn ctrl_c_ends_the_run_with_no_answer() {
    let server = Server::http(|_| Answer::hang());
    let mut command = plugin("whocan");
    command.args(["get", "pods", "--request-timeout", "0", "--server", &server.url]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the first request", || !server.requests().is_empty());
    run(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).exits(0);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_credential_that_ends_midway_is_exit_2() {
    fails(who_can(&proxy(|request| is_bindings(request).then(|| Answer::status(401, "Unauthorized"))), &[]), "401");
}

#[test]
#[ignore = "needs a control plane"]
fn a_forbidden_kind_is_a_gap() {
    let forbidden = |request: &_| is_bindings(request).then(|| Answer::status(403, "rolebindings is forbidden"));
    let result = has_gap(who_can(&proxy(forbidden), &[]), "RoleBinding", "forbidden");
    assert!(result.stdout.contains("system:masters"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_forbidden_cluster_wide_list_is_read_by_namespace() {
    let by_namespace = proxy(|request| {
        (is_bindings(request) && !request.path().contains("/namespaces/")).then(|| Answer::status(403, "forbidden"))
    });
    is_complete(who_can(&by_namespace, &["-A"]));

    let words = ["get", "configmaps", "-A", "-n", "faults", "--as", "faults-0", "-o", "json"];
    let result = has_gap(plane().run("whocan", &words, ""), "ClusterRoleBinding", "read only in faults");
    assert_eq!(bindings_found(&result), BINDINGS);
}

#[test]
#[ignore = "needs a control plane"]
fn a_broken_api_group_matters_only_to_those_who_need_it() {
    let broken = |name: &'static str| {
        proxy(move |request| match request.path() {
            "/apis" => Some(real(request).edited(|index| {
                let groups = index["items"].as_array_mut().unwrap();
                groups.retain(|group| group["metadata"]["name"] != name);
                groups.push(json!({"metadata": {"name": name}, "versions": [{"version": "v1", "freshness": "Stale"}]}));
            })),
            path => path.contains(name).then(|| Answer::status(503, "service unavailable")),
        })
    };
    is_complete(who_can(&broken("metrics.k8s.io"), &[]));
    has_gap(who_can(&broken("rbac.authorization.k8s.io"), &[]), "RoleBinding", "not answering");
}

#[test]
#[ignore = "needs a control plane"]
fn a_gateway_without_aggregated_discovery_works() {
    let gateway = proxy(|request| {
        let mut plain = request.clone();
        plain.headers.retain(|(name, _)| name != "accept");
        Some(if request.path() == "/apis/batch/v1" { Answer::status(503, "unavailable") } else { real(&plain) })
    });
    is_complete(who_can(&gateway, &[]));
    run(plugin("whocan").args(["update", "deploy", "--subresource", "scale", "--server", &gateway.url])).exits(0);
}
