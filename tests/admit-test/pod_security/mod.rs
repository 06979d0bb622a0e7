//! Pod Security from files, and its wording beside the real server's.

mod pods;

use gatehouse_testkit::{ControlPlane, Run, plugin, run, run_with_input};
use serde_json::{Value, json};

fn namespace(name: &str, labels: &[(&str, &str)]) -> Value {
    let labels: Value =
        labels.iter().map(|(key, value)| (format!("pod-security.kubernetes.io/{key}"), *value)).collect();
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

fn pod(name: &str, namespace: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "app", "image": "app:1"}]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

fn deployment(namespace: &str) -> Value {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": pod("", "", json!({"hostPID": true}))["spec"]});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": namespace},
        "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}})
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn admit(state: &[Value], objects: &[Value]) -> Run {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&file, list(state)).unwrap();
    run_with_input(plugin("admit-test").arg("--from").arg(file.path()).args(["-f", "-", "-o", "json"]), list(objects))
}

/// The messages of the failed Pod Security steps with an action.
fn failures<'a>(judged: &'a Value, action: &str) -> Vec<&'a str> {
    let steps = judged["steps"].as_array().unwrap().iter();
    let failed =
        steps.filter(|step| step["source"] == "PodSecurity" && step["outcome"] == "fail" && step["action"] == action);
    failed.map(|step| step["message"].as_str().unwrap()).collect()
}

