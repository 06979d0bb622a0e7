//! The same Rego through admit-test and through OPA.

use std::fs;
use std::process::Command;

use gatehouse_testkit::{plugin, run, run_with_input};
use serde_json::{Value, json};

fn pod() -> Value {
    json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web", "tier": "shop"}},
        "spec": {"securityContext": {"runAsNonRoot": false}, "containers": [
            {"name": "a", "image": "nginx:1", "securityContext": {"privileged": false}, "ports": [{"containerPort": 80}]},
            {"name": "c", "image": "busybox"},
        ]},
    })
}

#[test]
#[ignore = "needs opa"]
fn every_construct_gives_opas_messages() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| {
        fs::write(folder.path().join(name), text).map(|()| folder.path().join(name)).unwrap()
    };
    let parameters = json!({"limit": 3, "names": ["a", "b"], "nothing": null});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"selector": {"app": "web"}}});

    let sections = include_str!("constructs.rego").split("\n## ").skip(1).map(|text| text.split_once('\n').unwrap());
    let sections: Vec<_> = sections.map(|(title, rules)| (title, format!("package t\n{rules}"))).collect();
    let mut state = vec![service.clone()];
    for (index, (title, rego)) in sections.iter().enumerate() {
        let (name, kind) = (format!("t{index}"), format!("T{index}"));
        let source = json!({"rego": rego, "version": if title.starts_with("v1") { "v1" } else { "v0" }});
        state.push(json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": name},
            "spec": {"crd": {"spec": {"names": {"kind": kind}}}, "targets": [{"code": [{"engine": "Rego", "source": source}]}]}}));
        state.push(json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": name},
            "spec": {"parameters": parameters}}));
    }
    let state = file("state.json", json!({"apiVersion": "v1", "kind": "List", "items": state}).to_string());
    let mut admit_test = plugin("admit-test");
    let answer = run_with_input(admit_test.arg("--from").arg(state).args(["-f", "-", "-o", "json"]), pod().to_string());
    let judged = &answer.exits(1).json()["requests"][0];

    // Templates see the Pod with the server's defaults.
    let input = json!({"review": {"object": judged["result"], "namespace": "shop"}, "parameters": parameters});
    let input = file("input.json", input.to_string());
    let data = file(
        "data.json",
        json!({"inventory": {"namespace": {"shop": {"v1": {"Service": {"web": service}}}}}}).to_string(),
    );
    for (index, (title, rego)) in sections.into_iter().enumerate() {
        let mut opa = Command::new("opa");
        opa.args(["eval", "--format=raw", r#"{[r.msg, object.get(r, "details", {})] | data.t.violation[r]}"#]);
        opa.arg("-i").arg(&input).arg("-d").arg(&data).arg("-d").arg(file("t.rego", rego));
        let found = run(opa.args((!title.starts_with("v1")).then_some("--v0-compatible"))).exits(0).json();
        let mut theirs: Vec<_> = found.as_array().unwrap().iter().map(|pair| pair[0].as_str().unwrap()).collect();
        let own = super::failures(judged).into_iter().filter(|(policy, ..)| *policy == format!("t{index}"));
        let mut ours: Vec<_> = own.map(|(.., message)| message).collect();
        ours.sort_unstable();
        theirs.sort_unstable();
        assert!(!theirs.is_empty(), "{title}");
        assert_eq!(ours, theirs, "{title}");
    }
}
