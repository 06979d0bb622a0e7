//! What an object counts for against a quota.

use gatehouse_model::{ApiResource, Json, Quantity};
use gatehouse_schema::resources::{self, Amounts, amounts};
use serde_json::Value;

use crate::plugins::default_storage_class::class_of;

const BY_CLASS: &str = ".storageclass.storage.k8s.io/";
/// Core resources that may be counted without `count/`.
const COUNTED: [&str; 7] =
    ["pods", "services", "configmaps", "secrets", "replicationcontrollers", "resourcequotas", "persistentvolumeclaims"];

/// The resource, as `plural` or `plural.group`, whose objects use up this entry of a quota.
pub fn consumer(name: &str) -> &str {
    match name {
        _ if COUNTED.contains(&name) => name,
        "services.nodeports" | "services.loadbalancers" => "services",
        _ if name == "requests.storage" || name.contains(BY_CLASS) => "persistentvolumeclaims",
        _ => name.strip_prefix("count/").unwrap_or("pods"),
    }
}

pub fn of(resource: &ApiResource, object: &Value) -> Amounts {
    let (name, one) = (resource.qualified(), Quantity::units(1));
    let mut usage = Amounts::from([(format!("count/{name}"), one)]);
    let spec = &object["spec"];
    match name.as_str() {
        "pods" if matches!(object["status"]["phase"].text(), "Succeeded" | "Failed") => return usage,
        "pods" => usage.extend(compute(spec)),
        "services" => {
            let ports = spec["ports"].items().iter();
            let node_ports = match spec["type"].text() {
                "LoadBalancer" if spec["allocateLoadBalancerNodePorts"] == false => {
                    ports.filter(|port| !port["nodePort"].is_null()).count()
                }
                "LoadBalancer" | "NodePort" => ports.count(),
                _ => 0,
            };
            usage.insert("services.nodeports".into(), Quantity::units(node_ports as i64));
            usage.insert("services.loadbalancers".into(), Quantity::units((spec["type"] == "LoadBalancer").into()));
        }
        "persistentvolumeclaims" => {
            let size = Quantity::from_json(&spec["resources"]["requests"]["storage"]).unwrap_or_default();
            usage.insert("requests.storage".into(), size);
            if let Some(class) = class_of(object).filter(|class| !class.is_empty()) {
                usage.insert(format!("{class}{BY_CLASS}requests.storage"), size);
                usage.insert(format!("{class}{BY_CLASS}{name}"), one);
            }
        }
        _ => {}
    }
    if COUNTED.contains(&name.as_str()) {
        usage.insert(name, one);
    }
    usage
}

fn compute(spec: &Value) -> Amounts {
    let [mut requests, mut limits] = ["requests", "limits"].map(|side| resources::of_pod(spec, side));
    let mut overhead = amounts(&spec["overhead"]);
    resources::add(&mut requests, &overhead);
    overhead.retain(|name, _| limits.contains_key(name));
    resources::add(&mut limits, &overhead);
    let is_basic = |name: &str| matches!(name, "cpu" | "memory" | "ephemeral-storage");
    let mut usage = Amounts::new();
    for (name, amount) in requests {
        usage.insert(format!("requests.{name}"), amount);
        if is_basic(&name) || name.starts_with("hugepages-") {
            usage.insert(name, amount);
        }
    }
    usage
        .extend(limits.into_iter().filter(|(name, _)| is_basic(name)).map(|(name, it)| (format!("limits.{name}"), it)));
    usage
}
