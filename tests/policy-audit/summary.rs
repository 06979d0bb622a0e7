use serde_json::{Value, json};

use crate::kit::{audit, column, pod, report, yaml};

fn reports() -> Vec<Value> {
    let listed = yaml(
        r#"
apiVersion: openreports.io/v1alpha1
kind: Report
metadata: {name: old-shape, namespace: lab}
results:
- {policy: lab/limits, rule: cpu, result: fail, severity: high, resources: [{kind: Pod, name: a}, {kind: Pod, name: b}]}
- {policy: tags, rule: autogen-pinned, result: warn, resources: [{kind: Deployment, name: c}], message: null}
"#,
    );
    let cluster_wide = |version, kind, result| {
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "scope": {"kind": "Namespace", "name": "lab"},
            "results": [{"policy": "owners", "result": result}]})
    };
    let others = [
        cluster_wide("wgpolicyk8s.io/v1alpha2", "ClusterPolicyReport", "error"),
        cluster_wide("openreports.io/v1alpha1", "ClusterReport", "skip"),
    ];
    [listed, report("shop", "web", "pass"), report("shop", "db", "fail")].into_iter().chain(others).collect()
}

#[test]
fn counts_both_groups_in_both_shapes() {
    let document = audit(&reports(), "-o json").exits(1).json();
    assert_eq!(document["summary"], json!({"pass": 1, "fail": 3, "warn": 1, "error": 1, "skip": 1}));
    let failing = column(&document["results"], &["/result", "/resource/namespace", "/resource/name"]);
    assert_eq!(failing, ["error  lab", "fail lab a", "fail lab b", "warn lab c", "fail shop db"]);
}

#[test]
fn groups_and_filters() {
    let groups =
        |words: &str| column(&audit(&reports(), &format!("-o json {words}")).json()["groups"], &["/name", "/fail"]);
    assert_eq!(groups(""), ["lab/limits 2", "owners 0", "tags 1"]);
    assert_eq!(groups("--group-by namespace"), ["lab 2", " 0", "shop 1"]);
    assert_eq!(groups("--group-by severity"), ["high 2", "low 1", "medium 0"]);
    assert_eq!(groups("--group-by rule --rule pinned"), ["tags/pinned 1", "tags/autogen-pinned 0"]);
    assert_eq!(groups("--group-by resource -n shop"), ["Pod shop/db 1", "Pod shop/web 0"]);
    assert_eq!(groups("--policy limits --resource pod/a"), ["lab/limits 1"]);
    assert_eq!(groups("--severity low"), ["tags 1"]);
}

#[test]
fn only_reports_without_failures_are_clean() {
    assert!(audit(&[report("shop", "web", "pass")], "").exits(0).stdout.contains("No failures"));
    assert_eq!(audit(&[pod("shop", "web", "a")], "").exits(3).stdout, "No reports.\n");
    assert!(audit(&reports(), "--policy tasg").exits(3).stderr.contains(r#"did you mean "tags""#));
    audit(&reports(), "-n elsewhere").exits(3);
    audit(&[report("shop", "web", "pass")], "--result fail").exits(0);
}

#[test]
fn includes_gatekeepers_audit_and_says_when_it_is_cut_short() {
    let mut constraint = yaml(
        r#"
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredLabels
metadata: {name: owners}
status:
  auditTimestamp: "2026-01-01T00:00:00Z"
  totalViolations: 30
  violations: [{group: apps, version: v1, kind: Deployment, namespace: shop, name: web, message: no owner, enforcementAction: dryrun}]
"#,
    );
    let document = audit(std::slice::from_ref(&constraint), "-o json").exits(1).json();
    assert_eq!(column(&document["results"], &["/policy", "/resource/apiVersion", "/action"]), ["owners apps/v1 audit"]);
    assert!(document["gaps"][0].as_str().unwrap().contains("lists 1 of its 30"));
    // The violations that were left out may be in this namespace.
    audit(std::slice::from_ref(&constraint), "-n lab").exits(3);
    let lab = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}});
    audit(&[constraint.clone(), lab.clone()], "-n lab").exits(3);
    // A whole list clears a namespace that is known to exist, and not a misspelt one.
    constraint["status"]["totalViolations"] = 1.into();
    audit(&[constraint.clone(), lab], "-n lab").exits(0);
    assert!(audit(std::slice::from_ref(&constraint), "-n shpo").exits(3).stderr.contains("namespace shpo exists"));
    constraint["status"] = json!({"auditTimestamp": "2026-01-01T00:00:00Z", "totalViolations": 0});
    audit(&[constraint], "").exits(0);
}

#[test]
fn seeded_reports_add_up_whatever_they_are_grouped_by() {
    let mut random = fastrand::Rng::with_seed(7);
    let results: Vec<&str> =
        (0..300).map(|_| random.choice(["pass", "fail", "warn", "error", "skip"]).unwrap()).collect();
    let reports: Vec<Value> = results
        .iter()
        .enumerate()
        .map(|(n, it)| report(&format!("n{}", random.u8(..9)), &format!("p{n}"), it))
        .collect();
    for by in ["policy", "namespace", "resource"] {
        let document = audit(&reports, &format!("-o json --group-by {by}")).json();
        for result in ["pass", "fail", "warn", "error", "skip"] {
            let sum: u64 =
                document["groups"].as_array().unwrap().iter().map(|group| group[result].as_u64().unwrap()).sum();
            assert_eq!(sum as usize, results.iter().filter(|it| **it == result).count(), "{by} {result}");
        }
    }
}

#[test]
fn a_namespace_has_its_results_from_cluster_wide_reports_too() {
    let resources = json!([{"kind": "Pod", "namespace": "shop", "name": "api"}]);
    let wide = json!({"apiVersion": "openreports.io/v1alpha1", "kind": "ClusterReport", "metadata": {"name": "merged"},
        "results": [{"policy": "tags", "result": "fail", "resources": resources}]});
    let reports = [wide, report("shop", "web", "pass"), report("other", "web", "pass")];
    assert_eq!(audit(&reports, "-n shop -o json").exits(1).json()["summary"]["fail"], 1);
    assert_eq!(audit(&reports, "-n other -o json").exits(0).json()["reports"], 1);
}

#[test]
fn failures_that_are_not_listed_never_read_as_none() {
    let mut hollow = report("shop", "web", "pass");
    hollow["summary"] = json!({"pass": 1, "fail": 3});
    assert!(audit(&[hollow], "").exits(3).stderr.contains("not listed in PolicyReport shop/web"));
    assert!(!audit(&[report("shop", "web", "fail")], "--result pass").stdout.contains("No failures"));
}

#[test]
fn a_resource_may_be_named_as_kubectl_names_it() {
    for typed in ["po/web", "pods", "Pod/w*", "web"] {
        audit(&[report("shop", "web", "fail")], &format!("--resource {typed}")).exits(1);
    }
    audit(&[report("shop", "web", "fail")], "--resource deploy/web").exits(3);
}
