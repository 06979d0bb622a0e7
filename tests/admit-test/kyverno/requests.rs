//! Policies as a stage of admission.

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, plugin, run};
use serde_json::Value;

fn example(file: &str, code: i32) -> Value {
    let args = ["--from", "examples/kyverno/policies", "-o", "json", "-f", &format!("examples/kyverno/{file}")];
    run(plugin("admit-test").args(args)).exits(code).json()["requests"].take()
}

/// Each Kyverno step as `rule outcome`.
fn steps(request: &Value) -> Vec<String> {
    let own = request["steps"].items().iter().filter(|step| step["source"] == "Kyverno");
    own.map(|step| format!("{} {}", step["rule"].text(), step["outcome"].text())).collect()
}

#[test]
fn defaults_added_by_a_mutation_satisfy_the_validation() {
    let request = &example("pod.yaml", 0)[0];
    assert_eq!(request["result"]["spec"]["securityContext"]["runAsNonRoot"], true);
    assert_eq!(steps(request), ["fill-in pass", "our-registry pass", "fixed-tag pass", "restricted pass"]);
}

#[test]
fn a_controller_is_denied_by_autogen_unless_it_has_an_exception() {
    let requests = example("workloads.yaml", 1);
    assert!(steps(&requests[0]).contains(&"autogen-restricted fail".into()));
    assert!(steps(&requests[1]).contains(&"autogen-restricted skip".into()));
    assert_eq!((requests[1]["verdict"].text(), requests[1]["pods"]["verdict"].text()), ("admitted", "admitted"));
}

#[test]
#[ignore = "needs a control plane"]
fn a_policy_that_is_not_installed_reads_its_context_from_the_cluster() {
    let (plane, folder) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    plane.namespace("kyverno-context");
    plane.apply(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: team, namespace: kyverno-context}, data: {owner: ops}}",
    );
    let policy = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: context}
spec:
  rules:
    - name: show
      match: {resources: {kinds: [Pod]}}
      context:
        - {name: team, configMap: {name: team, namespace: "{{ request.namespace }}"}}
        - {name: accounts, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/serviceaccounts"}}
      validate:
        failureAction: Enforce
        message: "{{ team.data.owner }} has {{ accounts.items[].metadata.name }}"
        deny: {conditions: [{key: "{{ team.data.owner }}{{ length(accounts.items) }}", operator: Equals, value: ops1}]}
"#;
    let file = folder.path().join("policy.yaml");
    std::fs::write(&file, policy).unwrap();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}]}}";
    let args = ["-n", "kyverno-context", "--with", file.to_str().unwrap(), "-f", "-"];
    let output = plane.run("admit-test", &args, pod).exits(1);
    assert!(output.stdout.contains(r#"ops has ["default"]"#), "{output:?}");
}

#[test]
fn the_selectors_of_kyvernos_webhook_hide_requests() {
    let others = "{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}";
    let webhooks = tempfile::NamedTempFile::new().unwrap();
    let configuration = format!(
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: kyverno-resource-validating-webhook-cfg}}
webhooks: [{{name: validate.kyverno.svc-fail, namespaceSelector: {{matchExpressions: [{others}]}}}}]"
    );
    std::fs::write(webhooks.path(), configuration).unwrap();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: a}]}";
    for (namespace, code) in [("shop", 1), ("kube-system", 0)] {
        let mut command = gatehouse_testkit::plugin("admit-test");
        command.args(["--from", "examples/kyverno/policies/images.yaml", "--from"]).arg(webhooks.path());
        gatehouse_testkit::run_with_input(command.args(["-n", namespace, "-f", "-"]), pod).exits(code);
    }
}
