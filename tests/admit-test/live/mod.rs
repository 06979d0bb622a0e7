//! `admit-test -f` against a real API server.

mod misleads;
mod requests;
mod unseen;
mod webhooks;

use gatehouse_testkit::{ControlPlane, Run};
use serde_json::{Value, json};

/// Runs `admit-test -f - -o json` in a namespace.
fn admit(namespace: &str, objects: &str, flags: &[&str]) -> Run {
    ControlPlane::shared().run("admit-test", &[&["-n", namespace, "-f", "-", "-o", "json"], flags].concat(), objects)
}

/// The step that the server returns first.
fn first(judged: &Value) -> &Value {
    judged["steps"].as_array().unwrap().iter().find(|step| step["first"] == true).unwrap_or(&Value::Null)
}

fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"]) = (json!(api_version), json!(kind));
    body["metadata"]["name"] = json!(name);
    body
}

fn pod(name: &str) -> Value {
    object("v1", "Pod", name, json!({"spec": {"containers": [{"name": "web", "image": "web:1"}]}}))
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object:#}\n")).collect()
}

fn apply(namespace: &str, objects: &[Value]) {
    let mut kubectl = ControlPlane::shared().kubectl();
    gatehouse_testkit::run_with_input(kubectl.args(["apply", "-n", namespace, "-f", "-"]), stream(objects)).exits(0);
}
