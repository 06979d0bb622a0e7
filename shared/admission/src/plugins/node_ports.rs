//! The server hands out each node port once, from a range that no API shows. This is no plugin of its own there.

use std::ops::RangeInclusive;

use gatehouse_model::allocations::Allocation;
use gatehouse_model::{Json, Object, Operation, Provenance, Request, Snapshot, Source, Step, kinds};
use serde_json::Value;

use super::{Checked, Plugin, Report, writes};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Validation,
    handles: |request| writes(request, &kinds::SERVICE) && asked(&request.object).next().is_some(),
    mutate: None,
    validate: Some(validate),
};

/// The `rule` of the step about the range, which a dry-run does not check.
pub const RANGE: &str = "node-port-range";

const DEFAULT_RANGE: RangeInclusive<i64> = 30000..=32767;

/// Each node port that a Service names, with its field and the entry of `ports` that it is for.
fn asked(service: &Value) -> impl Iterator<Item = (i64, String, &Value)> {
    let has_node_ports = matches!(service["spec"]["type"].text(), "NodePort" | "LoadBalancer");
    let ports = service["spec"]["ports"].items().iter().enumerate().filter(move |_| has_node_ports);
    let named =
        ports.filter_map(|(i, port)| Some((port["nodePort"].as_i64()?, format!("spec.ports[{i}].nodePort"), port)));
    let health = service["spec"]["healthCheckNodePort"].as_i64();
    named.chain(health.map(|number| (number, "spec.healthCheckNodePort".into(), &Value::Null)))
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let state = report.state;
    // An audit sends a stored Service again as if it were new.
    let own = state.held(&kinds::SERVICE, &request.namespace, &request.name).map_or(&request.old_object, Object::json);
    let kept: Vec<i64> = asked(own).map(|(number, ..)| number).collect();
    let new: Vec<_> = asked(&request.object).filter(|(number, ..)| !kept.contains(number)).collect();
    if new.is_empty() {
        return Ok(());
    }
    for (place, (number, field, port)) in new.iter().enumerate() {
        // Two protocols may share one, though on creation only for the same port.
        let clashes = |other: &Value| {
            other["protocol"] == port["protocol"]
                || (request.operation == Operation::Create && other["port"] != port["port"])
        };
        let is_repeat = new[..place].iter().any(|(earlier, _, other)| earlier == number && clashes(other));
        let holder = state.allocations().holder(Allocation::NodePort(*number)).map(|service| service.id().to_string());
        if let Some(holder) = holder.or_else(|| is_repeat.then(|| "this Service".into())) {
            let message = format!("{field}: Invalid value: {number}: provided port is already allocated");
            report.deny(message, field, format!("choose a port that {holder} does not use, or leave it to the server"));
        } else if (1..=65535).contains(number) && !is_in_range(*number, state) {
            let message =
                format!("node port {number} is outside the default range, and a dry-run does not check the range");
            let step = Step::unknown(Source::Validation, message).field(field);
            let fix = "use 30000 to 32767, unless the API server's --service-node-port-range holds this port";
            report.step(Step { rule: Some(RANGE.into()), ..step.fix(fix) });
        }
    }
    if state.provenance() == Provenance::Files {
        report.assume("no Service outside the files uses the node ports that are asked for".into());
    }
    state.installed(&kinds::SERVICE, "").map(drop)
}

/// The range holds every port that a server has handed out.
fn is_in_range(number: i64, state: &Snapshot) -> bool {
    let further_out = if number < *DEFAULT_RANGE.start() { 1..=number } else { number..=65535 };
    let is_stored = |service: &Object| !service.json()["metadata"]["uid"].is_null();
    DEFAULT_RANGE.contains(&number) || state.allocations().holders_of_ports(further_out).any(is_stored)
}
