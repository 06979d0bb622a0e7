//! The stage, on policies written here. `tests/admit-test/kyverno` holds it against Kyverno's CLI.

mod actions;
mod fuzz;
mod reading;
mod state;

use std::sync::Arc;

use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{
    ApiResource, Context, Discovery, Mode, Outcome, Provenance, Request, Snapshot, Stage, Trace, UserInfo,
};
use serde_json::{Value, json};

use crate::Kyverno;

fn cluster(provenance: Provenance, yaml: &str) -> Snapshot {
    let served =
        [("v1", "Pod"), ("v1", "ConfigMap"), ("v1", "Secret"), ("apps/v1", "Deployment"), ("batch/v1", "CronJob")];
    let served = served.map(|(version, kind)| ApiResource::guess(version, kind, true));
    let mut state = Snapshot::new(provenance, Discovery::from_iter(served));
    state.discovery_mut().add(ApiResource::guess("v1", "Namespace", false));
    state.extend(gatehouse_manifest::parse("policy.yaml", yaml).unwrap());
    state
}

fn files(yaml: &str) -> Snapshot {
    cluster(Provenance::Files, yaml)
}

/// A ClusterPolicy `p` with one rule `r` on Pods. `spec` and `rule` are entries of flow mappings.
fn policy(spec: &str, rule: &str) -> String {
    let matches = if rule.contains("match:") { "" } else { "match: {any: [{resources: {kinds: [Pod]}}]}, " };
    format!(
        "---\n{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: p}}, spec: {{rules: [{{name: r, {matches}{rule}}}], {spec}}}}}\n"
    )
}

const DENY: &str = "validate: {deny: {}}";

/// A rule that fails with the value of a text with variables.
fn showing(text: &str) -> String {
    let text = Value::from(text);
    format!("validate: {{message: {text}, deny: {{conditions: [{{key: [{text}], operator: NotEquals, value: 0}}]}}}}")
}

fn create(object: Value) -> Request {
    let resource = ApiResource::guess(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap(), true);
    Request::create(resource.into(), object, Arc::new(UserInfo::impersonated("alice", &[])))
}

fn pod() -> Request {
    let spec = json!({"containers": [{"name": "app", "image": "nginx"}]});
    create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec}))
}

fn trace(state: &Snapshot, mut request: Request, mode: Mode) -> Trace {
    let kyverno = Kyverno::compile(state).unwrap_or_else(|errors| panic!("{}", errors[0]));
    let (context, mut trace) = (Context { state, authorizer: &NoAuthorizer, mode, explain: false }, Trace::default());
    kyverno.mutate(&mut request, &context, &mut trace);
    kyverno.validate(&request, &context, &mut trace);
    kyverno.react(&request, &context, &mut trace);
    trace
}

fn admit(yaml: &str, request: Request) -> Trace {
    trace(&files(yaml), request, Mode::Admission)
}

fn outcomes(trace: &Trace) -> Vec<Outcome> {
    trace.steps.iter().map(|step| step.outcome).collect()
}

/// The outcome and message of the only step.
#[track_caller]
fn said(trace: &Trace) -> (Outcome, &str) {
    assert_eq!(trace.steps.len(), 1, "{trace:?}");
    (trace.steps[0].outcome, &trace.steps[0].message)
}
