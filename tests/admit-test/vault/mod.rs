//! The Vault injector in the chain.

use gatehouse_testkit::{Run, plugin, project_root, run, run_with_input};
use serde_json::{Value, json};

const CLUSTER: [&str; 2] = ["--from", "examples/vault/cluster.yaml"];

fn orders() -> String {
    std::fs::read_to_string(project_root().join("examples/vault/orders.yaml")).unwrap()
}

fn admit(objects: &str, flags: &[&str]) -> Run {
    run_with_input(plugin("admit-test").args(flags).args(["-f", "-", "-o", "json"]), objects)
}

/// The pods of the last object.
fn pods(answer: Run) -> Value {
    answer.json()["requests"].as_array().unwrap().last().unwrap()["pods"].clone()
}

fn failures<'a>(judged: &'a Value, source: &str) -> Vec<&'a str> {
    let steps = judged["steps"].as_array().unwrap().iter();
    steps
        .filter(|step| step["source"] == source && step["outcome"] == "fail")
        .map(|step| step["message"].as_str().unwrap())
        .collect()
}

#[test]
fn later_gates_judge_the_injected_pod() {
    let denied = pods(admit(&orders(), &CLUSTER).exits(1));
    let [violation] = failures(&denied, "PodSecurity")[..] else { panic!("{denied}") };
    assert!(violation.contains(r#"pod or containers "vault-agent-init", "vault-agent" must set"#), "{violation}");

    let profile = "serviceAccountName: orders\n      securityContext: {seccompProfile: {type: RuntimeDefault}}";
    let mended = orders().replace("serviceAccountName: orders", profile);
    let answer = admit(&mended, &CLUSTER).exits(0);
    for told in ["/vault/secrets/database", "auth/production"] {
        assert!(answer.stdout.contains(told), "{told}");
    }
    assert_eq!(
        pods(answer)["result"]["spec"]["containers"][1]["resources"]["requests"],
        json!({"cpu": "50m", "memory": "64Mi"})
    );

    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop}, spec: {hard: {limits.memory: 100Mi}}}";
    let limited = mended.replace("orders:2.4", "orders:2.4\n          resources: {limits: {memory: 64Mi}}");
    let over = pods(admit(&format!("---\n{quota}\n---\n{limited}"), &CLUSTER).exits(1));
    assert!(failures(&over, "ResourceQuota")[0].contains("192Mi"), "{over}");
}

#[test]
fn it_is_active_only_when_installed_or_assumed() {
    let containers = |flags: &[&str], objects: &str| {
        pods(admit(objects, flags).exits(0))["result"]["spec"]["containers"].as_array().unwrap().len()
    };
    assert_eq!(containers(&["--offline"], &orders()), 1);
    assert_eq!(containers(&["--offline", "--vault"], &orders()), 2);

    let unselected = pods(admit(&orders().replace("namespace: shop", "namespace: vault"), &CLUSTER).exits(0));
    assert!(failures(&unselected, "VaultInjector")[0].contains("will not get it"), "{unselected}");
}

#[test]
fn it_denies_a_pod_with_no_role_or_no_token() {
    for (from, to, says) in [
        ("        vault.hashicorp.com/role: orders\n", "", "no Vault role found"),
        (
            "serviceAccountName: orders",
            "automountServiceAccountToken: false",
            "failed to find service account volume mount",
        ),
    ] {
        let denied = pods(admit(&orders().replace(from, to), &["--offline", "--vault"]).exits(1));
        assert!(failures(&denied, "VaultInjector")[0].ends_with(says), "{denied}");
    }
}

#[test]
fn mistakes_are_told_once_and_need_no_injector() {
    let answer =
        run(plugin("admit-test").args(["--offline", "-f", "examples/vault/report.yaml", "-o", "json"])).exits(0).json();
    assert_eq!(failures(&answer["requests"][0], "VaultInjector").len(), 3);
    assert!(failures(&answer["requests"][0]["pods"], "VaultInjector").is_empty());
}

#[test]
fn a_scan_reports_the_warnings() {
    let scan = |file| run(plugin("policy-audit").arg("scan").args(CLUSTER).args(["--from", file, "-o", "json"]));
    let results = |run: Run, result: &str| -> Vec<Value> {
        let all = run.json()["results"].as_array().unwrap().clone();
        let ours = all.into_iter().filter(|it| it["policy"] == "vault-annotations" && it["result"] == result);
        ours.map(|it| it["rule"].clone()).collect()
    };
    let mut failed = results(scan("examples/vault/report.yaml").exits(1), "fail");
    failed.sort_by_key(Value::to_string);
    assert_eq!(failed, ["annotations-on-workload", "job-with-sidecar", "unknown-annotation"]);
    assert_eq!(results(scan("examples/vault/orders.yaml"), "pass").len(), 8);
}
