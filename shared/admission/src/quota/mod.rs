//! The ResourceQuota plugin, and the usage that a bundle adds.

mod recount;
mod scope;
pub mod usage;

use std::collections::BTreeSet;

use gatehouse_model::{
    ApiResource, Json, Object, Operation, Quantity, Request, Snapshot, Source, Step, kinds, workload,
};
use gatehouse_schema::resources::{self, Amounts, amounts};
use serde_json::Value;

use crate::plugins::{Checked, Plugin, Report};

pub const PLUGIN: Plugin = Plugin {
    source: Source::ResourceQuota,
    handles: |request| {
        let grows = request.resource.is(&kinds::SERVICE) || request.resource.is(&kinds::PERSISTENT_VOLUME_CLAIM);
        let counts = request.operation == Operation::Create || (request.operation == Operation::Update && grows);
        counts && !request.namespace.is_empty() && request.subresource.is_empty()
    },
    mutate: None,
    validate: Some(validate),
};

/// The entries of one quota that objects of one resource use up.
pub struct Quota {
    object: Object,
    hard: Amounts,
    pub used: Amounts,
    /// `used` is our count, not the cluster's.
    recounted: bool,
}

pub fn times(amounts: &Amounts, count: i64) -> Amounts {
    amounts.iter().map(|(name, amount)| (name.clone(), *amount * count)).collect()
}

impl Quota {
    /// The quotas that limit the request's resource in its namespace, whatever their scopes.
    pub fn all(resource: &ApiResource, namespace: &str, state: &Snapshot) -> Result<Vec<Self>, String> {
        let mut quotas = Vec::new();
        for object in state.installed(&kinds::RESOURCE_QUOTA, namespace)? {
            let (quota, name) = (object.json(), resource.qualified());
            let mut hard = amounts(&quota["spec"]["hard"]);
            hard.retain(|entry, _| usage::consumer(entry) == name);
            let mut used = amounts(&quota["status"]["used"]);
            let recounted = hard.keys().any(|entry| !used.contains_key(entry));
            if recounted {
                let counted = recount::recount(quota, resource, namespace, state)?;
                for entry in hard.keys() {
                    used.entry(entry.clone()).or_insert_with(|| counted.get(entry).copied().unwrap_or_default());
                }
            }
            quotas.extend((!hard.is_empty()).then(|| Self { object: object.clone(), hard, used, recounted }));
        }
        Ok(quotas)
    }

    pub fn covers(&self, object: &Value) -> bool {
        !object.is_null() && scope::covers(self.object.json(), object)
    }

    /// What an object uses of this quota.
    pub fn share(&self, resource: &ApiResource, object: &Value) -> Amounts {
        let mut share = if self.covers(object) { usage::of(resource, object) } else { Amounts::new() };
        share.retain(|name, amount| self.hard.contains_key(name) && !amount.is_zero());
        share
    }

    /// Adds `count` times a share to what is used, or with a negative count gives it back.
    pub fn charge(&mut self, share: &Amounts, count: i64) {
        resources::add(&mut self.used, &times(share, count));
        self.used.values_mut().for_each(|amount| amount.nanos = amount.nanos.max(0));
    }

    /// How many times a share fits in what is left.
    pub fn room_for(&self, share: &Amounts) -> i64 {
        let room =
            share.iter().filter(|(_, amount)| amount.nanos > 0).map(|(name, amount)| self.left(name) / amount.nanos);
        room.min().map_or(i64::MAX, |room| room.clamp(0, i64::MAX.into()) as i64)
    }

    fn left(&self, name: &str) -> i128 {
        let amount = |amounts: &Amounts| amounts.get(name).copied().unwrap_or_default();
        (amount(&self.hard) - amount(&self.used)).nanos
    }

