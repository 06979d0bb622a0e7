//! The main query, from files.

use super::*;

/// The names of the matching bindings, less the built-in ones.
fn bindings(objects: &[Value], words: &str) -> Vec<String> {
    let answer = ask(objects, &format!("{words} -o json")).exits(0).json();
    let names = [each(&answer["roleBindings"], "/name"), each(&answer["clusterRoleBindings"], "/name")].concat();
    names.into_iter().filter(|name| !name.starts_with("system:") && *name != "cluster-admin").map(Into::into).collect()
}

#[test]
fn prints_the_columns_and_keys_of_aquas_plugin() {
    let objects = [role("shop", "reader", &["get pods"]), binding("shop", "readers", "Role/reader", &["/web"])];
    let table = ask(&objects, "get po -n shop").exits(0).stdout;
    let lines: Vec<String> = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "ROLEBINDING NAMESPACE SUBJECT TYPE SA-NAMESPACE",
        "readers shop web ServiceAccount shop",
        "",
        "CLUSTERROLEBINDING SUBJECT TYPE SA-NAMESPACE",
    ];
    assert_eq!(lines[..4], expected);
    let entry = json!({
        "name": "readers", "namespace": "shop",
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "web", "namespace": "shop"}],
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
    });
    assert_eq!(ask(&objects, "get po -A -o json").exits(0).json()["roleBindings"], json!([entry]));
}

#[test]
fn asks_in_the_scope_that_the_server_would_use() {
    let objects = grant("shop", "local", "ann", &["* *.*"]);
    let cases = [
        ("get nodes -n shop", false),
        ("get nodes -A", false),
        ("get ns -n shop", false),
        ("delete ns/shop -n other", true),
        ("delete ns/other -n shop", false),
        ("create ns/shop", false),
        ("bind clusterroles/admin -n shop", true),
        ("escalate clusterroles -n shop", false),
        ("impersonate users -n shop", false),
        ("impersonate sa -n shop", true),
        ("-n shop get sa", true),
        ("* * -n shop", true),
    ];
    for (words, allowed) in cases {
        assert_eq!(!bindings(&objects, words).is_empty(), allowed, "{words}");
    }
}

#[test]
fn a_signers_domain_grants_its_signers() {
    let objects = grant("", "domain", "ann", &["approve signers.certificates.k8s.io example.com/*"]);
    assert_eq!(bindings(&objects, "approve signers/example.com/web"), ["domain"]);
    assert_eq!(bindings(&objects, "approve signers/example.org/web"), [""; 0]);
}

#[test]
fn slips_are_named() {
    let objects = grant("", "widgets", "ann", &["frob widgets.example.com"]);
    assert!(ask(&objects, "create pods/exec").exits(0).stderr.contains("create pods --subresource exec"));
    assert!(ask(&objects, "lsit pods").exits(2).stderr.contains("did you mean \"list\""));
    assert!(ask(&objects, "get deploymnts.apps").exits(2).stderr.contains("did you mean \"deployments\""));
    assert!(ask(&objects, "get /metrics --subresource x").exits(2).stdout.is_empty());
    assert_eq!(bindings(&objects, "frob widgets"), ["widgets"]);
}

#[test]
fn a_rule_that_the_server_would_refuse_is_an_error_with_its_line() {
    let head = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\nrules:\n";
    let good = "- {apiGroups: [''], resources: [pods], verbs: [get]}\n";
    let cases = [
        ("- {apiGroups: [''], resources: [secrets], resourceName: [a], verbs: [get]}", "resourceName"),
        ("- {resources: [secrets], verbs: [get]}", "API group"),
    ];
    for (bad, cause) in cases {
        let run = run_with_input(plugin("whocan").args(["get", "secrets", "-f", "-"]), format!("{head}{good}{bad}"));
        let message = run.exits(2).stderr;
        assert!(message.contains(":6: Role default/a: rules[1]") && message.contains(cause), "{message}");
    }
}

#[test]
fn expand_lists_the_accounts_in_a_group_and_their_workloads() {
    let mut objects = grant("shop", "all", "@system:serviceaccounts:shop", &["get limitranges"]);
    objects.extend([deployment("shop", "web", "web"), deployment("shop", "cache", ""), deployment("lab", "x", "x")]);
    let answer = ask(&objects, "get limitranges -n shop --expand -o json").exits(0).json();
    let outside_system = items(&answer["serviceAccounts"]).iter().filter(|a| a["namespace"] != "kube-system");
    let accounts = Value::from_iter(outside_system.cloned());
    assert_eq!(each(&accounts, "/name"), ["default", "web"]);
    assert_eq!(each(&accounts, "/workloads/0/name"), ["cache", "web"]);
}
