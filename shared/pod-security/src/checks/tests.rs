use serde_json::{Value, json};

use super::*;

/// A Pod that meets `restricted`, with these fields laid over its spec.
fn pod(fields: Value) -> Value {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let mut spec = json!({
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "app", "image": "app:1", "securityContext": context}],
    });
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"spec": spec})
}

fn ids(level: Level, minor: u32, pod: &Value) -> Vec<&'static str> {
    check(level, Version::Minor(minor), pod).iter().map(|violation| violation.id).collect()
}

#[test]
fn the_table_is_in_the_servers_order() {
    assert!(CHECKS.is_sorted_by_key(|check| (check.level, check.id)));
}

#[test]
fn a_restricted_check_replaces_its_baseline_one_once_it_exists() {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"add": ["NET_RAW"], "drop": ["ALL"]}});
    let pod = pod(json!({"containers": [{"name": "app", "securityContext": context}]}));
    assert_eq!(ids(Level::Restricted, 21, &pod), ["capabilities_baseline"]);
    assert_eq!(ids(Level::Restricted, 22, &pod), ["capabilities_restricted"]);
    assert!(ids(Level::Privileged, 22, &pod).is_empty());
}

#[test]
fn a_user_namespace_excuses_root_from_1_35() {
    let context = json!({"runAsUser": 0, "procMount": "Unmasked", "allowPrivilegeEscalation": false,
        "runAsNonRoot": false, "capabilities": {"drop": ["ALL"]}});
    let pod = pod(json!({"hostUsers": false, "containers": [{"name": "app", "securityContext": context}]}));
    assert_eq!(ids(Level::Restricted, 34, &pod), ["procMount", "runAsNonRoot", "runAsUser"]);
    assert_eq!(ids(Level::Restricted, 35, &pod), ["procMount_restricted"]);
    assert!(ids(Level::Baseline, 35, &pod).is_empty());
}

#[test]
fn sysctls_become_safe_by_version() {
    let pod = pod(json!({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_notsent_lowat"}]}}));
    assert_eq!(ids(Level::Baseline, 36, &pod), ["sysctls"]);
    assert!(ids(Level::Baseline, 37, &pod).is_empty());
}

#[test]
fn offences_name_the_field_the_values_and_the_container() {
    let context = json!({"capabilities": {"add": ["SYS_TIME", "CHOWN", "NET_RAW"]}});
    let pod = pod(json!({"initContainers": [{"name": "clock", "image": "ntp:4", "securityContext": context}]}));
    let [violation] = &check(Level::Baseline, Version::Latest, &pod)[..] else { panic!("not one violation") };
    let [offence] = &violation.offences[..] else { panic!("not one offence") };
    assert_eq!(violation.control, "Capabilities");
    assert_eq!(offence.field, "spec.initContainers[0].securityContext.capabilities.add");
    assert_eq!(offence.values(), ["NET_RAW", "SYS_TIME"]);
    assert_eq!(offence.container.as_ref().unwrap().image, "ntp:4");
}
