//! Proves that policies enforce, by dry-running objects that they should refuse. Nothing is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use gatehouse_admission::{Chain, Intent, Options};
use gatehouse_common::cluster::{Change, Client, DryRun, Reply, side_by_side};
use gatehouse_common::state::{State, in_scope};
use gatehouse_model::{Action, Object, ObjectRef, Origin, Outcome, PolicyInfo, Snapshot, Source, Step, kinds};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::exam::is_denying_constraint;
use crate::estate::{self, Catalog};
use crate::units;

/// Another gate may refuse an object before the policy sees it, so a few are tried.
const TRIES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    /// The cluster refused the object, naming the policy.
    Proven,
    /// The cluster let it in.
    Admitted,
    Unproven,
}

impl Proof {
    pub fn as_str(self) -> &'static str {
        ["proven", "admitted", "unproven"][self as usize]
    }
}

#[derive(Debug, Serialize)]
pub struct Probe {
    pub policy: String,
    pub result: Proof,
    /// What was sent.
    pub object: Option<ObjectRef>,
    pub detail: String,
    #[serde(skip)]
    pub policy_object: Object,
}

/// An object that the simulation says a policy refuses.
struct Bait {
    object: Object,
    /// How many gates refuse it. The fewer, the likelier that the server names this policy.
    refusals: usize,
}

pub fn run(state: &mut State, namespace: &str, paths: &[PathBuf]) -> anyhow::Result<Vec<Probe>> {
    let client = state.client().context("--probe needs a live cluster")?.clone();
    // Policies may treat users differently, so the simulation is of whoever sends the dry-runs.
    let user = client.whoami().context("--probe could not learn who you are")?;
    let chain = estate::compile(state, &Options { user: Some(user), intent: Intent::Create, ..Options::default() })?;
    let catalog = Catalog::new(chain.policies());
    let validating = || estate::validating(catalog.policies.iter().copied());
    let matched = estate::kinds_matched(state.snapshot(), validating());
    estate::load(state, &matched, namespace)?;
    let given = if paths.is_empty() { Vec::new() } else { gatehouse_manifest::read(paths)? };
    let given: Vec<Object> =
        given.iter().map(|object| in_scope(object, state.snapshot().discovery(), state.namespace())).collect();
    let mut baits = state.resolve(|state| {
        let existing = units::of(estate::objects(state, &matched, namespace), state)
            .into_iter()
            .map(|unit| unit.objects[0].clone());
        // A Secret is listed without its data, so it cannot be sent again as it is.
        let existing = existing.filter(|object| !object.is(&kinds::SECRET));
        let candidates: Vec<Object> = given.iter().cloned().chain(made_up(state, namespace)).chain(existing).collect();
        baits(&candidates, &chain, &catalog, state)
    })?;
    let enforces = |policy: &PolicyInfo| {
        is_denying_constraint(policy) || estate::validating([policy]).any(|rule| rule.action == Action::Deny)
    };
    let policies =
        catalog.policies.iter().enumerate().map(|(place, policy)| (*policy, baits.remove(&place).unwrap_or_default()));
    // An override may enforce in some namespaces a policy that audits elsewhere.
    let policies: Vec<_> = policies.filter(|(policy, baits)| enforces(policy) || !baits.is_empty()).collect();
    let snapshot = state.snapshot();
    Ok(side_by_side(&policies, |(policy, baits)| prove(policy, baits, &client, snapshot)))
}

/// In each namespace, a Pod and a Deployment that have nothing which policies commonly ask for, and a Pod that has
/// much of what they forbid.
fn made_up(state: &Snapshot, namespace: &str) -> Vec<Object> {
    let plain = json!({"containers": [{"name": "probe", "image": "probe.invalid/probe:latest"}]});
    let mut hostile =
        json!({"hostNetwork": true, "hostPID": true, "volumes": [{"name": "host", "hostPath": {"path": "/"}}]});
    hostile["containers"] = json!([{
        "name": "probe", "image": "probe.invalid/probe:latest", "ports": [{"containerPort": 80, "hostPort": 80}],
        "securityContext": {"privileged": true, "runAsUser": 0, "capabilities": {"add": ["SYS_ADMIN"]}},
    }]);
    let labels = json!({"gatehouse-probe": "true"});
    let deployment =
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": plain}});
    let shapes = [("v1", "Pod", &plain), ("v1", "Pod", &hostile), ("apps/v1", "Deployment", &deployment)];
    let namespaces =
        state.seen(&kinds::NAMESPACE, "").map(Object::name).filter(|name| namespace.is_empty() || *name == namespace);
    let objects = namespaces.flat_map(|namespace| {
        let metadata = json!({"name": "gatehouse-probe", "namespace": namespace});
        shapes.map(
            |(version, kind, spec)| json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}),
        )
    });
    objects.map(|value| Object::from_value(&value, Origin::BuiltIn)).collect()
}

