//! What readiness and the probes say is what the server then does.

use gatehouse_model::Json;
use gatehouse_testkit::webhook::{Behaviour, Webhook};
use gatehouse_testkit::{ControlPlane, eventually};
use serde_json::{Value, json};

use super::live;
use crate::kit::{NO_LATEST, admission_policy, column, pod, pod_spec, stream, workload};

/// Makes Deployments of no replicas, the nth of which has `specs[n]` and is in `namespaces[n / 2]`.
fn deploy(plane: &ControlPlane, namespaces: &[&str], specs: &[Value]) {
    namespaces.iter().for_each(|namespace| plane.namespace(namespace));
    let deployments = specs.iter().enumerate().map(|(n, spec)| {
        let mut deployment = workload("Deployment", namespaces[n / 2], &format!("app-{n}"), spec.clone());
        deployment["spec"]["replicas"] = 0.into();
        deployment
    });
    plane.apply(&stream(&deployments.collect::<Vec<_>>()));
}

/// Scales a Deployment up, and says whether its controller could make a Pod.
fn gets_a_pod(plane: &ControlPlane, namespace: &str, name: &str) -> bool {
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
    assert_eq!(plane.request("PATCH", &path, &json!({"spec": {"replicas": 1}})).0, 200);
    let mut outcome = None;
    eventually("a Pod or a refusal", || {
        let status = plane.request("GET", &path, &Value::Null).1["status"].take();
        let refused = status["conditions"].items().iter().any(|condition| condition["type"] == "ReplicaFailure");
        outcome = (refused || status["replicas"] == 1).then_some(!refused);
        outcome.is_some()
    });
    outcome.unwrap()
}

fn wait_until_refused(plane: &ControlPlane, namespace: &str) {
    let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    eventually("the policy to take effect", || {
        plane.request("POST", &path, &pod(namespace, "try", "a:latest")).0 != 201
    });
}

#[test]
#[ignore = "needs a control plane"]
fn an_admission_policy_refuses_what_was_called_blocked_and_nothing_that_was_called_ready() {
    let (plane, namespaces) = (ControlPlane::shared(), ["vap-ready", "vap-blocked"]);
    deploy(plane, &namespaces, &["a:1", "a:2", "a:3", "a:latest"].map(pod_spec));
    plane.apply(&stream(&admission_policy("staged", NO_LATEST, "Audit", &namespaces)));
    let document = live(plane, "readiness staged -o json").exits(1).json();
    let cells = column(
        &document["policies"][0]["namespaces"],
        &["/namespace", "/state", "/violations/0/object/name", "/violations/1"],
    );
    assert_eq!(cells, ["vap-blocked blocked app-3", "vap-ready ready"]);

    plane.apply(&live(plane, "readiness staged --emit enforce").exits(0).stdout);
    wait_until_refused(plane, "vap-ready");
    assert!(gets_a_pod(plane, "vap-ready", "app-0") && gets_a_pod(plane, "vap-ready", "app-1"));
    let elsewhere =
        plane.request("POST", "/api/v1/namespaces/vap-blocked/pods?dryRun=All", &pod("vap-blocked", "try", "a:latest"));
    assert_eq!(elsewhere.0, 201);

    plane.apply(&stream(&admission_policy("staged", NO_LATEST, "Deny", &namespaces)));
    wait_until_refused(plane, "vap-blocked");
    assert!(gets_a_pod(plane, "vap-blocked", "app-2") && !gets_a_pod(plane, "vap-blocked", "app-3"));
}

#[test]
#[ignore = "needs a control plane"]
fn pod_security_does_the_same() {
    let (plane, mut hardened) = (ControlPlane::shared(), pod_spec("a:1"));
    hardened["containers"][0]["securityContext"] = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    deploy(plane, &["pss-ready", "pss-blocked"], &[hardened.clone(), hardened.clone(), hardened, pod_spec("a:1")]);
    let ask = |namespace: &str, more: &str| {
        live(plane, &format!("readiness --pod-security restricted -n {namespace} {more}"))
    };
    ask("pss-ready", "").exits(0);
    let blocked = ask("pss-blocked", "-o json").exits(1).json();
    assert_eq!(column(&blocked["policies"][0]["namespaces"][0]["violations"], &["/object/name"]), ["app-3"]);
    assert_eq!(ask("pss-blocked", "--emit enforce").stdout, "");

    let change = ask("pss-ready", "--emit enforce").exits(0).stdout;
    plane.apply(&change);
    wait_until_refused(plane, "pss-ready");
    assert!(gets_a_pod(plane, "pss-ready", "app-0") && gets_a_pod(plane, "pss-ready", "app-1"));
    plane.apply(&change.replace("pss-ready", "pss-blocked"));
    wait_until_refused(plane, "pss-blocked");
    assert!(gets_a_pod(plane, "pss-blocked", "app-2") && !gets_a_pod(plane, "pss-blocked", "app-3"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_probe_proves_a_policy_only_with_an_object_that_violates_it() {
    let plane = ControlPlane::shared();
    plane.namespace("probed");
    plane.apply(&stream(&admission_policy("real", "!has(object.spec.hostPID)", "Deny", &["probed"])));
    plane.apply(&stream(&admission_policy("exotic", "object.metadata.name != 'rare'", "Deny", &["probed"])));
    let folder = tempfile::tempdir().unwrap();
    let rare = folder.path().join("rare.yaml");
    std::fs::write(&rare, stream(&[pod("probed", "rare", "a:1")])).unwrap();
    let probe = |more: &str| live(plane, &format!("doctor --probe --check probe-* -n probed -o json {more}"));
    let probes = |more: &str| column(&probe(more).json()["probes"], &["/policy", "/result"]);
    // A policy that the server has never heard of would be reported as not enforced.
    probe(&format!("--with {}", rare.display())).exits(2);
    let with_rare = format!("--probe-with {}", rare.display());
    eventually("both policies to be proven", || {
        let results = probes(&with_rare);
        ["real proven", "exotic proven"].iter().all(|wanted| results.contains(&wanted.to_string()))
    });
    let results = probes("");
    assert!(results.contains(&"exotic unproven".into()), "{results:?}");
}

#[test]
#[ignore = "needs a control plane"]
fn the_servers_metrics_show_a_webhook_that_fails_open_or_hangs() {
    let plane = ControlPlane::shared();
    plane.namespace("metered");
    for (name, behaviour) in [("hung.example.com", Behaviour::Hang), ("well.example.com", Behaviour::Allow)] {
        let mut configuration = Webhook::start(behaviour).configuration(
            "ValidatingWebhookConfiguration",
            name,
            "metered",
            "pods",
            "Ignore",
        );
        configuration["webhooks"][0]["timeoutSeconds"] = if name.starts_with("hung") { 2 } else { 10 }.into();
        plane.apply(&stream(&[configuration]));
    }
    let findings = || {
        column(
            &live(plane, "doctor --check webhook-slow,webhook-failed-open -o json").json()["findings"],
            &["/id", "/object/name"],
        )
    };
    eventually("the hung webhook to be noticed", || {
        plane.request("POST", "/api/v1/namespaces/metered/pods?dryRun=All", &pod("metered", "try", "a:1"));
        findings().contains(&"webhook-slow hung.example.com".into())
    });
    let failed: Vec<_> = findings().into_iter().filter(|finding| finding.starts_with("webhook-failed-open")).collect();
    assert_eq!(failed, ["webhook-failed-open hung.example.com"]);
}