    /// The server's refusal of a share that does not fit.
    pub fn refusal(&self, share: &Amounts) -> Option<Step> {
        let over: Vec<&String> =
            share.iter().filter(|(name, it)| it.nanos > self.left(name).max(0)).map(|(name, _)| name).collect();
        let list = |amounts: &Amounts| {
            let entries = over.iter().map(|name| format!("{name}={}", amounts.get(*name).copied().unwrap_or_default()));
            entries.collect::<Vec<_>>().join(",")
        };
        let (name, first) = (self.object.name(), over.first()?);
        let (requested, used, limited) = (list(share), list(&self.used), list(&self.hard));
        let message = format!("exceeded quota: {name}, requested: {requested}, used: {used}, limited: {limited}");
        let field = match usage::consumer(first) {
            consumer if consumer == *first || first.starts_with("count/") => "metadata.name",
            "pods" => "spec.containers[0].resources",
            "services" => "spec.type",
            _ => "spec.resources.requests.storage",
        };
        let fix = format!("ask for less, free some of the quota, or raise {first} in ResourceQuota {name}");
        Some(Step::deny(Source::ResourceQuota, message).policy(name).field(field).fix(fix))
    }

    /// Writes what is used to the state, for later requests.
    pub fn save(&self, state: &mut Snapshot) {
        let mut quota = self.object.to_value();
        for (name, amount) in &self.used {
            *quota.at_mut(&["status", "used", name]) = Quantity::to_string(amount).into();
        }
        if quota != *self.object.json() {
            state.insert(Object::from_value(&quota, self.object.origin().clone()));
        }
    }

    /// A quota on CPU or memory needs every container to say how much it takes.
    fn unspecified(&self, pod: &Value) -> Option<Step> {
        let (mut missing, mut field) = (Vec::new(), None);
        for entry in self.hard.keys().filter(|_| pod["spec"]["resources"].entries().next().is_none()) {
            let (side, name) = entry.split_once('.').unwrap_or(("requests", entry));
            let containers = workload::containers(&pod["spec"]).filter(|_| matches!(name, "cpu" | "memory"));
            let mut lacking = BTreeSet::new();
            for (list, i, container) in containers.filter(|(_, _, it)| it["resources"][side][name].is_null()) {
                field.get_or_insert_with(|| format!("spec.{list}[{i}].resources"));
                lacking.insert(container["name"].text());
            }
            if !lacking.is_empty() {
                missing.push(format!("{entry} for: {}", Vec::from_iter(lacking).join(",")));
            }
        }
        let name = self.object.name();
        let step =
            Step::deny(Source::ResourceQuota, format!("failed quota: {name}: must specify {}", missing.join("; ")));
        Some(
            step.policy(name)
                .field(field?)
                .fix("set those requests and limits, or give the namespace a LimitRange with defaults"),
        )
    }
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let mut quotas = Quota::all(&request.resource, &request.namespace, report.state)?;
    quotas.retain(|quota| quota.covers(&request.object));
    if request.resource.is(&kinds::POD) {
        quotas.iter().filter_map(|quota| quota.unspecified(&request.object)).for_each(|step| report.step(step));
    }
    for quota in quotas {
        let mut growth = quota.share(&request.resource, &request.object);
        resources::add(&mut growth, &times(&quota.share(&request.resource, &request.old_object), -1));
        quota.refusal(&growth).into_iter().for_each(|step| report.step(step));
        if quota.recounted {
            report.assume(assumption(&quota));
        }
    }
    Ok(())
}

fn assumption(quota: &Quota) -> String {
    format!("{} has no status, so only the objects at hand count against it", quota.object.id())
}

/// Counts the usage of the quotas that lack it, once for all later requests. Gives what that assumes.
pub fn settle(resource: &ApiResource, namespace: &str, state: &mut Snapshot) -> Vec<String> {
    let quotas =
        if namespace.is_empty() { Vec::new() } else { Quota::all(resource, namespace, state).unwrap_or_default() };
    quotas.iter().filter(|quota| quota.recounted).inspect(|quota| quota.save(state)).map(assumption).collect()
}

/// Records an admitted request's usage, `count` times over. Says whether any quota changed.
pub fn charge(request: &Request, count: i64, state: &mut Snapshot) -> bool {
    let Request { resource, namespace, object, old_object, .. } = request;
    let quotas =
        if namespace.is_empty() { Vec::new() } else { Quota::all(resource, namespace, state).unwrap_or_default() };
    let mut changed = false;
    for mut quota in quotas {
        let before = quota.used.clone();
        quota.charge(&quota.share(resource, old_object), -count);
        quota.charge(&quota.share(resource, object), count);
        changed |= quota.used != before;
        quota.save(state);
    }
    changed
}