/// The server tells every violation in one message.
fn joined(messages: &[&str]) -> String {
    let rest = messages.iter().skip(1).map(|message| message.split_once("\": ").unwrap().1);
    messages.iter().copied().take(1).chain(rest).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_workload_is_warned_and_its_pods_are_denied() {
    let answer = admit(&[namespace("shop", &[("enforce", "baseline")])], &[deployment("shop")]).exits(1).json();
    let (workload, pods) = (&answer["requests"][0], &answer["requests"][0]["pods"]);
    assert_eq!((&workload["verdict"], &pods["verdict"]), (&json!("admitted"), &json!("denied")));
    assert_eq!(
        failures(workload, "warn"),
        [r#"would violate PodSecurity "baseline:latest": host namespaces (hostPID=true)"#]
    );
    assert_eq!(failures(pods, "deny"), [r#"violates PodSecurity "baseline:latest": host namespaces (hostPID=true)"#]);
}

#[test]
fn each_violation_is_told_once_under_its_strongest_mode() {
    let state = namespace("shop", &[("enforce", "baseline"), ("warn", "restricted"), ("audit", "restricted")]);
    let answer = admit(&[state], &[pod("a", "shop", json!({"hostPID": true}))]).exits(1).json();
    let counts = ["deny", "warn", "audit"].map(|action| failures(&answer["requests"][0], action).len());
    assert_eq!(counts, [1, 4, 0]);
}

#[test]
fn a_stored_pod_is_checked_again_only_when_an_image_changes() {
    let stored = pod("a", "shop", json!({"hostPID": true}));
    let (mut labelled, mut updated) = (stored.clone(), stored.clone());
    labelled["metadata"]["labels"] = json!({"a": "b"});
    updated["spec"]["containers"][0]["image"] = json!("app:2");
    let state = [namespace("shop", &[("enforce", "baseline")]), stored];
    admit(&state, &[labelled]).exits(0);
    assert_eq!(failures(&admit(&state, &[updated]).exits(1).json()["requests"][0], "deny").len(), 1);
}

#[test]
fn a_namespace_that_the_files_lack_is_an_assumption() {
    let answer = admit(&[namespace("lab", &[])], &[pod("a", "shop", json!({"hostPID": true}))]).exits(0);
    assert!(answer.stdout.contains("Namespace shop has no Pod Security labels"), "{}", answer.stdout);
}

#[test]
fn a_misspelt_label_is_pointed_out() {
    let answer = admit(&[namespace("lab", &[])], &[namespace("shop", &[("enforced", "restricted")])]).exits(0).json();
    assert_eq!(
        failures(&answer["requests"][0], "warn"),
        ["the label pod-security.kubernetes.io/enforced has no effect"]
    );
}

#[test]
#[ignore = "needs a control plane"]
fn random_pods_get_the_servers_words() {
    let (plane, mut random) = (ControlPlane::shared(), fastrand::Rng::with_seed(4));
    let mut namespaces = Vec::new();
    for level in ["baseline", "restricted"] {
        for version in ["v1.0", "v1.18", "v1.22", "v1.24", "v1.30", "v1.34"] {
            let name = format!("pss-{level}-{}", version.replace('.', "-"));
            namespaces.push(namespace(&name, &[("enforce", level), ("enforce-version", version)]));
        }
    }
    plane.apply(&list(&namespaces));
    let names: Vec<_> = namespaces.iter().map(|it| it["metadata"]["name"].as_str().unwrap()).collect();
    for name in &names {
        let path = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
        gatehouse_testkit::eventually("the default ServiceAccount", || {
            plane.request("GET", &path, &Value::Null).0 == 200
        });
    }
    let pods: Vec<_> = (0..600).map(|index| pods::random(&mut random, index, names[index % names.len()])).collect();
    let (answer, mut counts) = (admit(&namespaces, &pods).json(), [0, 0]);
    for (pod, judged) in pods.iter().zip(answer["requests"].as_array().unwrap()) {
        let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", pod["metadata"]["namespace"].as_str().unwrap());
        let (code, body) = plane.request("POST", &path, pod);
        // Some mixes of fields are invalid, and never reach admission.
        if code != 422 {
            let theirs = body["message"].as_str().map_or("", |text| text.split_once("is forbidden: ").unwrap().1);
            assert_eq!(joined(&failures(judged, "deny")), theirs, "{pod}");
            counts[usize::from(code == 403)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count > 200), "admitted and denied: {counts:?}");
}

#[test]
#[ignore = "needs a control plane"]
fn namespaces_and_workloads_get_the_servers_words() {
    let (plane, name) = (ControlPlane::shared(), "pss-tightened");
    plane.namespace(name);
    let specs = [json!({"hostPID": true}), json!({"hostIPC": true}), json!({"hostPID": true}), json!({})];
    let pods: Vec<_> =
        specs.into_iter().enumerate().map(|(index, spec)| pod(&format!("p{index}"), name, spec)).collect();
    plane.apply(&list(&pods));
    let warnings = |object: &Value| {
        let flags = ["apply", "--server-side", "--dry-run=server", "-f", "-"];
        let stderr = run_with_input(plane.kubectl().args(flags), object.to_string()).exits(0).stderr;
        Vec::from_iter(stderr.lines().filter_map(|line| line.strip_prefix("Warning: ")).map(str::to_owned))
    };

    let tightened = namespace(name, &[("enforce", "restricted"), ("enforce-version", "v1.30")]);
    let answer = admit(&[pods, vec![namespace(name, &[])]].concat(), std::slice::from_ref(&tightened)).exits(0).json();
    assert_eq!(failures(&answer["requests"][0], "warn").len(), 3);
    assert_eq!(failures(&answer["requests"][0], "warn"), warnings(&tightened));

    plane.apply(&tightened.to_string());
    gatehouse_testkit::eventually("the new labels", || !warnings(&deployment(name)).is_empty());
    let answer = admit(&[tightened], &[deployment(name)]).exits(1).json();
    assert_eq!([joined(&failures(&answer["requests"][0], "warn"))], warnings(&deployment(name))[..]);

    for (label, value) in [("enforce", "strict"), ("warn-version", "1.30")] {
        let answer = admit(&[namespace(name, &[])], &[namespace(name, &[(label, value)])]).exits(1).json();
        let label = format!("pod-security.kubernetes.io/{label}={value}");
        let theirs = run(plane.kubectl().args(["label", "--dry-run=server", "--overwrite", "namespace", name, &label]));
        assert!(theirs.stderr.trim_end().ends_with(failures(&answer["requests"][0], "deny")[0]), "{}", theirs.stderr);
    }
}
