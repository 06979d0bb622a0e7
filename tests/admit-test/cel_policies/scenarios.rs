//! Whole policies, from scenarios.yaml.

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, eventually, plugin, run_with_input};
use serde_json::{Value, json};

use super::{LABEL, policy_and_binding, stream};

struct Scenario {
    name: String,
    written: Value,
}

fn scenarios() -> Vec<Scenario> {
    let documents = gatehouse_manifest::documents("scenarios.yaml", include_str!("scenarios.yaml")).unwrap();
    let scenario =
        |written: &Value| Scenario { name: format!("cel-{}", written["name"].text()), written: written.clone() };
    documents[0].value.items().iter().map(scenario).collect()
}

fn state(scenarios: &[Scenario]) -> String {
    let params = [("loose", "shop/"), ("strict", "shop/signed/")].map(|(name, registry)| {
        let metadata = json!({"name": name, "namespace": "cel", "labels": {"rules": "images"}});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"registry": registry}})
    });
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "cel", "labels": {"tier": "gold"}}});
    let policies = scenarios
        .iter()
        .flat_map(|s| policy_and_binding(&s.name, s.written["policy"].clone(), s.written["binding"].clone()));
    stream([namespace].into_iter().chain(params).chain(policies))
}

impl Scenario {
    fn pod(&self) -> Value {
        let metadata = json!({"name": "web", "namespace": "cel", "labels": {LABEL: self.name}});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "app", "image": "shop/web:1"}]}})
    }

    /// Says how a denial, or the stored Pod, differs from what is written.
    fn difference(&self, answer: Result<&Value, &str>) -> Option<String> {
        let agrees = match (self.written["denied"].as_str(), answer) {
            (Some(expected), Err(message)) => message.contains(&expected.replace("NAME", &self.name)),
            (None, Ok(pod)) => self.written["stored"]
                .entries()
                .all(|(pointer, value)| pod.pointer(pointer).unwrap_or(&Value::Null) == value),
            _ => false,
        };
        (!agrees).then(|| format!("{}: {}\n", self.name, answer.map_or_else(Into::into, Value::to_string)))
    }
}

#[test]
fn the_simulation_gives_the_written_answers() {
    let scenarios = scenarios();
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, state(&scenarios)).unwrap();
    let difference = |scenario: &Scenario| {
        let mut command = plugin("admit-test");
        command.arg("--from").arg(file.path()).args(["-f", "-", "-o", "json"]);
        let request = &run_with_input(&mut command, scenario.pod().to_string()).json()["requests"][0];
        let denial = request["steps"].items().iter().find(|step| step["action"] == "deny" && step["outcome"] != "pass");
        scenario.difference(denial.map_or(Ok(&request["result"]), |step| Err(step["message"].text())))
    };
    let wrong: String = scenarios.iter().filter_map(difference).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
#[ignore = "needs a control plane"]
fn the_server_gives_the_written_answers() {
    let (plane, scenarios) = (ControlPlane::shared(), scenarios());
    plane.apply(&state(&scenarios));
    let difference = |scenario: &Scenario| {
        let (code, body) = plane.request("POST", "/api/v1/namespaces/cel/pods?dryRun=All", &scenario.pod());
        scenario.difference(if code == 201 { Ok(&body) } else { Err(body["message"].text()) })
    };
    // Policies take effect in the order that they were applied, and each kind on its own.
    let last_of_each = ["cel-no-params-denies-even-under-warn", "cel-invoked-again"];
    let mut last = scenarios.iter().filter(|scenario| last_of_each.contains(&scenario.name.as_str()));
    last.by_ref().for_each(|scenario| eventually("the policies take effect", || difference(scenario).is_none()));
    let wrong: String = scenarios.iter().filter_map(difference).collect();
    assert!(wrong.is_empty(), "{wrong}");
}
