//! Our engine beside the Kyverno CLI, on policies written here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use gatehouse_model::Json;
use gatehouse_testkit::{plugin, project_root, run};
use serde_json::{Value, json};

/// The result and the message for each policy and resource.
type Results = BTreeMap<(String, String), (String, String)>;

fn data(name: &str) -> PathBuf {
    project_root().join("tests/admit-test/kyverno").join(name)
}

fn documents(name: &str) -> Vec<Value> {
    gatehouse_manifest::read_documents(data(name)).unwrap().into_iter().map(|document| document.value).collect()
}

fn policy(name: &str, kind: &str, mut rule: Value) -> Value {
    rule["name"] = "rule".into();
    rule["match"] = json!({"any": [{"resources": {"kinds": [kind]}}]});
    json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": {"rules": [rule]}})
}

fn probe(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Probe", "metadata": {"name": name}, "spec": spec})
}

fn write(folder: &Path, name: &str, objects: &[Value]) {
    std::fs::write(folder.join(name), objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>())
        .unwrap();
}

fn suite(folder: &Path, results: Vec<Value>) -> Value {
    write(folder, "kyverno-test.yaml", &[json!({"policies": ["p.yaml"], "resources": ["r.yaml"], "results": results})]);
    let report = run(plugin("admit-test").args(["run", "-o", "json"]).arg(folder)).json();
    assert_eq!(report["suites"][0]["error"], Value::Null);
    report["suites"][0]["cases"].clone()
}

/// No rule here gives `warn`, so each case says what it got instead.
fn ours(policies: &[Value], resources: &[Value]) -> Results {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "p.yaml", policies);
    write(folder.path(), "r.yaml", resources);
    let expect = |policy: &Value| json!({"policy": policy["metadata"]["name"], "rule": "rule", "result": "warn"});
    let result = |case: &Value| {
        assert_eq!(case["status"], "fail", "{case}");
        let (result, message) = case["message"].text().strip_prefix("expected warn, got ")?.split_once(": ")?;
        let resource = case["resource"].text().rsplit('/').next()?;
        Some(((case["policy"].text().into(), resource.into()), (result.into(), message.into())))
    };
    suite(folder.path(), policies.iter().map(expect).collect()).items().iter().filter_map(result).collect()
}

/// Also gives what the CLI printed before its report.
fn theirs(folder: &Path, policies: &[Value], resources: &[Value]) -> (Results, String) {
    write(folder, "p.yaml", policies);
    write(folder, "r.yaml", resources);
    let apply = ["apply", "p.yaml", "-r", "r.yaml", "-p", "--output-format", "json", "--continue-on-fail"];
    let output = run(Command::new("kyverno").args(apply).current_dir(folder));
    let (before, report) =
        output.stdout.split_at(output.stdout.find("{\"kind\"").unwrap_or_else(|| panic!("{output:?}")));
    let report: Value = serde_json::from_str(report.lines().next().unwrap()).unwrap();
    let result = |one: &Value| {
        let key = (one["policy"].text().into(), one["resources"][0]["name"].text().into());
        (key, (one["result"].text().into(), one["message"].text().into()))
    };
    (report["results"].items().iter().map(result).collect(), before.into())
}

/// `words` says for which results the message must be the same too.
fn assert_agree(policies: &[Value], resources: &[Value], words: impl Fn(&str, &str) -> bool) {
    let (theirs, _) = theirs(tempfile::tempdir().unwrap().path(), policies, resources);
    let ours = ours(policies, resources);
    let differs = |key: &&(String, String)| match (ours.get(*key), theirs.get(*key)) {
        (Some(a), Some(b)) => a.0 != b.0 || words(&a.0, &a.1) && a.1 != b.1,
        _ => true,
    };
    let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(key)));
    let lines: Vec<_> =
        keys.filter(differs).map(|key| format!("{key:?}\n  {:?}\n  {:?}", ours.get(key), theirs.get(key))).collect();
    assert!(!ours.is_empty() && lines.is_empty(), "ours, then the CLI's:\n{}", lines.join("\n"));
}

/// A policy for each line of `queries.txt`, whose message is the query's value, with that line's two halves.
fn queries() -> (Vec<Value>, Vec<(String, String)>, Value) {
    let text = std::fs::read_to_string(data("queries.txt")).unwrap();
    let lines: Vec<_> =
        text.lines().filter_map(|line| line.split_once(" => ")).map(|(a, b)| (a.to_owned(), b.to_owned())).collect();
    let policies = lines.iter().enumerate().map(|(index, (query, _))| {
        let context = [json!({"name": "shown", "variable": {"value": format!("is {{{{ {query} }}}}")}})];
        let conditions = [json!({"key": "{{ shown }}", "operator": "Equals", "value": "*"})];
        let validate = json!({"message": "{{ shown }}", "deny": {"conditions": {"all": conditions}}});
        policy(&format!("q{index}"), "Probe", json!({"context": context, "validate": validate}))
    });
    let list =
        json!([{"name": "a", "n": 1, "tags": ["x", "y"]}, {"name": "b", "n": 2}, {"name": "c", "n": 3, "tags": ["z"]}]);
    (policies.collect(), lines, probe("it", json!({"list": list, "text": "t", "map": {"a": "1", "b": "2"}})))
}

