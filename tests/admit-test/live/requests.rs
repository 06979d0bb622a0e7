//! Creating, updating and deleting, as oneself and as others.

use gatehouse_testkit::{ControlPlane, eventually, run};
use serde_json::{Value, json};

use super::{admit, apply, first, object, pod, stream};

fn config_map(data: Value) -> Value {
    object("v1", "ConfigMap", "settings", json!({"data": data}))
}

#[test]
#[ignore = "needs a control plane"]
fn creates_updates_and_deletes_without_storing() {
    let (plane, namespace) = (ControlPlane::shared(), "live-verbs");
    plane.namespace(namespace);
    let request = |data, flags: &[&str], code| {
        admit(namespace, &stream(&[config_map(data)]), flags).exits(code).json()["requests"][0].take()
    };
    assert_eq!(request(json!({"a": "1"}), &[], 0)["operation"], "CREATE");
    assert_eq!(request(json!({}), &["--delete"], 1)["verdict"], "denied");
    apply(namespace, &[config_map(json!({"a": "1", "b": "2"}))]);

    // As with kubectl apply, a key that was applied before and is gone from the file is removed.
    let update = request(json!({"a": "3"}), &[], 0);
    assert_eq!((&update["operation"], &update["result"]["data"]), (&json!("UPDATE"), &json!({"a": "3"})));
    assert_eq!(update["changes"], json!([]));
    assert_eq!(request(json!({}), &["--delete"], 0)["basis"], "server");
    let stored = plane.request("GET", "/api/v1/namespaces/live-verbs/configmaps/settings", &Value::Null).1;
    assert_eq!(stored["data"], json!({"a": "1", "b": "2"}));
}

#[test]
#[ignore = "needs a control plane"]
fn another_user_is_judged_on_their_own_rights() {
    let (plane, namespace) = (ControlPlane::shared(), "live-users");
    plane.namespace(namespace);
    let objects = stream(&[pod("web")]);
    for flags in [["--as", "bob"], ["--context", "bob"]] {
        let answer = admit(namespace, &objects, &flags).exits(1).json();
        assert_eq!(first(&answer["requests"][0])["source"], "Authorization");
        assert_eq!(answer["requests"][0]["user"], "bob");
    }

    // A user who can read no policy still gets the server's own, definite answer.
    run(plane.kubectl().args(["create", "rolebinding", "bob", "--clusterrole=edit", "--user=bob", "-n", namespace]))
        .exits(0);
    eventually("bob may create Pods", || admit(namespace, &objects, &["--context", "bob"]).code == 0);
    let deployment =
        run(plane.kubectl().args(["create", "deployment", "web", "--image=web:1", "--dry-run=client", "-oyaml"]));
    admit(namespace, &deployment.stdout, &["--context", "bob"]).exits(0);

    let refused = admit(namespace, &objects, &["--context", "bob", "--as", "alice"]).exits(2);
    assert!(refused.stderr.contains("cannot act as that user"), "{refused:?}");
    admit(namespace, &objects, &["--token", "wrong"]).exits(2);
}

#[test]
#[ignore = "needs a control plane"]
fn no_format_shows_a_secrets_values() {
    let (plane, namespace) = (ControlPlane::shared(), "live-secrets");
    plane.namespace(namespace);
    let secret = |data| object("v1", "Secret", "db", json!({"stringData": data}));
    apply(namespace, &[secret(json!({"old": "canary-stored"}))]);
    let objects = stream(&[secret(json!({"new": "canary-sent"}))]);
    for flags in [&["-v", "--show-defaults"][..], &["-ojson", "--show-defaults"], &["--print"], &["-osarif"]] {
        let run = plane.run("admit-test", &[&["-n", namespace, "-f", "-"], flags].concat(), &objects).exits(0);
        let output = run.stdout + &run.stderr;
        assert!(!output.contains("canary") && !output.contains("Y2FuYXJ5"), "{output}");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn the_server_wins_where_the_simulation_knows_less() {
    ControlPlane::shared().namespace("live-wins");
    let body = json!({"spec": {"leaseDurationSeconds": -1}});
    let answer =
        admit("live-wins", &stream(&[object("coordination.k8s.io/v1", "Lease", "x", body)]), &[]).exits(1).json();
    assert_eq!(answer["requests"][0]["basis"], "server");
    assert_eq!(first(&answer["requests"][0])["field"], "spec.leaseDurationSeconds");
}

#[test]
#[ignore = "needs a control plane"]
fn a_policy_that_is_not_installed_is_simulated_beside_the_server() {
    ControlPlane::shared().namespace("live-with");
    let with = ["--with", "examples/shop/cluster/require-team.yaml"];
    let mut labelled = pod("labelled");
    labelled["metadata"]["labels"] = json!({"team": "shop"});
    let answer = admit("live-with", &stream(&[pod("bare"), labelled]), &with).exits(1).json();
    let summary = |index: usize| ["verdict", "basis"].map(|key| answer["requests"][index][key].as_str().unwrap());
    assert_eq!([summary(0), summary(1)], [["denied", "simulated"], ["admitted", "server"]]);
}
