//! Answers about a whole cluster, which need a control plane of their own. One is taken through each stage in turn.

use std::path::Path;

use gatehouse_model::Json;
use gatehouse_testkit::webhook::{Behaviour, Webhook};
use gatehouse_testkit::{ControlPlane, eventually, plugin, project_root, run, run_with_input};
use serde_json::{Value, json};

use super::{define, live};
use crate::kit::{NO_LATEST, admission_policy, column, deployment, pod, printed, stream, tags, yaml};

const CANARY: &str = "canary-4f1c";
const COMMANDS: [&str; 6] =
    ["summary", "scan", "readiness", "readiness --pod-security baseline", "exceptions", "doctor"];

#[test]
#[ignore = "needs a control plane"]
fn a_cluster_from_fresh_to_saved() {
    let (plane, folder) = (ControlPlane::start(&[]), tempfile::tempdir().unwrap());
    a_default_cluster_is_healthy(&plane);
    no_crd_no_reports_and_no_failures_differ(&plane);
    furnish(&plane);
    the_server_accepts_our_reports(&plane);
    the_least_role_is_enough(&plane);
    a_snapshot_gives_the_same_answers_and_no_canary(&plane, &folder.path().join("snapshot.json"));
    one_dead_context_does_not_sink_the_rest(&plane, &folder.path().join("kubeconfig"));
}

fn a_default_cluster_is_healthy(plane: &ControlPlane) {
    let document = live(plane, "doctor -o json").exits(0).json();
    assert!(column(&document["findings"], &["/severity"]).iter().all(|severity| severity == "info"), "{document:#}");
}

fn no_crd_no_reports_and_no_failures_differ(plane: &ControlPlane) {
    assert_eq!(live(plane, "").exits(3).stdout, "No report CRD.\n");
    let fields = yaml(
        r#"
results:
  type: array
  items:
    type: object
    required: [policy]
    x-kubernetes-preserve-unknown-fields: true
    properties:
      result: {type: string, enum: [pass, fail, warn, error, skip]}
      severity: {type: string, enum: [critical, high, medium, low, info]}
"#,
    );
    define(plane, "wgpolicyk8s.io/v1alpha2", "PolicyReport", "policyreports", "Namespaced", &fields);
    define(plane, "wgpolicyk8s.io/v1alpha2", "ClusterPolicyReport", "clusterpolicyreports", "Cluster", &fields);
    assert_eq!(live(plane, "").exits(3).stdout, "No reports.\n");
    let metadata = json!({"name": "clean", "namespace": "default"});
    let results = json!([{"policy": "other", "result": "pass"}]);
    plane.apply(&stream(&[json!({"apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": metadata, "results": results})]));
    assert!(live(plane, "").exits(0).stdout.contains("No failures"));
}

/// Policies of two engines, an exception, a webhook, workloads, and a canary wherever a secret could be.
fn furnish(plane: &ControlPlane) {
    define(plane, "kyverno.io/v1", "ClusterPolicy", "clusterpolicies", "Cluster", &json!({}));
    define(plane, "kyverno.io/v2", "PolicyException", "policyexceptions", "Namespaced", &json!({}));
    plane.namespace("shop");
    let in_shop = |kind, name, field: &str, data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "shop"}, field: data});
    let mut web = deployment("shop", "web", "a:latest");
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": CANARY}]);
    let [mut limited, mut binding] =
        admission_policy("limited", "size(object.spec.containers) <= int(params.data.most)", "Audit", &["shop"]);
    limited["spec"]["paramKind"] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
    binding["spec"]["paramRef"] = json!({"name": "limits", "namespace": "shop", "parameterNotFoundAction": "Allow"});
    let [pinned, pinning] = admission_policy("pinned", NO_LATEST, "Audit", &["shop"]);
    let exception = yaml(
        "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: api, namespace: shop},
          spec: {exceptions: [{policyName: tags, ruleNames: [pinned]}], match: {any: [{resources: {kinds: [Pod], names: [api*]}}]}}}",
    );
    let objects = [
        in_shop("Secret", "password", "stringData", json!({"a": CANARY})),
        in_shop("ConfigMap", "settings", "data", json!({"a": CANARY})),
        in_shop("ConfigMap", "limits", "data", json!({"most": "2"})),
        Webhook::start(Behaviour::Allow).configuration(
            "ValidatingWebhookConfiguration",
            "idle.example.com",
            "unused",
            "pods",
            "Ignore",
        ),
        deployment("shop", "api", "a:1"),
    ];
    let objects = [&objects[..], &[web, limited, binding, pinned, pinning, tags(), exception]].concat();
    // A client-side apply, which copies each object into an annotation.
    run_with_input(plane.kubectl().args(["apply", "-f", "-"]), stream(&objects)).exits(0);
    plane.apply(&std::fs::read_to_string(project_root().join("examples/audit/role.yaml")).unwrap());
    plane.apply(&std::fs::read_to_string(project_root().join("examples/audit/cronjob.yaml")).unwrap());
    eventually("the Pods", || {
        plane.request("GET", "/api/v1/namespaces/shop/pods", &Value::Null).1["items"].items().len() == 2
    });
}

fn the_server_accepts_our_reports(plane: &ControlPlane) {
    let reports = printed(live(plane, "scan -n shop -o policyreport").exits(1));
    plane.apply(&stream(&reports));
    let summary = |command: &str| live(plane, &format!("{command} -n shop -o json")).json()["summary"].take();
    assert_eq!(summary("summary"), summary("scan"));
}