fn rules(body: &str) -> Vec<Value> {
    let rules = &documents("rules.yaml")[0];
    rules
        .entries()
        .filter(|(_, rule)| !rule[body].is_null())
        .map(|(name, rule)| policy(name, "Pod", rule.clone()))
        .collect()
}

#[test]
fn queries_give_their_values() {
    let (policies, lines, object) = queries();
    let results = ours(&policies, &[object]);
    for (index, (query, wanted)) in lines.iter().enumerate() {
        let (result, message) = &results[&(format!("q{index}"), "it".into())];
        assert_eq!(
            if result == "error" { result } else { message.trim_start_matches("is ") },
            wanted,
            "{query}: {message}"
        );
    }
}

#[test]
#[ignore = "needs the Kyverno CLI"]
fn queries_agree() {
    let (policies, _, object) = queries();
    assert_agree(&policies, &[object], |result, _| result != "error");
}

#[test]
#[ignore = "needs the Kyverno CLI"]
fn operators_agree_on_every_pair_of_operands() {
    let operands = json!([
        null, true, 2, 2.5, "2", "", "a", "a*", "1Gi", "1024Mi", "2s", "1-3", "1.2.3", "[\"a\"]", ">1", "!a",
        [], ["a"], ["a", "2"], {"a": "b"},
    ]);
    let pairs = operands.items().iter().flat_map(|key| operands.items().iter().map(move |value| (key, value)));
    let pairs =
        pairs.enumerate().map(|(index, (key, value))| probe(&format!("r{index}"), json!({"key": key, "value": value})));
    let (key, value) = ("{{ request.object.spec.key }}", "{{ request.object.spec.value }}");
    let operators =
        "Equals NotEquals AnyIn AllIn AnyNotIn AllNotIn In NotIn GreaterThan LessThanOrEquals DurationLessThan";
    let conditions = operators.split(' ').map(|operator| {
        let deny = json!({"conditions": {"all": [{"key": key, "operator": operator, "value": value}]}});
        policy(&operator.to_lowercase(), "Probe", json!({"validate": {"deny": deny}}))
    });
    let pattern = policy("pattern", "Probe", json!({"validate": {"pattern": {"spec": {"key": value}}}}));
    assert_agree(&conditions.chain([pattern]).collect::<Vec<_>>(), &pairs.collect::<Vec<_>>(), |_, _| true);
}

#[test]
#[ignore = "needs the Kyverno CLI"]
fn validations_agree() {
    // The CLI lists the Pod Security checks that are left after exclusions in random order.
    assert_agree(&rules("validate"), &documents("pods.yaml"), |_, message| !message.contains("PodSecurity"));
}

#[test]
#[ignore = "needs the Kyverno CLI"]
fn mutations_agree() {
    // Each policy has a namespace of its own, so that one run of the CLI serves them all.
    let (mut policies, mut resources) = (rules("mutate"), Vec::new());
    for policy in &mut policies {
        let namespace = policy["metadata"]["name"].clone();
        policy["spec"]["rules"][0]["match"]["any"][0]["resources"]["namespaces"] = json!([namespace]);
        for mut resource in documents("pods.yaml") {
            resource["metadata"]["namespace"] = namespace.clone();
            resources.push(resource);
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let (results, printed) = theirs(folder.path(), &policies, &resources);
    let own = |part: &str| {
        let (heading, rest) = part.split_once(":\n")?;
        let (policy, resource) = heading.split_once(" applied to ")?;
        let object = rest.split("\n---").next()?.to_owned();
        (resource.split('/').next() == Some(policy) && object.contains("kind:")).then_some(object)
    };
    let objects: Vec<_> = printed.split("\npolicy ").filter_map(own).collect();
    std::fs::write(folder.path().join("patched.yaml"), objects.join("\n---\n")).unwrap();
    let expected = results.iter().map(|((policy, name), (result, _))| {
        let (patched, resources) = ((result != "error").then_some("patched.yaml"), [format!("{policy}/{name}")]);
        json!({"policy": policy, "rule": "rule", "resources": resources, "result": result, "patchedResources": patched})
    });
    let cases = suite(folder.path(), expected.collect());
    let differences: Vec<_> =
        cases.items().iter().filter(|case| case["status"] != "pass").map(Value::to_string).collect();
    assert!(results.len() > 3 * policies.len() && differences.is_empty(), "{}", differences.join("\n"));
}
