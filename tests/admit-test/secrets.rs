//! A Secret's values stay hidden wherever a slip or a policy takes them.

use gatehouse_testkit::{plugin, run, run_with_input};

const STATE: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: default}
stringData: {token: canary-state, user: postgres}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: leaky}
spec:
  rules:
  - name: clone
    match: {any: [{resources: {kinds: [Pod]}}]}
    generate: {apiVersion: v1, kind: Secret, name: copy, namespace: shop, clone: {namespace: default, name: registry}}
  - name: copy
    match: {any: [{resources: {kinds: [Secret]}}]}
    generate: {apiVersion: v1, kind: ConfigMap, name: copy, namespace: shop, data: {data: {a: "{{request.object.data.a}}"}}}
  - name: quote
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    context: [{name: found, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/db}}]
    validate: {failureAction: Audit, message: "{{request.object.data.engine}} {{base64_decode(found.data.a)}}", deny: {}}
"#;

const OBJECTS: &str = "
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: canary-sent}}
---
{apiVersion: v1, kind: Secret, metadata: {name: slip}, stringdata: {a: canary-slip}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {engine: postgres}}
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: migrate-}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
";

fn assert_hidden(output: &str) {
    assert!(!output.contains("canary") && !output.contains("Y2FuYXJ5"), "{output}");
}

#[test]
fn no_format_shows_what_policies_clone_copy_or_quote() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("state.yaml"), STATE).unwrap();
    for format in ["-v", "--print", "-ojson", "-oyaml", "-osarif", "-ojunit", "-ocsv", "-omarkdown"] {
        let mut command = plugin("admit-test");
        command.arg("--from").arg(folder.path()).args(["-n", "shop", "-f", "-", format]);
        let run = run_with_input(&mut command, format!("---{OBJECTS}")).exits(1);
        assert_hidden(&format!("{}{}", run.stdout, run.stderr));
        if format == "-ojson" {
            let requests = &run.json()["requests"];
            assert_eq!(requests[0]["effects"][0]["object"]["data"]["a"], "(hidden)");
            assert!(requests[2]["steps"].to_string().contains("postgres (hidden)"), "{}", requests[2]);
            assert_eq!(requests[3]["object"]["name"], "migrate-");
            assert_eq!(requests[3]["pods"]["effects"][0]["object"]["kind"], "Secret");
        }
    }
}

#[test]
fn a_suite_compares_a_secrets_values_without_showing_them() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("state.yaml"), STATE).unwrap();
    for (token, code) in [("canary-state", 0), ("canary-other", 1)] {
        let suite = serde_json::json!({"apiVersion": "gatehouse/v1", "kind": "Suite", "state": ["state.yaml"], "cases": [{
            "name": "a Pod brings the registry's token",
            "object": {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
                "spec": {"containers": [{"name": "web", "image": "web"}]}},
            "expect": {"generates": [{"kind": "Secret", "stringData": {"token": token}}]},
        }]});
        std::fs::write(folder.path().join("admit-test.yaml"), suite.to_string()).unwrap();
        assert_hidden(&run(plugin("admit-test").arg("run").arg(folder.path())).exits(code).stdout);
    }
}
