//! `admit-test run` on suites in our own format.

use std::fs;

use gatehouse_testkit::{ControlPlane, Run, eventually, plugin, project_root, run};
use serde_json::{Value, json};

/// A version 1 suite with every field. It must open in every later release.
const STORED: &str = "tests/admit-test/suites/v1/admit-test.yaml";

fn pod(labels: Value) -> Value {
    let spec = json!({"containers": [{"name": "web", "image": "web:1"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "labels": labels}, "spec": spec})
}

fn suite(state: &str, cases: Value) -> Value {
    json!({"apiVersion": "gatehouse/v1", "kind": "Suite", "state": [project_root().join(state)], "cases": cases})
}

fn run_suite(suite: &Value, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("admit-test.yaml"), format!("{suite:#}")).unwrap();
    run(plugin("admit-test").arg("run").arg(folder.path()).args(flags))
}

fn run_case(object: Value, expect: Value) -> Run {
    run_suite(&suite("examples/shop/cluster", json!([{"name": "case", "object": object, "expect": expect}])), &[])
}

#[test]
fn the_stored_suite_and_the_examples_pass() {
    let report = run(plugin("admit-test").args(["run", STORED, "-ojson"])).exits(0).json();
    assert_eq!(report["summary"], json!({"pass": 5, "fail": 0, "warn": 0, "unknown": 0, "broken": 0}));
    run(plugin("admit-test").args(["run", "examples"])).exits(0);
}

#[test]
fn each_kind_of_expectation_can_fail() {
    let (good, bad) = (pod(json!({"team": "a"})), pod(json!({})));
    let cases = [
        (&bad, json!({"verdict": "admitted"}), "expected admitted, got denied"),
        (&good, json!({"deniedBy": {"policy": "require-team"}}), "expected denied, got admitted"),
        (&bad, json!({"deniedBy": {"policy": "other"}}), "expected a denial by other"),
        (&bad, json!({"deniedBy": {"message": "cost centre"}}), "saying \"cost centre\""),
        (&good, json!({"warnedBy": [{"source": "PodSecurity"}]}), "expected a warning by PodSecurity, got none"),
        (&good, json!({"mutatedTo": {"metadata": {"labels": {"team": "b"}}}}), "metadata.labels.team is \"a\""),
        (&good, json!({"mutatedTo": {"spec": {"containers": [{"name": "proxy"}]}}}), "spec.containers has no item"),
        (&good, json!({"generates": [{"kind": "ConfigMap"}]}), "expected ConfigMap, got none"),
        (&good, json!({"pods": {}}), "the object makes none"),
    ];
    for (object, expect, words) in cases {
        let run = run_case(object.clone(), expect).exits(1);
        assert!(run.stdout.contains(words), "{words}: {run:?}");
    }
}

#[test]
fn a_workload_whose_pods_are_refused_is_not_admitted() {
    let case = json!({"name": "case", "file": project_root().join("examples/shop/app.yaml"), "expect": {}});
    let run = run_suite(&suite("examples/shop/cluster", json!([case])), &["-ojunit"]).exits(1);
    assert!(run.stdout.contains("<failure") && run.stdout.contains("Pods: expected admitted"), "{run:?}");
}

#[test]
fn a_rule_that_never_fails_is_reported() {
    let run = run_case(pod(json!({"team": "a"})), json!({})).exits(0);
    assert!(run.stdout.contains("require-team/everywhere never fails"), "{run:?}");
}

#[test]
fn an_undecided_case_is_no_pass() {
    let case = json!({"name": "case", "object": pod(json!({})), "expect": {}});
    run_suite(&suite("tests/admit-test/suites/v1/webhook.yaml", json!([case])), &[]).exits(3);
}

#[test]
fn a_broken_or_missing_suite_cannot_run() {
    let misspelt = run_case(pod(json!({})), json!({"denyedBy": {}})).exits(2);
    assert!(misspelt.stderr.contains("admit-test.yaml:") && misspelt.stderr.contains("denyedBy"), "{misspelt:?}");
    let later = run_suite(&json!({"apiVersion": "gatehouse/v2", "kind": "Suite"}), &[]).exits(2);
    assert!(later.stderr.contains("this release reads gatehouse/v1"), "{later:?}");
    run(plugin("admit-test").args(["run", "examples/shop/cluster"])).exits(2);
    run(plugin("admit-test").args(["run", STORED, "-t", "resource=nothing"])).exits(2);
}

#[test]
fn a_flag_before_the_subcommand_is_not_ignored() {
    let stray = run(plugin("admit-test").args(["-o", "json", "run", STORED])).exits(2);
    assert!(stray.stderr.contains("put --output after `run`"), "{stray:?}");
    run(plugin("admit-test").args(["--offline", "run", STORED])).exits(0);
}

/// The error for an unknown field lists the known ones, which must be the schema's.
#[test]
fn the_schema_names_the_fields_that_are_read() {
    let schema: Value =
        serde_json::from_slice(&fs::read(project_root().join("docs/admit-test.schema.json")).unwrap()).unwrap();
    let case = json!({"name": "case", "user": {"name": "a"}, "object": pod(json!({})), "expect": {"deniedBy": {}}});
    let places = [
        ("", ""),
        ("/cases/0", "/definitions/case"),
        ("/cases/0/user", "/definitions/user"),
        ("/cases/0/expect", "/definitions/expect"),
        ("/cases/0/expect/deniedBy", "/definitions/gate"),
    ];
    for (place, definition) in places {
        let mut suite = suite("examples/shop/cluster", json!([case]));
        suite.pointer_mut(place).unwrap()["zzz"] = json!(1);
        let error = run_suite(&suite, &[]).exits(2).stderr;
        let mut read: Vec<&str> = error.split('`').skip(3).step_by(2).collect();
        read.sort_unstable();
        let described: Vec<&String> =
            schema.pointer(definition).unwrap()["properties"].as_object().unwrap().keys().collect();
        assert_eq!(read, described, "{error}");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn live_a_suite_passes_only_once_its_policy_is_installed() {
    let plane = ControlPlane::shared();
    plane.namespace("shop");
    let live = || plane.run("admit-test", &["run", "--live", "examples/shop"], "");
    assert!(live().exits(1).stdout.contains("expected denied, got admitted"));
    let read = |name| fs::read_to_string(project_root().join("examples/shop/cluster").join(name)).unwrap();
    // The plane is shared, so the binding is narrowed to this namespace.
    let narrowed = "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}\n";
    plane.apply(&format!("{}---\n{}{narrowed}", read("namespace.yaml"), read("require-team.yaml")));
    eventually("the policy blocks", || live().code == 0);
}
