//! The table that the CEL crate's own tests use says what the real server says.

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, eventually};
use serde_json::{Value, json};

use super::{POLICIES, policy_and_binding, stream};

#[test]
#[ignore = "needs a control plane"]
fn the_table_of_expressions_holds_the_servers_answers() {
    let plane = ControlPlane::shared();
    let lines = include_str!("../../../shared/cel/src/cases.txt").lines();
    let cases = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (refused, accepted): (Vec<_>, Vec<_>) = cases
        .map(|line| line.split_once("  => ").unwrap_or((line, "true")))
        .partition(|(_, answer)| *answer == "refused");
    let objects =
        |validations: Vec<Value>| policy_and_binding("expressions", json!({"validations": validations}), json!({}));

    for (source, _) in refused {
        let [policy, _] = objects(vec![json!({"expression": source})]);
        assert_eq!(plane.request("POST", &format!("{POLICIES}?dryRun=All"), &policy).0, 422, "{source}");
    }

    // One policy holds them all, and the Pod picks one by its number.
    let sources = accepted.iter().map(|(source, _)| *source).chain(["false"]).enumerate();
    let picked = |(number, source)| json!({"expression": format!("object.metadata.generateName != 'c{number}' || ({source})"), "message": "false"});
    plane.apply(&stream(objects(sources.map(picked).collect())));
    let answer = |number: usize| {
        let mut pod: Value = serde_json::from_str(include_str!("../../../shared/cel/src/cases.json")).unwrap();
        pod["metadata"]["generateName"] = format!("c{number}").into();
        pod["metadata"]["labels"][super::LABEL] = "expressions".into();
        let (_, status) = plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", &pod);
        let denial = status["message"].text().split_once("denied request: ").map_or("true", |(_, denial)| denial);
        denial.rsplit("' resulted in error: ").next().unwrap().to_owned()
    };
    eventually("the policy takes effect", || answer(accepted.len()) == "false");
    for (number, (source, expected)) in accepted.iter().enumerate() {
        assert_eq!(answer(number), *expected, "{source}");
    }
}
