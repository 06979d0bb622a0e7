//! A caller who may see little, and what only the server knows.

use super::*;

#[test]
#[ignore = "needs a control plane"]
fn rights_in_one_namespace_give_a_partial_answer() {
    let plane = ControlPlane::shared();
    plane.namespace("access-partial");
    let objects = [
        role("access-partial", "auditor", &["get,list roles.rbac", "get,list rolebindings.rbac", "get pods"]),
        binding("access-partial", "auditor", "Role/auditor", &["access-auditor"]),
        binding("access-partial", "viewers", "ClusterRole/view", &["@access-viewers"]),
    ];
    create(plane, &objects);
    let token = plane.request("POST", "/api/v1/namespaces/access-partial/serviceaccounts/default/token", &json!({})).1;
    create(plane, &[binding("access-partial", "robot", "Role/auditor", &["access-partial/default"])]);
    settle(plane, "access-partial", "access-partial-mark");
    let token = token["status"]["token"].as_str().unwrap();
    let limited = |words: &str| ask_live(plane, &format!("{words} -n access-partial --token {token}"));

    let answer = limited("get pods -o json").exits(3).json();
    assert_eq!(each(&answer["roleBindings"], "/name"), ["auditor", "robot"]);
    assert_eq!(each(&answer["undecided"], "/name"), ["viewers"]);
    let gaps = answer["gaps"].to_string();
    assert!(gaps.contains("ClusterRoleBinding objects") && gaps.contains("ClusterRole objects"), "{gaps}");
    assert!(!limited("delete pods").exits(3).stdout.contains("No subjects"));

    assert!(gaps.contains("objects: forbidden to User"), "{gaps}");
    for command in ["get pods", "rights", "matrix pods", "become"] {
        assert!(ask_live(plane, &format!("{command} -n access-partail")).exits(2).stderr.contains("no namespace"));
    }

    // The server still answers for the caller.
    assert_eq!(limited("can-i get pods -o json").exits(0).json()["basis"], "server");
    limited("can-i delete pods").exits(1);
    assert!(limited("can-i --list").exits(0).stdout.contains("rolebindings.rbac.authorization.k8s.io"));
    assert_eq!(limited("matrix -o json").json()["basis"], "server");
    // It will not answer for anybody else.
    limited("can-i get pods --as access-auditor").exits(0);
    assert!(limited("can-i delete pods --as access-auditor").exits(3).stdout.starts_with("unknown\n"));
    for command in ["rights", "become", "sa default", "matrix pods"] {
        assert_ne!(limited(&format!("{command} -o json")).exits(3).json()["gaps"], json!([]), "{command}");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn can_i_says_when_another_authorizer_allows() {
    let words = "can-i get nodes/access-node --as system:node:access-node --as-group system:nodes -o json";
    let answer = ask_live(ControlPlane::shared(), words).exits(0).json();
    assert_eq!((&answer["authorizer"], &answer["basis"]), (&json!("other"), &json!("server")));
}

#[test]
#[ignore = "needs a control plane"]
fn with_changes_the_live_answer_and_writes_nothing() {
    let plane = ControlPlane::shared();
    plane.namespace("access-with");
    let objects = grant("access-with", "access-with", "access-ann", &["get pods"]);
    let change = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let with = |words: &str| plane.run("whocan", &words.split(' ').collect::<Vec<_>>(), &change.to_string());
    assert_eq!(
        with("can-i get pods -n access-with --as access-ann --with - -o json").exits(0).json()["basis"],
        "simulated"
    );
    assert_eq!(each(&with("diff --with - -o json").exits(1).json()["gains"], "/subject/name"), ["access-ann"]);
    ask_live(plane, "can-i get pods -n access-with --as access-ann").exits(1);
    assert_eq!(ask_live(plane, "sa access-with/gone -o json").exits(1).json()["exists"], false);
}
