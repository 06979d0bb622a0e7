//! What a Pod asks for in all.

use std::collections::BTreeMap;

use gatehouse_model::{Json, Quantity};
use serde_json::Value;

/// Amounts by resource name.
pub type Amounts = BTreeMap<String, Quantity>;

pub fn amounts(map: &Value) -> Amounts {
    map.entries().filter_map(|(name, amount)| Some((name.clone(), Quantity::from_json(amount)?))).collect()
}

pub fn add(total: &mut Amounts, more: &Amounts) {
    for (name, amount) in more {
        let sum = total.entry(name.clone()).or_default();
        *sum = *sum + *amount;
    }
}

fn raise(peak: &mut Amounts, other: Amounts) {
    for (name, amount) in other {
        let most = peak.entry(name).or_insert(amount);
        *most = amount.max(*most);
    }
}

/// The most `requests` or `limits` that a Pod's containers hold at once: sidecars run beside all that starts after them.
pub fn of_containers(spec: &Value, side: &str) -> Amounts {
    let of = |container: &Value| amounts(&container["resources"][side]);
    let (mut running, mut sidecars, mut starting) = (Amounts::new(), Amounts::new(), Amounts::new());
    spec["containers"].items().iter().for_each(|container| add(&mut running, &of(container)));
    for container in spec["initContainers"].items() {
        let mut own = of(container);
        if container["restartPolicy"] == "Always" {
            add(&mut running, &own);
            add(&mut sidecars, &own);
        } else {
            add(&mut own, &sidecars);
            raise(&mut starting, own);
        }
    }
    raise(&mut running, starting);
    running
}

/// The containers' total, or the Pod's own `resources` where it sets them. Overhead is not included.
pub fn of_pod(spec: &Value, side: &str) -> Amounts {
    let mut total = of_containers(spec, side);
    total.extend(amounts(&spec["resources"][side]));
    total
}

/// `Guaranteed`, `Burstable` or `BestEffort`.
pub fn quality_of_service(spec: &Value) -> &'static str {
    let containers = || spec["containers"].items().iter().chain(spec["initContainers"].items()).collect();
    let holders: Vec<&Value> = if spec["resources"].entries().next().is_some() { vec![spec] } else { containers() };
    let (mut any, mut guaranteed) = (false, true);
    for (holder, name) in holders.into_iter().flat_map(|holder| [(holder, "cpu"), (holder, "memory")]) {
        let amount =
            |side: &str| Quantity::from_json(&holder["resources"][side][name]).filter(|amount| amount.nanos > 0);
        let (request, limit) = (amount("requests"), amount("limits"));
        any |= request.is_some() || limit.is_some();
        guaranteed &= limit.is_some() && request == limit;
    }
    match (any, guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}
