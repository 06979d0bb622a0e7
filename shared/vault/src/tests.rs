use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gatehouse_model::Json;
use serde_json::{Value, json};

use crate::annotations::PREFIX;
use crate::defaults::Defaults;
use crate::inject::inject;
use crate::missing_agent;
use crate::mistakes::{CHECKS, Subject};

fn pod(annotations: &Value, spec: &Value) -> Value {
    let mut own = json!({"agent-inject": "true", "role": "app"});
    json_patch::merge(&mut own, annotations.as_object().map_or(&json!({}), |_| annotations));
    let annotations: Value = own.entries().map(|(name, value)| (format!("{PREFIX}{name}"), value.clone())).collect();
    let mount =
        json!({"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true});
    let mut pod = json!({"kind": "Pod", "metadata": {"annotations": annotations}, "spec": {
        "containers": [{"name": "app", "image": "app:1", "volumeMounts": [mount]}],
        "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
    }});
    spec.entries().for_each(|(key, value)| pod["spec"][key] = value.clone());
    pod
}

/// One entry for each field of a container, and for each item of a named list beside the order of its names.
fn flatten(fields: &Value, prefix: &str, flat: &mut BTreeMap<String, Value>) {
    for (key, value) in fields.entries().filter(|(key, _)| *key != "name") {
        let path = format!("{prefix}{key}");
        let names: Vec<_> = value.items().iter().filter_map(|item| item["name"].as_str()).collect();
        flat.insert(path.clone(), if names.is_empty() { value.clone() } else { names.join(" ").into() });
        for (name, item) in names.into_iter().zip(value.items()) {
            if prefix.is_empty() && key != "volumes" {
                flatten(item, &format!("{name}."), flat);
            } else if name == "VAULT_CONFIG" {
                let config = serde_json::from_slice(&BASE64_STANDARD.decode(item["value"].text()).unwrap()).unwrap();
                flatten(&config, &format!("{path}.{name}."), flat);
            } else {
                let rest = item.entries().filter(|(key, _)| *key != "name").map(|(key, it)| (key.clone(), it.clone()));
                flat.insert(format!("{path}.{name}"), rest.collect());
            }
        }
    }
}

#[test]
fn agrees_with_the_real_injector() {
    let cases = gatehouse_manifest::documents("cases.yaml", include_str!("cases.yaml")).unwrap().remove(0).value;
    let defaults = Defaults::of(&Value::Null).annotations;
    for case in cases.items() {
        let (name, before) = (case["name"].text(), pod(&case["annotations"], &case["spec"]));
        let result = inject(&before, case["namespace"].as_str().unwrap_or("shop"), &defaults);
        assert_eq!(result.as_ref().err().map(|it| it.message.as_str()), case["refused"].as_str(), "{name}");
        let injection = result.ok().flatten();
        assert_eq!(injection.is_some(), case["changes"].is_object(), "{name}");
        let Some(injection) = injection else { continue };

        let mut expected = BTreeMap::new();
        expected.extend(
            [&cases[0], case].iter().flat_map(|it| it["changes"].entries()).map(|(k, v)| (k.clone(), v.clone())),
        );
        let containers = format!("{} {}", expected["containers"].text(), expected["initContainers"].text());
        let is_left_out =
            |owner: &str| owner.starts_with("vault-agent") && !containers.split(' ').any(|it| it == owner);
        expected.retain(|path, value| !value.is_null() && !path.split('.').next().is_some_and(is_left_out));
        let mut found = BTreeMap::new();
        flatten(&injection.pod["spec"], "", &mut found);
        for path in expected.keys().chain(found.keys()) {
            assert_eq!(found.get(path), expected.get(path), "{name}: {path}");
        }
        assert!(missing_agent(&before) && !missing_agent(&injection.pod), "{name}");
    }
}

#[test]
fn the_configuration_is_the_injectors_byte_for_byte() {
    let pod = pod(&json!({"agent-inject-template-a": "<&>"}), &Value::Null);
    let injected = inject(&pod, "shop", &Defaults::of(&Value::Null).annotations).unwrap().unwrap().pod;
    let text = BASE64_STANDARD.decode(injected["spec"]["containers"][1]["env"][5]["value"].text()).unwrap();
    let expected = concat!(
        r#"{"auto_auth":{"method":{"type":"kubernetes","mount_path":"auth/kubernetes","config":{"role":"app","#,
        r#""token_path":"/var/run/secrets/kubernetes.io/serviceaccount/token"}},"sink":[{"type":"file","config":"#,
        r#"{"path":"/home/vault/.vault-token"}}]},"exit_after_auth":false,"pid_file":"/home/vault/.pid","vault":"#,
        r#"{"address":"http://vault.vault.svc:8200"},"template":[{"destination":"/vault/secrets/a","contents":"#,
        r#""\u003c\u0026\u003e","left_delimiter":"{{","right_delimiter":"}}"}],"template_config":{"exit_on_retry_failure":true}}"#,
    );
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

#[test]
fn the_injectors_environment_wins_over_its_flags() {
    let defaults = Defaults::of(&json!({
        "args": ["agent-inject", "-cpu-limit=1", "--memory-limit", "1Gi", "-revoke-on-shutdown", "2>&1"],
        "env": [
            {"name": "AGENT_INJECT_CPU_LIMIT", "value": "2"},
            {"name": "AGENT_INJECT_MEM_REQUEST", "value": ""},
            {"name": "AGENT_INJECT_VAULT_IMAGE", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}},
        ],
    }));
    let names = ["agent-limits-cpu", "agent-limits-mem", "agent-revoke-on-shutdown", "agent-requests-mem"];
    assert_eq!(names.map(|name| defaults.annotations.text(name)), ["2", "1Gi", "true", "64Mi"]);
    assert_eq!(defaults.unseen, [("agent-image", "AGENT_INJECT_VAULT_IMAGE".into())]);
}

fn mistakes(object: &Value, path: &[&str]) -> Vec<(&'static str, String)> {
    let Some(subject) = Subject::new(object, path) else { return Vec::new() };
    let found = CHECKS.iter().flat_map(|(rule, check)| check(&subject).into_iter().map(|it| (*rule, it)));
    found.map(|(rule, it)| (rule, format!("{} {}", it.message, it.fix))).collect()
}

#[track_caller]
fn assert_one(found: &[(&str, String)], rule: &str, words: &str) {
    assert!(matches!(found, [(found, text)] if *found == rule && text.contains(words)), "{found:?}");
}

#[test]
fn a_misspelt_key_gets_the_right_one() {
    for (typed, meant) in [
        ("agent-inject-secrets-db", "agent-inject-secret-db"),
        ("agent-inject-secert-db-admin", "agent-inject-secret-db-admin"),
        ("agent-inject-secret", "agent-inject-secret-NAME"),
        ("agent-prepopulate-only", "agent-pre-populate-only"),
        ("agent-limits-memory", "agent-limits-mem"),
        ("init-first", "agent-init-first"),
    ] {
        assert_one(
            &mistakes(&pod(&json!({typed: "x"}), &Value::Null), &[]),
            "unknown-annotation",
            &format!("{PREFIX}{meant}."),
        );
    }
    let annotated = |key: &str| mistakes(&json!({"metadata": {"annotations": {key: "true"}}}), &[]);
    assert_one(
        &annotated("vault.hashicorp.io/agent-inject"),
        "unknown-annotation",
        "Rename it to vault.hashicorp.com/agent-inject.",
    );
    assert_eq!(annotated("consul.hashicorp.com/connect-inject"), []);
}

#[test]
fn a_template_must_close_what_it_opens() {
    let check = |text: &str| {
        mistakes(&pod(&json!({"agent-inject-secret-a": "kv/a", "agent-inject-template-a": text}), &Value::Null), &[])
    };
    for text in [
        r#"{{- with secret "kv/a" -}}{"a": {"b": {{ .Data.b | toJSON }}}}{{- end }}"#,
        r#"{{/* don't "close */}}{{ printf "}}{{\"" }}{{ if .a }}a{{ else if .b }}b{{ end }}"#,
    ] {
        assert_eq!(check(text), [], "{text}");
    }
    for (text, problem) in [
        (r#"{{ with secret "kv/a" }}{{ .Data.a }{{ end }}"#, "a {{ with no }}"),
        (r#"{{ with secret "kv/a" }}{ .Data.a }}{{ end }}"#, "a }} with no {{"),
        (r#"{{ with secret "kv/a" }}{{ .Data.a }}"#, "`with` without its `end`"),
        ("{{ .a }}{{ end }}", "closes nothing"),
    ] {
        assert_one(&check(text), "unbalanced-template", problem);
    }
}

#[test]
fn warns_where_the_injector_would_do_nothing_or_harm() {
    let of_pod = |annotations| mistakes(&pod(&annotations, &Value::Null), &[]);
    assert_eq!(of_pod(json!({"agent-inject-secret-db": "kv/db", "agent-inject-template-file-db": "/a"})), []);
    assert_eq!(of_pod(json!({"agent-inject": "false", "agent-inject-secret-db": "kv/db"})), []);
    assert_one(&of_pod(json!({"agent-inject": null})), "not-enabled", "no agent");
    assert_one(&of_pod(json!({"agent-inject-status": "injected"})), "copied-status", "already marked");
    assert_one(&of_pod(json!({"agent-inject-containers": "app, web"})), "unknown-container", "\" web\"");
    let orphan = json!({"agent-inject-secret-config": "kv/a", "agent-inject-template-confg": "a"});
    assert_one(&of_pod(orphan), "template-without-secret", "agent-inject-template-config.");

    let (template, path) = (pod(&Value::Null, &Value::Null), ["spec", "template"]);
    let deployment = json!({"kind": "Deployment", "metadata": template["metadata"], "spec": {"template": {}}});
    assert_one(
        &mistakes(&deployment, &path),
        "annotations-on-workload",
        "Move them to spec.template.metadata.annotations.",
    );
    assert_one(
        &mistakes(&json!({"kind": "Job", "spec": {"template": template}}), &path),
        "job-with-sidecar",
        "never end",
    );
}
