//! Against a real API server.

mod enforcement;
mod probes;
mod whole_cluster;

use gatehouse_testkit::{ControlPlane, Run, eventually};
use serde_json::{Value, json};

use crate::kit::stream;

fn live(plane: &ControlPlane, words: &str) -> Run {
    plane.run("policy-audit", &words.split_whitespace().collect::<Vec<_>>(), "")
}

fn define(plane: &ControlPlane, api_version: &str, kind: &str, plural: &str, scope: &str, fields: &Value) {
    let (group, version) = api_version.split_once('/').unwrap();
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": fields});
    plane.apply(&stream(&[json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]},
    })]));
    eventually("the CRD to be discovered", || {
        let accept = [("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList")];
        plane.request_with("GET", "/apis", &accept, &Value::Null).1.to_string().contains(&format!("\"{plural}\""))
    });
}
