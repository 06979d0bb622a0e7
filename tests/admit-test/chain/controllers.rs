//! The Pods that the simulation derives, beside those that the real controllers create.

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, eventually};
use regex::Regex;
use serde_json::{Value, json};

use super::oracle::{assert_none, comparable, difference, documents, install, simulate};

/// Hashes and random suffixes aside.
fn without_hashes(pod: &Value) -> Value {
    let mut pod = comparable(pod);
    pod["metadata"]["name"] = Value::Null;
    let hash = Regex::new(r"\b[bcdfghjklmnpqrstvwxz2456789]{6,10}\b").unwrap();
    serde_json::from_str(&hash.replace_all(&pod.to_string(), "hash")).unwrap()
}

#[test]
#[ignore = "needs a control plane"]
fn derived_pods_are_those_that_the_controllers_create() {
    // A Node would give other tests' DaemonSets Pods.
    let plane = &ControlPlane::start(&[]);
    install(plane, &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}));
    let mut workloads = documents(include_str!("workloads.yaml"));
    for workload in &mut workloads {
        workload["metadata"]["namespace"] = "default".into();
        install(plane, workload);
    }
    let state = [json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})];
    let answers = simulate(&state, &workloads, &[]);
    let differences = answers.iter().filter_map(|answer| {
        let name = answer["object"]["name"].text();
        let list = || {
            plane.request("GET", &format!("/api/v1/namespaces/default/pods?labelSelector=app%3D{name}"), &Value::Null).1
        };
        eventually(name, || !list()["items"].items().is_empty());
        let mut real = list()["items"][0].take();
        (real["apiVersion"], real["kind"]) = ("v1".into(), "Pod".into());
        let log = std::fs::read_to_string(plane.file("audit.log")).unwrap();
        let by = format!("\"username\":{}", answer["pods"]["user"]);
        assert!(log.lines().any(|line| line.contains(&by) && line.contains("/default/pods\"")), "{by} made no Pod");
        difference(name, &without_hashes(&answer["pods"]["result"]), &without_hashes(&real))
    });
    assert_none(&Vec::from_iter(differences));
}