/// The best few for each policy, by its place in the catalog.
fn baits(candidates: &[Object], chain: &Chain, catalog: &Catalog<'_>, state: &Snapshot) -> BTreeMap<usize, Vec<Bait>> {
    let refusers = |object: &Object| {
        let steps = chain.readmit(chain.request(units::as_new(object), state), state).trace.steps;
        // Without Gatekeeper's webhook the simulation lets a violation in too, and the probe is there to show that.
        let should_block = |step: &Step| {
            step.outcome == Outcome::Fail
                && catalog.find(step).is_some_and(|(place, _)| is_denying_constraint(catalog.policies[place]))
        };
        let refusals: Vec<_> = steps.iter().filter(|step| step.blocks() || should_block(step)).collect();
        let violated =
            refusals.iter().filter(|step| step.outcome == Outcome::Fail).filter_map(|step| Some(catalog.find(step)?.0));
        let mut places: Vec<usize> = violated.collect();
        places.sort_unstable();
        places.dedup();
        let others = refusals.iter().filter(|step| step.policy.is_none()).count();
        (places.len() + others, places)
    };
    let judged: Vec<_> = candidates.par_iter().map(refusers).collect();
    let mut baits = BTreeMap::<usize, Vec<Bait>>::new();
    for (object, (refusals, places)) in candidates.iter().zip(judged) {
        places
            .into_iter()
            .for_each(|place| baits.entry(place).or_default().push(Bait { object: object.clone(), refusals }));
    }
    for baits in baits.values_mut() {
        baits.sort_by_key(|bait| bait.refusals);
        baits.truncate(TRIES);
    }
    baits
}

fn prove(policy: &PolicyInfo, baits: &[Bait], client: &Client, state: &Snapshot) -> Probe {
    let probe = |result, object: Option<&Object>, detail: String| Probe {
        policy: policy.name.clone(),
        result,
        object: object.map(|object| object.id().clone()),
        detail,
        policy_object: policy.object.clone(),
    };
    let mut last =
        probe(Proof::Unproven, None, "no object that violates it is at hand; give one with --probe-with".into());
    for Bait { object, .. } in baits {
        let Some(resource) = state.discovery().find(object.api_version(), object.kind()).cloned() else { continue };
        let (namespace, name, change) =
            (object.namespace().into(), object.name().into(), Change::Create(units::as_new(object)));
        let detail = match client.dry_run(&DryRun { resource, namespace, name, change, user: None }) {
            // The server looks for an object of the same name only after admission has passed it.
            Ok(reply) if reply.is_success() || reply.body["reason"] == "AlreadyExists" => {
                return probe(Proof::Admitted, Some(object), "the cluster admitted it".into());
            }
            Ok(reply) if names(&reply, policy) => {
                return probe(Proof::Proven, Some(object), "the cluster refused it".into());
            }
            Ok(reply) => format!("refused, but not by this policy: {}", reply.message()),
            Err(error) => error.to_string(),
        };
        last = probe(Proof::Unproven, Some(object), detail);
    }
    last
}

/// Whether a refusal is this policy's, in the words of its engine.
fn names(reply: &Reply, policy: &PolicyInfo) -> bool {
    let (message, name) = (reply.message(), &policy.name);
    let bare = policy.object.name();
    match policy.source {
        Source::PodSecurity => message.contains(&format!("violates PodSecurity \"{name}\"")),
        Source::ValidatingAdmissionPolicy => message.contains(&format!("ValidatingAdmissionPolicy '{name}'")),
        Source::Gatekeeper => {
            // Gatekeeper too can hand a constraint to the server, as a binding.
            let forms = [format!("[{name}]"), format!("[denied by {name}]"), format!("binding 'gatekeeper-{name}'")];
            forms.iter().any(|form| message.contains(form))
        }
        _ => {
            // Kyverno can hand a policy to the server as an admission policy of its own making.
            let handed = ["cpol", "vpol"].map(|prefix| format!("ValidatingAdmissionPolicy '{prefix}-{bare}'"));
            let forms = [[format!("\n{bare}:\n"), format!("Policy {bare} failed")], handed].concat();
            forms.iter().any(|form| message.contains(form))
        }
    }
}
