//! Gatekeeper in the chain, gator suites, and Rego beside the real OPA.

mod opa;

use std::fs;

use gatehouse_testkit::{Run, plugin, project_root, run};
use serde_json::Value;

fn failures(judged: &Value) -> Vec<(&str, &str, &str)> {
    let steps = judged["steps"].as_array().unwrap().iter();
    let failed = steps.filter(|step| step["source"] == "Gatekeeper" && step["outcome"] == "fail");
    failed.map(|step| ["policy", "action", "message"].map(|key| step[key].as_str().unwrap()).into()).collect()
}

/// Runs the example suite with one piece of one of its files replaced.
fn suite_with(file: &str, from: &str, to: &str) -> Run {
    let (example, copy) = (project_root().join("examples/gatekeeper"), tempfile::tempdir().unwrap());
    for folder in ["policies", "tests"] {
        fs::create_dir(copy.path().join(folder)).unwrap();
        for entry in fs::read_dir(example.join(folder)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), copy.path().join(folder).join(entry.file_name())).unwrap();
        }
    }
    let text = fs::read_to_string(copy.path().join(file)).unwrap();
    assert!(text.contains(from), "{from}");
    fs::write(copy.path().join(file), text.replacen(from, to, 1)).unwrap();
    run(plugin("admit-test").arg("run").arg(copy.path().join("tests")))
}

#[test]
fn cel_and_rego_judge_a_workload_and_its_pods() {
    let args = ["--from", "examples/gatekeeper/policies", "-f", "examples/gatekeeper/web.yaml", "-o", "json"];
    let answer = run(plugin("admit-test").args(args)).exits(1).json();
    assert_eq!(failures(&answer["requests"][0]), [("owned-workloads", "warn", "the label owner is missing")]);
    let untrusted = "container proxy pulls nginx:1.29 from an untrusted registry";
    assert_eq!(failures(&answer["requests"][0]["pods"]), [("company-images", "deny", untrusted)]);
}

#[test]
fn a_suite_fails_for_a_wrong_count_or_message() {
    suite_with("tests/suite.yaml", "violations: 1", "violations: yes").exits(0);
    for (from, to, says) in [
        ("violations: no", "violations: \"yes\"", "expected at least one violation, got none"),
        ("violations: 1", "violations: 2", "expected 2 violations matching"),
        ("setup pulls", "web pulls", "got 1 violation: container setup pulls"),
        ("    cases:", "    invalid: true\n    cases:", "expected an invalid constraint"),
    ] {
        let result = suite_with("tests/suite.yaml", from, to).exits(1);
        assert!(result.stdout.contains(says), "{}", result.stdout);
    }
}

#[test]
fn a_case_that_the_constraint_never_sees_says_so() {
    let result = suite_with("tests/trusted.yaml", "namespace: shop", "namespace: kube-system").exits(0);
    assert!(result.stdout.contains("the constraint does not apply"), "{}", result.stdout);
}

#[test]
fn rego_that_cannot_be_run_is_undecided() {
    let result = suite_with("policies/registries.yaml", "strings.any_prefix_match", "crypto.hmac.equal").exits(3);
    assert!(result.stdout.contains("calls crypto.hmac.equal"), "{}", result.stdout);
}

#[test]
fn a_broken_suite_names_its_file_and_line() {
    for (file, from, to, place) in [
        ("tests/suite.yaml", "violations: no", "violation: no", "suite.yaml:13"),
        ("tests/suite.yaml", "object: trusted.yaml", "object: absent.yaml", "suite.yaml:11"),
        (
            "policies/registries-constraint.yaml",
            "[registry.example.com/]",
            "registry.example.com/",
            "constraint.yaml:12",
        ),
    ] {
        let result = suite_with(file, from, to).exits(2);
        assert!(format!("{}{}", result.stdout, result.stderr).contains(place), "{result:?}");
    }
}
