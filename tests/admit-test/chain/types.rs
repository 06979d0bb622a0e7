//! Defaults, validation, CRDs and updates, beside the server.

use std::sync::OnceLock;

use gatehouse_model::Json;
use gatehouse_testkit::{eventually, run_with_input};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::oracle::{Ruling, assert_none, create, disagreement, documents, install, quiet_plane, simulate};

/// Makes a namespace on the server, and gives the state that stands for it.
fn state_with(namespace: &str) -> Vec<Value> {
    static CRD: OnceLock<Value> = OnceLock::new();
    let crd = CRD.get_or_init(|| {
        let crd = documents(include_str!("widgets.yaml")).remove(0);
        install(quiet_plane(), &crd);
        eventually("the CRD", || {
            quiet_plane().request("GET", "/apis/chain.example.com/v1/widgets", &Value::Null).0 == 200
        });
        crd
    });
    let own = [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}}),
    ];
    own.iter().for_each(|object| install(quiet_plane(), object));
    own.into_iter().chain([crd.clone()]).collect()
}

fn compare(objects: &[Value], answers: &[Value], rulings: &[Ruling]) {
    let differences = objects.iter().zip(answers).zip(rulings).filter_map(|((object, answer), ruling)| {
        disagreement(answer, ruling).map(|how| format!("{} {}: {how}", object["kind"], object["metadata"]["name"]))
    });
    assert_none(&Vec::from_iter(differences));
}

#[test]
#[ignore = "needs a control plane"]
fn the_common_kinds_get_the_servers_defaults_and_refusals() {
    let (state, mut objects) = (state_with("kinds"), documents(include_str!("kinds.yaml"))[0].items().to_vec());
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = "kinds".into());
    let rulings: Vec<Ruling> = objects.iter().map(|object| create(quiet_plane(), object, None)).collect();
    for (object, ruling) in objects.iter().zip(&rulings) {
        assert_eq!(ruling.is_err(), object["metadata"]["name"].text().starts_with("bad-"), "{object}: {ruling:?}");
    }
    compare(&objects, &simulate(&state, &objects, &["--no-pods"]), &rulings);
}

#[test]
#[ignore = "needs a control plane"]
fn custom_resources_get_their_crds_defaults_schema_and_rules() {
    let widget = |(index, spec): (usize, &Value)| {
        let metadata = json!({"name": format!("w{index}"), "namespace": "widgets"});
        json!({"apiVersion": "chain.example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec, "status": {"ready": true}})
    };
    let state = state_with("widgets");
    let objects: Vec<Value> =
        documents(include_str!("widgets.yaml"))[1].items().iter().enumerate().map(widget).collect();
    let rulings: Vec<Ruling> = objects.iter().map(|object| create(quiet_plane(), object, None)).collect();
    assert_eq!(rulings.iter().filter(|ruling| ruling.is_ok()).count(), 5, "{rulings:?}");
    compare(&objects, &simulate(&state, &objects, &[]), &rulings);
}

/// A merge patch: null takes a field out.
fn patched(base: &Value, patch: &Value) -> Value {
    let (Value::Object(fields), Value::Object(changes)) = (base, patch) else { return patch.clone() };
    let mut fields = fields.clone();
    fields.extend(changes.iter().map(|(key, change)| (key.clone(), patched(&base[key], change))));
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

#[test]
#[ignore = "needs a control plane"]
fn slips_in_single_fields_get_the_servers_verdict() {
    let (state, mut objects) = (state_with("slips"), Vec::new());
    for group in documents(include_str!("slips.yaml"))[0].items() {
        for case in group["cases"].items() {
            let mut object = group["base"].clone();
            let part = object.pointer_mut(group["at"].text()).unwrap();
            *part = patched(part, case);
            let metadata = json!({"name": format!("slip{}", objects.len()), "namespace": "slips"});
            objects.push(patched(&object, &json!({"metadata": metadata})));
        }
    }
    let rulings: Vec<Ruling> = objects.iter().map(|object| create(quiet_plane(), object, None)).collect();
    assert!(rulings.iter().filter(|ruling| ruling.is_err()).count() > 60);
    let all = objects.iter().zip(simulate(&state, &objects, &["--no-pods"])).zip(rulings);
    let wrong =
        all.filter(|((_, answer), ruling)| answer["verdict"] != if ruling.is_ok() { "admitted" } else { "denied" });
    assert_none(&Vec::from_iter(
        wrong.map(|((object, answer), ruling)| format!("{object}: {} {:?}", answer["steps"], ruling.err())),
    ));
}

fn kubectl_apply(object: &Value) -> Ruling {
    let args = ["apply", "--validate=false", "-f", "-", "-o", "json"];
    let run = run_with_input(quiet_plane().kubectl().args(args), object.to_string());
    if run.code != 0 {
        return Err(run.stderr);
    }
    let mut stored = run.json();
    let annotations = stored["metadata"]["annotations"].as_object_mut().unwrap();
    annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    if annotations.is_empty() {
        stored["metadata"].as_object_mut().unwrap().remove("annotations");
    }
    Ok(stored)
}

#[test]
#[ignore = "needs a control plane"]
fn a_second_apply_merges_as_kubectl_does_and_keeps_what_is_immutable() {
    let state = state_with("updates");
    let cases = documents(include_str!("updates.yaml")).remove(0);
    let pair = |(index, case): (usize, &Value)| {
        let first = patched(&case[0], &json!({"metadata": {"name": format!("u{index}"), "namespace": "updates"}}));
        let second = patched(&first, &case[1]);
        (first, second)
    };
    let (firsts, seconds): (Vec<_>, Vec<_>) = cases.items().iter().enumerate().map(pair).unzip();
    let apply_both = |(first, second)| kubectl_apply(first).map(|_| kubectl_apply(second)).unwrap();
    let mut rulings: Vec<Ruling> = firsts.par_iter().zip(&seconds).map(apply_both).collect();
    let mut answers = simulate(&state, &[firsts, seconds.clone()].concat(), &["--no-pods"]).split_off(seconds.len());
    assert_eq!(answers[0]["unchanged"], true);
    for (answer, ruling) in answers.iter_mut().zip(&mut rulings) {
        assert_eq!(answer["operation"], "UPDATE");
        // kubectl's own annotation counts as a change of a Deployment.
        if let Ok(stored) = ruling
            && stored["kind"] == "Deployment"
        {
            stored["metadata"]["generation"] = answer["result"]["metadata"]["generation"].clone();
        }
    }
    compare(&seconds, &answers, &rulings);
}
