use serde_json::{Value, json};

use crate::kit::{NO_LATEST, admission_policy, audit, column, deployment, owned, pod, report, tags};

#[test]
fn lists_every_result_under_the_names_that_reports_use() {
    let mut objects = vec![tags(), pod("shop", "old", "a:latest"), deployment("shop", "web", "a:1")];
    objects.extend(admission_policy("pinned", NO_LATEST, "Audit", &["shop"]));
    let mut results = column(
        &audit(&objects, "scan -o json").exits(1).json()["results"],
        &["/policy", "/rule", "/resource/name", "/result"],
    );
    results.sort();
    assert_eq!(results, ["pinned pinned old fail", "tags autogen-pinned web pass", "tags pinned old fail"]);
}

#[test]
fn checking_nothing_is_not_clean() {
    assert!(audit(&[pod("shop", "web", "a:1")], "scan").exits(3).stderr.contains("no validating policy"));
    assert!(audit(&[tags()], "scan").exits(3).stderr.contains("no policy matched"));
    let [unbound, _] = admission_policy("unbound", NO_LATEST, "Deny", &[]);
    assert_eq!(
        audit(&[tags(), unbound, pod("shop", "web", "a:1")], "scan -o json").json()["unmatched"],
        json!(["unbound"])
    );
    let mut broken = tags();
    broken["spec"]["rules"][0]["validate"]["patern"] = json!({});
    assert!(audit(&[broken], "scan").exits(2).stderr.contains("patern"));
}

#[test]
fn a_namespace_that_the_files_never_mention_is_not_clean() {
    let objects = [tags(), pod("shop", "web", "a:latest"), report("shop", "web", "fail")];
    for command in ["scan", "readiness", "readiness --emit enforce", "exceptions", "doctor"] {
        let slip = audit(&objects, &format!("{command} -n shpo")).exits(2);
        assert!(slip.stderr.contains(r#"no namespace "shpo" (did you mean "shop"?)"#), "{}", slip.stderr);
    }
    audit(&objects, "scan -n shop").exits(1);
    assert!(audit(&objects, "summary -n shpo").exits(3).stderr.contains(r#"did you mean "shop"?"#));
}

#[test]
fn what_cannot_be_evaluated_is_undecided() {
    let mut policy = tags();
    policy["spec"]["rules"][0]["match"]["any"][0]["resources"]["namespaceSelector"] =
        json!({"matchLabels": {"tier": "a"}});
    assert_eq!(audit(&[policy, pod("shop", "web", "a:1")], "scan -o json").exits(3).json()["summary"]["unknown"], 1);
}

#[test]
fn a_policy_that_kyverno_does_not_report_on_is_scanned_unless_it_needs_a_requester() {
    let mut objects = [tags(), pod("shop", "old", "a:latest")];
    objects[0]["spec"]["background"] = false.into();
    audit(&objects, "scan").exits(1);
    objects[0]["spec"]["rules"][0]["match"]["any"][0]["subjects"] = json!([{"kind": "User", "name": "ci"}]);
    assert!(audit(&objects, "scan").exits(3).stdout.contains("Matched nothing: tags"));
}

#[test]
fn tries_a_pod_security_level() {
    let objects = [deployment("shop", "web", "a:1")];
    audit(&objects, "scan --pod-security baseline").exits(0);
    assert!(audit(&objects, "scan --pod-security restricted").exits(1).stdout.contains("runAsNonRoot"));
}

#[test]
fn fail_on_and_unscored_policies() {
    let mut objects = [tags(), pod("shop", "old", "a:latest")];
    audit(&objects, "scan --fail-on medium").exits(1);
    audit(&objects, "scan --fail-on high").exits(0);
    objects[0]["metadata"]["annotations"] = json!({"policies.kyverno.io/scored": "false"});
    assert_eq!(audit(&objects, "scan -o json").exits(0).json()["summary"]["warn"], 1);
}

/// A Deployment with one ReplicaSet and one Pod, all of which fail.
fn rollout(hash: &str, suffix: &str) -> Vec<Value> {
    let web = deployment("shop", "web", "a:latest");
    let mut replicas = owned(deployment("shop", &format!("web-{hash}"), "a:latest"), &web);
    replicas["kind"] = "ReplicaSet".into();
    let name = format!("web-{hash}-{suffix}");
    vec![tags(), owned(pod("shop", &name, "a:latest"), &replicas), report("shop", &name, "fail"), replicas, web]
}

#[test]
fn a_baseline_survives_a_rollout_and_lets_new_findings_fail() {
    let folder = tempfile::tempdir().unwrap();
    for command in ["scan", "summary", "readiness"] {
        let file = folder.path().join(command).display().to_string();
        audit(&rollout("5d4f8c7b9", "x2x7k"), &format!("{command} --write-baseline {file}")).exits(0);
        let mut next = rollout("76c9b5fd44", "q8m2z");
        audit(&next, command).exits(1);
        audit(&next, &format!("{command} --baseline {file}")).exits(0);

        next.extend([pod("shop", "new", "a:latest"), report("shop", "new", "fail")]);
        let sarif = audit(&next, &format!("{command} --baseline {file} -o sarif")).exits(1).json();
        assert_eq!(
            column(&sarif["runs"][0]["results"], &["/locations/0/logicalLocations/0/fullyQualifiedName"]),
            ["Pod shop/new"]
        );
    }
}

#[test]
fn a_baseline_does_not_excuse_a_finding_that_has_grown_graver() {
    let folder = tempfile::tempdir().unwrap();
    let rated = |severity: &str| {
        let mut policy = tags();
        policy["metadata"]["annotations"] = json!({"policies.kyverno.io/severity": severity});
        [policy, pod("shop", "web", "a:latest")]
    };
    let webhook = |on_failure: &str| {
        let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]});
        let webhook = json!({"name": "all.example.com", "failurePolicy": on_failure, "rules": [rule]});
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "all"}, "webhooks": [webhook]})
    };
    for (command, mild, grave) in [
        ("scan", &rated("low")[..], &rated("high")[..]),
        ("readiness", &rated("low"), &rated("high")),
        ("doctor --check webhook-catch-all", &[webhook("Ignore")], &[webhook("Fail")]),
    ] {
        let file = folder.path().join("known.json").display().to_string();
        audit(mild, &format!("{command} --write-baseline {file}")).exits(0);
        audit(grave, &format!("{command} --baseline {file}")).exits(1);
        audit(grave, &format!("{command} --write-baseline {file}")).exits(0);
        audit(mild, &format!("{command} --baseline {file}")).exits(0);
    }
}

#[test]
fn a_baseline_of_another_version_or_command_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (file, objects) = (folder.path().join("known.json"), rollout("5d4f8c7b9", "x2x7k"));
    audit(&objects, &format!("scan --write-baseline {}", file.display())).exits(0);
    assert!(audit(&objects, &format!("doctor --baseline {}", file.display())).exits(2).stderr.contains("for scan"));
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("gatehouse/v1", "gatehouse/v9")).unwrap();
    assert!(audit(&objects, &format!("scan --baseline {}", file.display())).exits(2).stderr.contains("gatehouse/v9"));
}
