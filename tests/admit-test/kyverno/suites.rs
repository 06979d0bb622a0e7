//! What a `kyverno-test.yaml` may bring, and the cases that must not pass.

use gatehouse_model::Json;
use gatehouse_testkit::{Run, plugin, run};

const RESOURCES: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: a, image: nginx}]}}\n---\n\
                         {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, namespace: shop}}\n";
const DENY: &str = "validate: {deny: {}}";

/// Runs a ClusterPolicy `p` whose rule `r` is on Pods. `more` is added to the suite.
fn suite(rule: &str, result: &str, more: &str, files: &[(&str, &str)], flags: &[&str]) -> Run {
    let policy = format!(
        "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {{name: p}}\nspec:\n  rules:\n\
         \x20 - {{name: r, match: {{resources: {{kinds: [Pod]}}}},\n     {rule}}}\n"
    );
    let test = format!("policies: [p.yaml]\nresources: [r.yaml]\nresults: [{{{result}}}]\n{more}\n");
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("p.yaml", &*policy), ("r.yaml", RESOURCES), ("kyverno-test.yaml", &test)].iter().chain(files)
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    run(plugin("admit-test").args(["run", ".", "-o", "json"]).args(flags).current_dir(folder.path()))
}

fn expecting(resource: &str, result: &str) -> String {
    format!("policy: p, rule: r, resources: [{resource}], result: {result}")
}

/// The status and message of the first case.
fn said(run: &Run) -> String {
    let case = &run.json()["suites"][0]["cases"][0];
    format!("{}: {}", case["status"].text(), case["message"].text())
}

fn denying_if(key: &str, value: &str) -> String {
    format!("validate: {{deny: {{conditions: [{{key: '{{{{ {key} }}}}', operator: Equals, value: {value}}}]}}}}")
}

#[test]
fn the_example_passes_and_can_be_narrowed() {
    let cases = |flags: &[&str]| {
        let report =
            run(plugin("admit-test").args(["run", "examples/kyverno", "-o", "json"]).args(flags)).exits(0).json();
        report["suites"][0]["cases"].items().len()
    };
    assert_eq!((cases(&[]), cases(&["-t", "policy=images,resource=debug"])), (12, 2));
}

#[test]
fn a_wrong_expectation_fails_even_if_it_is_fail() {
    let outcome = suite("validate: {pattern: {kind: Pod}}", &expecting("web", "fail"), "", &[], &["--allow-unmatched"]);
    assert_eq!(said(&outcome.exits(1)), "fail: expected fail, got pass: validation rule 'r' passed.");
}

#[test]
fn a_case_that_checks_nothing_fails_unless_that_is_allowed() {
    let cases = [
        (expecting("notes", "fail"), "expected fail, but the rule never ran on it: the rule is about Pod"),
        (expecting("wbe", "fail"), "the suite has no resource \"wbe\" (did you mean \"web\"?)"),
        (expecting("web", "fail").replace("rule: r", "rule: other"), "the policy has no rule \"other\""),
    ];
    for (result, why) in cases {
        assert_eq!(said(&suite(DENY, &result, "", &[], &[]).exits(1)), format!("fail: {why}"));
        assert_eq!(said(&suite(DENY, &result, "", &[], &["--allow-unmatched"]).exits(0)), format!("warn: {why}"));
    }
    assert!(said(&suite(DENY, &expecting("notes", "pass"), "", &[], &[]).exits(0)).starts_with("warn: "));
    assert_eq!(said(&suite(DENY, &expecting("notes", "skip"), "", &[], &[]).exits(0)), "pass: ");
}

#[test]
fn a_case_that_cannot_be_evaluated_is_undecided() {
    let signed = suite("verifyImages: [{imageReferences: ['*']}]", &expecting("web", "pass"), "", &[], &[]).exits(3);
    assert_eq!(said(&signed), "unknown: the rule verifies the signature of docker.io/nginx:latest in its registry");
    let after_mutation = "context: [{name: it, imageRegistry: {reference: nginx}}], \
        mutate: {patchStrategicMerge: {spec: {hostname: '{{ it.registry }}'}}}}\n\
        \x20 - {name: later, match: {resources: {kinds: [Pod]}}, validate: {pattern: {kind: Pod}}";
    let later = suite(after_mutation, &expecting("web", "pass").replace("rule: r", "rule: later"), "", &[], &[]);
    assert!(said(&later.exits(3)).starts_with("unknown: a mutation before it is unknown"));
    suite(DENY, &expecting("web", "fail"), "checks: [{assert: {status: fail}}]", &[], &[]).exits(3);
}

#[test]
fn a_broken_policy_or_suite_names_its_line() {
    let error = |run: Run| run.exits(2).json()["suites"][0]["error"].text().to_owned();
    let policy = error(suite("validate: {patern: {}}", &expecting("web", "pass"), "", &[], &[]));
    assert!(
        policy.ends_with(
            "p.yaml:7: ClusterPolicy p: spec.rules[0].validate.patern: unknown field (did you mean \"pattern\"?)"
        ),
        "{policy}"
    );
    let test = error(suite(DENY, &expecting("web", "fail"), "exception: [e.yaml]", &[], &[]));
    assert!(test.contains("kyverno-test.yaml:4") && test.contains("exception"), "{test}");
}

#[test]
fn context_comes_from_values_or_from_cluster_resources() {
    let rule = format!(
        "context: [{{name: it, configMap: {{name: limits, namespace: shop}}}}], {}",
        denying_if("it.data.tier", "gold")
    );
    let result = expecting("web", "fail");
    assert_eq!(
        said(&suite(&rule, &result, "", &[], &[]).exits(3)),
        "unknown: the suite gives no value for the context entry it"
    );
    suite(
        &rule,
        &result,
        "values: {policies: [{name: p, rules: [{name: r, values: {it.data.tier: gold}}]}]}",
        &[],
        &[],
    )
    .exits(0);
    let cluster = "spec: {resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {tier: gold}}]}";
    suite(&rule, &result, "clusterResources: [c.yaml]", &[("c.yaml", cluster)], &[]).exits(0);
}

#[test]
fn a_suite_sets_the_operation_and_the_user() {
    let deleting = "values: {globalValues: {request.operation: DELETE}}";
    suite(&denying_if("request.oldObject.metadata.name", "web"), &expecting("web", "fail"), deleting, &[], &[])
        .exits(0);
    let rule = format!("exclude: {{clusterRoles: [admin]}}, {}", denying_if("request.userInfo.username", "alice"));
    for (role, result) in [("admin", "skip"), ("view", "fail")] {
        let user = format!("{{clusterRoles: [{role}], userInfo: {{username: alice}}}}");
        suite(&rule, &expecting("web", result), "userinfo: u.yaml", &[("u.yaml", &user)], &[]).exits(0);
    }
}

#[test]
fn a_patched_object_is_compared_and_the_difference_named() {
    let rule = "mutate: {patchStrategicMerge: {spec: {containers: [{name: a, image: httpd}]}}}";
    let result = expecting("web", "pass") + ", patchedResources: x.yaml";
    let with = |text: &str| suite(rule, &result, "", &[("x.yaml", text)], &[]);
    with(&RESOURCES.replace("nginx", "httpd")).exits(0);
    assert!(said(&with(RESOURCES).exits(1)).contains("at spec.containers[0].image it has \"httpd\" where"));
    assert_eq!(
        said(&with(&RESOURCES.replace("web", "other")).exits(1)),
        "fail: x.yaml has no Pod shop/web to compare with"
    );
}
