//! Random states and objects. The server stores each admitted object, so a namespace's objects are a bundle too.

use std::collections::BTreeMap;

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, eventually};
use rayon::prelude::*;
use serde_json::json;

use super::generate::{self, Case};
use super::oracle::{assert_none, create, denier, disagreement, install, simulate};

const NAMESPACES: u64 = 100;
const OBJECTS: usize = 24;

/// Waits until the server's caches hold all that was installed before.
fn wait_for_caches(plane: &ControlPlane) {
    let labels = json!({"mesh": "on", "strict": "on"});
    install(plane, &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "last", "labels": labels}}));
    install(
        plane,
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "last"}}),
    );
    let dry_run = |image: &str| {
        let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": image}]}});
        plane.request("POST", "/api/v1/namespaces/last/pods?dryRun=All", &pod)
    };
    eventually("the policies", || dry_run("a").0 == 422 && dry_run("a:1").1["metadata"]["labels"]["meshed"] == "yes");
}

#[test]
#[ignore = "needs a control plane"]
fn the_simulation_agrees_with_the_server_on_random_states_and_objects() {
    // SEED=1000 tries other cases.
    let first = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
    let cases: Vec<Case> = (first..first + NAMESPACES).map(|seed| generate::case(seed, OBJECTS)).collect();
    let plane = &ControlPlane::start(&["--no-controllers"]);
    generate::cluster().iter().for_each(|object| install(plane, object));
    cases.par_iter().for_each(|case| case.state.iter().for_each(|object| install(plane, object)));
    wait_for_caches(plane);

    let judge = |case: &Case| {
        let mut flags = vec!["--no-pods"];
        flags.extend(case.user.into_iter().flat_map(|user| ["--as", user]));
        let answers = simulate(&[generate::cluster(), &case.state].concat(), &case.objects, &flags);
        let compare = |(object, answer)| {
            let ruling = create(plane, object, case.user);
            let gate = ruling.as_ref().map_or_else(|message| denier(message), |_| "none");
            let id = format!(
                "{} {}/{}",
                object["kind"].text(),
                object["metadata"]["namespace"].text(),
                object["metadata"]["name"].text()
            );
            (gate, disagreement(answer, &ruling).map(|how| format!("{id}: {how}")))
        };
        case.objects.iter().zip(&answers).map(compare).collect::<Vec<_>>()
    };
    let (gates, disagreements): (Vec<_>, Vec<_>) = cases.par_iter().flat_map(judge).unzip();
    assert_none(&Vec::from_iter(disagreements.into_iter().flatten()));

    let mut refusals = BTreeMap::<&str, usize>::new();
    gates.iter().for_each(|gate| *refusals.entry(gate).or_default() += 1);
    println!("{} pairs, by first denier: {refusals:?}", gates.len());
    assert!(gates.len() >= 2000 && refusals["none"] >= 600, "{refusals:?}");
    for gate in "Authorization Validation LimitRanger ServiceAccount PodSecurity Priority RuntimeClass ValidatingAdmissionPolicy ResourceQuota".split(' ') {
        assert!(refusals.get(gate) >= Some(&5), "too few cases reach {gate}: {refusals:?}");
    }
}
