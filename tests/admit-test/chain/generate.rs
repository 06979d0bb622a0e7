//! Seeded cluster states and objects, made of `fragments.yaml`.

use std::sync::LazyLock;

use fastrand::Rng;
use gatehouse_model::Json;
use serde_json::{Value, json};

static FRAGMENTS: LazyLock<Value> =
    LazyLock::new(|| super::oracle::documents(include_str!("fragments.yaml")).remove(0));

pub const USER: &str = "alice";

/// One namespace, and the objects that are sent to it in order.
pub struct Case {
    pub state: Vec<Value>,
    pub objects: Vec<Value>,
    pub user: Option<&'static str>,
}

/// What every case shares: classes and admission policies.
pub fn cluster() -> &'static [Value] {
    FRAGMENTS["cluster"].items()
}

fn overlay(base: &mut Value, patch: &Value) {
    match patch {
        Value::Object(fields) if base.is_object() => {
            fields.iter().for_each(|(key, value)| overlay(&mut base[key], value))
        }
        _ => *base = patch.clone(),
    }
}

fn pick<'a>(rng: &mut Rng, list: &'a Value) -> &'a Value {
    &list[rng.usize(..list.items().len())]
}

/// Lays up to `most` common fragments over a value, and now and then a rare one.
fn vary(rng: &mut Rng, value: &mut Value, fragments: &Value, most: usize, rare_in: u8) {
    for (list, count) in [("common", rng.usize(..=most)), ("rare", usize::from(rng.u8(..rare_in) == 0))] {
        for _ in (0..count).filter(|_| fragments[list].is_array()) {
            overlay(value, pick(rng, &fragments[list]));
        }
    }
}

fn template(rng: &mut Rng, template: &mut Value) {
    overlay(template, &json!({"metadata": {"labels": {"app": "web"}}, "spec": {"volumes": [{"name": "data"}]}}));
    let (plain, init) = (rng.usize(1..=2), rng.usize(..5).saturating_sub(2));
    for index in 0..plain + init {
        let mut container = json!({"name": format!("c{index}"), "image": "app:1"});
        vary(rng, &mut container, &FRAGMENTS["container"], 3, 12);
        if index >= plain && rng.bool() {
            container["restartPolicy"] = "Always".into();
        }
        template["spec"][if index < plain { "containers" } else { "initContainers" }].push(container);
    }
    vary(rng, template, &FRAGMENTS["template"], 3, 5);
}

fn object(rng: &mut Rng, namespace: &str, index: usize) -> Value {
    let kind = pick(rng, &FRAGMENTS["kinds"]);
    let mut object = kind["base"].clone();
    object["metadata"] = json!({"name": format!("o{index}"), "namespace": namespace});
    if kind["template"].is_array() {
        template(rng, object.at_mut(&Vec::from_iter(kind["template"].texts())));
    }
    vary(rng, &mut object, kind, 2, if kind["base"]["kind"] == "Pod" { 40 } else { 4 });
    object
}

pub fn case(seed: u64, objects: usize) -> Case {
    let (rng, namespace) = (&mut Rng::with_seed(seed), format!("random-{seed}"));
    let mut state =
        vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": {}}})];
    for _ in 0..rng.usize(..=2) {
        overlay(&mut state[0]["metadata"]["labels"], pick(rng, &FRAGMENTS["namespace-labels"]));
    }
    let mut add = |api_version: &str, kind: &str, name: &str, body: &Value| {
        let mut object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}});
        overlay(&mut object, body);
        state.push(object);
    };
    FRAGMENTS["accounts"].items().iter().for_each(|account| add("v1", "ServiceAccount", "", account));
    if rng.u8(..3) > 0 {
        add("v1", "LimitRange", "limits", &json!({"spec": {"limits": pick(rng, &FRAGMENTS["limits"])}}));
    }
    for index in 0..rng.usize(..=2) {
        let spec = pick(rng, &FRAGMENTS["quotas"]);
        let used: Value = spec["hard"].entries().map(|(name, _)| (name.clone(), rng.u8(..4) / 3)).collect();
        let quota = json!({"spec": spec, "status": {"hard": spec["hard"], "used": used}});
        add("v1", "ResourceQuota", &format!("quota-{index}"), &quota);
    }
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    add(RBAC, "Role", "own", &json!({"rules": pick(rng, &FRAGMENTS["rules"])}));
    let binding = json!({"roleRef": {"kind": "Role", "name": "own"}, "subjects": [{"kind": "User", "name": USER}]});
    add(RBAC, "RoleBinding", "own", &binding);
    let user = (rng.u8(..4) == 0).then_some(USER);
    Case { state, objects: (0..objects).map(|index| object(rng, &namespace, index)).collect(), user }
}
