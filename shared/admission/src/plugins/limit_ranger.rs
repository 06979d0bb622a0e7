//! A namespace's LimitRanges give containers default resources, and bound containers, Pods and claims.

use gatehouse_model::{Json, Quantity, Request, Snapshot, Source, Step, kinds};
use gatehouse_schema::resources::{self, Amounts, amounts};
use serde_json::Value;

use super::{Checked, Plugin, Report, creates, each_container, with_defaults, writes};

const SOURCE: Source = Source::Plugin("LimitRanger");

pub const PLUGIN: Plugin = Plugin {
    source: SOURCE,
    handles: |request| creates(request, &kinds::POD) || writes(request, &kinds::PERSISTENT_VOLUME_CLAIM),
    mutate: Some(mutate),
    validate: Some(validate),
};

fn ranges(state: &Snapshot, namespace: &str) -> Result<Vec<Value>, String> {
    Ok(state.installed(&kinds::LIMIT_RANGE, namespace)?.into_iter().map(|range| with_defaults(range, state)).collect())
}

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    for (range, change) in give_defaults(&mut request.object, &request.namespace, report.state)? {
        report.step(Step::pass(SOURCE, format!("set {change}")).policy(range));
    }
    Ok(())
}

/// Gives the name of each LimitRange that changed the Pod, and what it set.
pub fn give_defaults(pod: &mut Value, namespace: &str, state: &Snapshot) -> Result<Vec<(String, String)>, String> {
    let mut changes = Vec::new();
    for range in ranges(state, namespace)? {
        let of_containers = || range["spec"]["limits"].items().iter().filter(|limit| limit["type"] == "Container");
        let mut set = Vec::new();
        each_container(pod, |list, container| {
            for (side, from, word) in [("requests", "defaultRequest", "request"), ("limits", "default", "limit")] {
                let mut defaults: Amounts = of_containers().flat_map(|limit| amounts(&limit[from])).collect();
                defaults.retain(|name, _| container["resources"][side][name].is_null());
                for (name, amount) in &defaults {
                    *container.at_mut(&["resources", side, name]) = amount.to_string().into();
                }
                if !defaults.is_empty() {
                    let names = Vec::from_iter(defaults.into_keys()).join(", ");
                    let role = if list == "containers" { "container" } else { "init container" };
                    set.push(format!("{names} {word} for {role} {}", container["name"].text()));
                }
            }
        });
        if !set.is_empty() {
            let note = format!("LimitRanger plugin set: {}", set.join("; "));
            *pod.at_mut(&["metadata", "annotations", "kubernetes.io/limit-ranger"]) = note.into();
            changes.push((range["metadata"]["name"].text().to_owned(), set.join("; ")));
        }
    }
    Ok(changes)
}

/// Something that a LimitRange bounds.
struct Consumer {
    kind: &'static str,
    field: String,
    requests: Amounts,
    limits: Amounts,
}

fn consumers(request: &Request) -> Vec<Consumer> {
    let spec = &request.object["spec"];
    let own = |kind, field, holder: &Value| {
        let [requests, limits] = ["requests", "limits"].map(|side| amounts(&holder["resources"][side]));
        Consumer { kind, field, requests, limits }
    };
    if !request.resource.is(&kinds::POD) {
        return vec![Consumer {
            limits: Amounts::new(),
            ..own("PersistentVolumeClaim", "spec.resources".into(), spec)
        }];
    }
    let mut consumers = Vec::new();
    for list in ["containers", "initContainers"] {
        let containers = spec[list].items().iter().enumerate();
        consumers.extend(containers.map(|(i, it)| own("Container", format!("spec.{list}[{i}].resources"), it)));
    }
    let [requests, limits] = ["requests", "limits"].map(|side| resources::of_pod(spec, side));
    consumers.push(Consumer { kind: "Pod", field: "spec.containers".into(), requests, limits });
    consumers
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    type Bound = fn(&Consumer, &str, Quantity) -> Option<Breach>;
    const BOUNDS: [(&str, Bound); 3] = [("min", minimum), ("max", maximum), ("maxLimitRequestRatio", ratio)];
    for range in ranges(report.state, &request.namespace)? {
        let consumers = consumers(request);
        for limit in range["spec"]["limits"].items() {
            for consumer in consumers.iter().filter(|consumer| limit["type"] == consumer.kind) {
                for (key, check) in BOUNDS {
                    for (name, bound) in amounts(&limit[key]) {
                        let Some(Breach { message, side, fix }) = check(consumer, &name, bound) else { continue };
                        let field = match consumer.kind {
                            "Pod" => consumer.field.clone(),
                            _ => format!("{}.{side}s.{name}", consumer.field),
                        };
                        let fix = format!("set the {name} {side} to {fix}");
                        report.step(
                            Step::deny(SOURCE, message).policy(range["metadata"]["name"].text()).field(field).fix(fix),
                        );
                    }
                }
            }
        }
    }
    Ok(())
}

struct Breach {
    message: String,
    /// `request` or `limit`.
    side: &'static str,
    fix: String,
}

impl Consumer {
    fn amount(&self, side: &str, name: &str) -> Option<Quantity> {
        if side == "request" { self.requests.get(name) } else { self.limits.get(name) }.copied()
    }

    /// The first of `sides` must be given, and none of them may be beyond the bound.
    fn beyond(&self, word: &str, sides: &[&'static str], name: &str, bound: Quantity) -> Option<Breach> {
        let is_minimum = word == "minimum";
        let (side, ending) = sides.iter().find_map(|&side| match self.amount(side, name) {
            None if side == sides[0] => Some((side, format!(".  No {side} is specified"))),
            Some(amount) if amount != bound && (amount < bound) == is_minimum => {
                Some((side, format!(", but {side} is {amount}")))
            }
            _ => None,
        })?;
        let fix = format!("at {} {bound}", if is_minimum { "least" } else { "most" });
        Some(Breach { message: format!("{word} {name} usage per {} is {bound}{ending}", self.kind), side, fix })
    }
}

fn minimum(consumer: &Consumer, name: &str, bound: Quantity) -> Option<Breach> {
    consumer.beyond("minimum", &["request", "limit"], name, bound)
}

fn maximum(consumer: &Consumer, name: &str, bound: Quantity) -> Option<Breach> {
    let sides: &[_] = if consumer.kind == "PersistentVolumeClaim" { &["request"] } else { &["limit", "request"] };
    consumer.beyond("maximum", sides, name, bound)
}

fn ratio(consumer: &Consumer, name: &str, bound: Quantity) -> Option<Breach> {
    let given = |side| consumer.amount(side, name).filter(|amount| !amount.is_zero());
    let ending = match (given("request"), given("limit")) {
        _ if consumer.kind == "PersistentVolumeClaim" => return None,
        (None, _) => "no request is specified or request is 0".to_owned(),
        (_, None) => "no limit is specified or limit is 0".to_owned(),
        (Some(request), Some(limit)) => {
            let ratio = limit.millis() as f64 / request.millis() as f64;
            (ratio * 1000.0 > bound.millis() as f64).then(|| format!("provided ratio is {ratio:.6}"))?
        }
    };
    let message = format!("{name} max limit to request ratio per {} is {bound}, but {ending}", consumer.kind);
    Some(Breach { message, side: "limit", fix: format!("at most {} times the request", bound.as_f64()) })
}
