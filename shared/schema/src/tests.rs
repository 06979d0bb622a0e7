use gatehouse_model::ApiResource;
use serde_json::{Value, json};

use super::*;

fn yaml(text: &str) -> Value {
    gatehouse_manifest::documents("test", text).unwrap().remove(0).value
}

fn schema(api_version: &str, kind: &str) -> Schema {
    Schema::built_in(&ApiResource::guess(api_version, kind, true)).unwrap()
}

fn pod(spec: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": yaml(spec)})
}

#[test]
fn decoding_names_the_field_and_the_likely_slip() {
    let errors =
        schema("v1", "Pod").decode(&pod("containers: [{name: a, imag: a, limits: {}, env: [{name: A, value: 1}]}]"));
    let told: Vec<_> = errors.iter().map(|error| (error.field.as_str(), error.fix.as_deref().unwrap())).collect();
    let expected = [
        ("spec.containers[0].env[0].value", "put the value in quotes"),
        ("spec.containers[0].imag", "rename imag to image"),
        ("spec.containers[0].limits", "move limits under resources"),
    ];
    assert_eq!(told, expected);
    let words = "json: cannot unmarshal number into Go struct field EnvVar.spec.containers.env.value of type string";
    assert_eq!(errors[0].message, words);
}

#[test]
fn zero_values_go_unless_go_can_tell_them_from_unset() {
    let mut pod = pod("{hostPID: false, automountServiceAccountToken: false, nodeSelector: {}, volumes: null, \
                        containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]}");
    schema("v1", "Pod").apply_defaults(&mut pod);
    let spec = &pod["spec"];
    assert!(["hostPID", "nodeSelector", "volumes"].iter().all(|name| spec.get(name).is_none()), "{spec}");
    assert_eq!(spec["automountServiceAccountToken"], false);
    assert_eq!(spec["containers"][0]["resources"], yaml("{limits: {cpu: 500m}, requests: {cpu: 500m}}"));
    let once = pod.clone();
    schema("v1", "Pod").apply_defaults(&mut pod);
    assert_eq!(pod, once);
}

#[test]
fn a_configuration_merges_by_key_and_may_not_set_what_is_atomic() {
    let merged = |object: &str, configuration: &str| {
        let mut object = pod(object);
        schema("v1", "Pod").merge_configuration(&mut object, &json!({"spec": yaml(configuration)})).map(|()| object)
    };
    let two = "containers: [{name: a, image: a}, {name: b, image: b}]";
    let expected = pod("containers: [{name: a, image: a}, {name: b, image: c}, {name: new}]");
    assert_eq!(merged(two, "containers: [{name: b, image: c}, {name: new}]"), Ok(expected));
    assert!(merged(two, "tolerations: [{key: a}]").unwrap_err().ends_with("maps or structs: .spec.tolerations"));
    assert!(merged(two, "hostNet: true").unwrap_err().ends_with(".spec.hostNet: field not declared in schema"));
    let repeated = merged("containers: [{name: a, env: [{name: A}, {name: A}]}]", "hostPID: true").unwrap_err();
    assert!(
        repeated.ends_with(r#".spec.containers[name="a"].env: duplicate entries for key [name="A"]"#),
        "{repeated}"
    );
}

#[test]
fn apply_removes_only_what_was_applied_before() {
    let mut current =
        pod("{nodeName: n1, containers: [{name: a, image: a, args: [x]}, {name: injected}, {name: old}]}");
    let last = pod("containers: [{name: a, image: a, args: [x]}, {name: old}]");
    schema("v1", "Pod").apply(&mut current, &pod("containers: [{name: a, image: b}]"), &last);
    assert_eq!(current, pod("{nodeName: n1, containers: [{name: a, image: b}, {name: injected}]}"));
}

#[test]
fn only_a_later_server_may_know_more() {
    let schema = schema("v1", "Pod");
    assert!(
        schema.is_older_than("v1.99.0-eks-1") && !schema.is_older_than("v1.30.2+k3s1") && !schema.is_older_than("odd")
    );
    assert!(!Schema::untyped().is_older_than("v1.99.0"));
}

#[test]
fn sidecars_run_beside_what_starts_after_them() {
    let cpu = |amount: &str| json!({"requests": {"cpu": amount}});
    let spec = json!({
        "containers": [{"resources": cpu("1")}],
        "initContainers": [{"resources": cpu("3")}, {"restartPolicy": "Always", "resources": cpu("2")}, {"resources": cpu("1500m")}],
    });
    assert_eq!(resources::of_pod(&spec, "requests")["cpu"].to_string(), "3500m");
}