fn the_least_role_is_enough(plane: &ControlPlane) {
    for command in COMMANDS {
        let limited =
            live(plane, &format!("{command} -o json --as system:serviceaccount:policy-audit:policy-audit")).json();
        assert_eq!(limited["gaps"], json!([]), "{command}");
        assert_eq!(limited, live(plane, &format!("{command} -o json")).json(), "{command}");
        // With no rights at all, nothing is clean.
        live(plane, &format!("{command} --context bob")).exits(3);
    }
}

fn a_snapshot_gives_the_same_answers_and_no_canary(plane: &ControlPlane, file: &Path) {
    live(plane, &format!("snapshot {} --as system:serviceaccount:policy-audit:policy-audit", file.display())).exits(0);
    let text = std::fs::read_to_string(file).unwrap();
    // The second is the canary in base64.
    assert!([CANARY, "Y2FuYXJ5LTRmMWM", "last-applied"].iter().all(|secret| !text.contains(secret)));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&file.metadata().unwrap().permissions()) & 0o777, 0o600);
    let saved =
        |words: &str| run(plugin("policy-audit").args(words.split(' ')).args(["-o", "json", "--from"]).arg(file));
    for command in COMMANDS {
        let (live, saved) = (live(plane, &format!("{command} -o json")), saved(command));
        assert_eq!((saved.code, saved.json()), (live.code, live.json()), "{command}");
    }

    the_other_plugins_agree_too(plane, file);
    for typo in [live(plane, "exceptions -n shpo"), saved("exceptions -n shpo")] {
        assert!(typo.exits(2).stderr.contains("no namespace \"shpo\""));
    }

    // Rules that come later and need what was masked.
    let later = file.with_extension("yaml");
    let [env, binding] = admission_policy(
        "later",
        "object.spec.containers.all(c, !has(c.env) || c.env.all(e, e.value != 'x'))",
        "Deny",
        &["shop"],
    );
    let [mut data, mut bound] =
        admission_policy("later", "!has(object.data) || !('b' in object.data)", "Deny", &["shop"]);
    data["spec"]["matchConstraints"]["resourceRules"][0]["resources"] = json!(["configmaps", "secrets"]);
    bound["spec"]["matchResources"]["resourceRules"] = Value::Null;
    for (policy, resource) in
        [([env, binding], "pod/web*"), ([data.clone(), bound.clone()], "configmap/settings"), ([data, bound], "secret")]
    {
        std::fs::write(&later, stream(&policy)).unwrap();
        let document =
            saved(&format!("scan --with {} --policy later --resource {resource}", later.display())).exits(3).json();
        assert_eq!(column(&document["results"], &["/result"]), ["unknown"], "{resource}");
    }

    live(plane, &format!("snapshot {} --keep-values", file.display())).exits(0);
    assert!(!std::fs::read_to_string(file).unwrap().contains("Y2FuYXJ5LTRmMWM"));
    assert!(std::fs::read_to_string(file).unwrap().contains(CANARY));
}

fn the_other_plugins_agree_too(plane: &ControlPlane, file: &Path) {
    let both = |name: &str, words: &str, input: &str| {
        let words: Vec<&str> = words.split(' ').chain(["-o", "json"]).collect();
        let saved = run_with_input(plugin(name).args(&words).arg("--from").arg(file), input);
        let live = plane.run(name, &words, input);
        assert_eq!(saved.code, live.code, "{words:?}: {saved:?}");
        [saved.json(), live.json()]
    };
    let account = "system:serviceaccount:policy-audit:policy-audit";
    for words in [
        "list secrets -A --expand",
        "get /metrics",
        "delete clusterpolicies",
        "rights sa/policy-audit/policy-audit --all",
        "matrix pods -n shop --all",
        "sa default -n shop",
        "become --all",
    ] {
        let [saved, live] = both("whocan", words, "");
        assert_eq!(saved, live, "{words}");
    }
    // The server decides these live, so only the basis may differ.
    for verb in ["list", "delete"] {
        let [saved, live] = both("whocan", &format!("can-i {verb} pods -n shop --as {account}"), "");
        assert_eq!((&saved["allowed"], &saved["grants"]), (&live["allowed"], &live["grants"]), "{verb}");
    }
    let mut privileged = pod("policy-audit", "privileged", "a:1");
    privileged["spec"]["hostPID"] = true.into();
    let objects =
        [deployment("shop", "api", "a:2"), pod("shop", "new", "a:latest"), privileged, pod("nowhere", "lost", "a:1")];
    let [saved, live] = both("admit-test", "-f -", &stream(&objects))
        .map(|document| column(&document["requests"], &["/object/name", "/verdict", "/pods/verdict"]));
    assert_eq!(saved, live);
    assert_eq!((live[0].as_str(), live[3].as_str()), ("api admitted admitted", "lost denied"));
}

fn one_dead_context_does_not_sink_the_rest(plane: &ControlPlane, file: &Path) {
    // A port of ours that hangs up on every caller.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let mut config: Value = serde_json::from_slice(&std::fs::read(plane.file("kubeconfig")).unwrap()).unwrap();
    let mut dead = config["clusters"][0].clone();
    (dead["name"], dead["cluster"]["server"]) = ("dead".into(), server.into());
    config["clusters"].push(dead);
    config["contexts"] =
        json!([config["contexts"][0], {"name": "dead", "context": {"cluster": "dead", "user": "admin"}}]);
    std::fs::write(file, config.to_string()).unwrap();

    let both = |words: &str| live(plane, &format!("{words} --kubeconfig {}", file.display()));
    let document = both("scan --all-contexts -o json").exits(1).json();
    assert_eq!(document["contexts"][0]["summary"], live(plane, "scan -o json").json()["summary"]);
    assert!(document["contexts"][1]["context"] == "dead" && document["contexts"][1]["error"].is_string());
    assert!(both("scan --context admin --context dead --policy limited").exits(3).stderr.contains("context dead"));
}
