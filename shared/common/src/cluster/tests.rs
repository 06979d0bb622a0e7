//! The client against a real server.

use std::sync::Arc;

use gatehouse_model::{Access, ApiResource, UserInfo};
use gatehouse_testkit::ControlPlane;
use gatehouse_testkit::proxy::Tunnel;
use serde_json::{Value, json};

use super::*;

fn args() -> ConnectionArgs {
    ConnectionArgs { kubeconfig: Some(ControlPlane::shared().file("kubeconfig")), ..ConnectionArgs::default() }
}

fn config_map(name: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": value}})
}

#[test]
#[ignore = "needs a control plane"]
fn every_kind_of_dry_run_is_judged_and_none_is_stored() {
    let (plane, client) = (ControlPlane::shared(), Client::connect(&args()).unwrap());
    plane.namespace("dry-run");
    plane.request("POST", "/api/v1/namespaces/dry-run/configmaps", &config_map("old", "before"));
    let resource = Arc::new(ApiResource::guess("v1", "ConfigMap", true));
    let request = |change| DryRun {
        resource: resource.clone(),
        namespace: "dry-run".into(),
        name: "old".into(),
        change,
        user: None,
    };
    let changed = config_map("old", "after");
    let replies = client.dry_run_all(&[
        request(Change::Create(config_map("new", "after"))),
        request(Change::Apply(changed.clone())),
        request(Change::Update(changed.clone())),
        request(Change::MergePatch(changed.clone())),
        request(Change::StrategicMergePatch(changed.clone())),
        request(Change::Delete),
        request(Change::Create(json!({"metadata": {"name": "typo"}, "dta": {}}))),
        DryRun { user: Some(UserInfo::impersonated("bob", &[])), ..request(Change::Delete) },
    ]);
    let replies: Vec<Reply> = replies.into_iter().map(Result::unwrap).collect();
    assert_eq!(replies.iter().map(|reply| reply.code).collect::<Vec<_>>(), [201, 200, 200, 200, 200, 200, 400, 403]);
    assert!(replies[..5].iter().all(|reply| reply.body["data"]["key"] == "after"));
    assert!(replies[6].message().contains(r#"unknown field "dta""#));
    assert!(client.dry_run(&DryRun { name: String::new(), ..request(Change::Delete) }).is_err());

    let endpoints = Arc::new(ApiResource { plural: "endpoints".into(), ..ApiResource::guess("v1", "Endpoints", true) });
    let deprecated = DryRun { resource: endpoints, ..request(Change::Create(json!({"metadata": {"name": "a"}}))) };
    assert!(client.dry_run(&deprecated).unwrap().warnings[0].contains("deprecated"));

    assert_eq!(client.get(&resource, "dry-run", "old").unwrap().unwrap().json()["data"]["key"], "before");
    assert!(client.get(&resource, "dry-run", "new").unwrap().is_none());
    plane.assert_read_only();
}

#[test]
#[ignore = "needs a control plane"]
fn reviews_answer_for_the_user_named() {
    let (admin, bob) = (Client::connect(&args()).unwrap(), UserInfo::impersonated("bob", &[]));
    let (pods, version) = (Access { verb: "get", resource: "pods", ..Access::default() }, "/version");
    assert!(admin.self_access_review(&pods).unwrap().allowed);
    assert!(!admin.access_review(&bob, &pods).unwrap().allowed);
    assert!(admin.access_review(&bob, &Access { path: version, ..pods }).unwrap().allowed);
    assert!(admin.impersonating(&bob).self_rules_review("default").unwrap().to_string().contains(version));
    assert_eq!(admin.token_review("alice", &[]).unwrap().user.groups, ["devs", "system:authenticated"]);
    assert!(!admin.token_review("nobody", &[]).unwrap().authenticated);
}

#[test]
#[ignore = "needs a control plane"]
fn a_compressed_answer_is_read() {
    // Compression is asked for on any route but plain loopback, and the server always compresses its metrics.
    let (tunnel, mut target) = (Tunnel::to(ControlPlane::shared()), Target::resolve(&args()).unwrap());
    target.cluster.proxy_url = Some(tunnel.address.clone());
    let metrics = Client::connect_to(target, &args()).unwrap().get_text("/metrics").unwrap();
    assert!(metrics.contains("apiserver_request_total") && !tunnel.take_uses().is_empty());
}
