//! Whether each policy could be enforced in each namespace, from a fresh evaluation.

mod enforce;
mod except;
mod judge;
mod plan;
mod reading;
mod stale;
mod system;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::bail;
use gatehouse_common::state::State;
use gatehouse_kyverno::written_rule;
use gatehouse_model::{Object, ObjectRef, PolicyInfo, Snapshot, Source, Stage, kinds, suggest};
use gatehouse_pod_security::{Level, PodSecurity, Standard};
use serde::Serialize;
use serde_json::Value;

use self::judge::{Judge, Judgement};
use crate::results::Filter;
use crate::{estate, units};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Args {
    /// The policies to judge; `*` matches any text [default: all]
    #[arg(value_name = "POLICY")]
    pub policies: Vec<String>,
    /// Judge this Pod Security level: baseline or restricted, with an optional :VERSION
    #[arg(long, value_name = "LEVEL")]
    pub pod_security: Option<Standard>,
    /// Print the YAML of the plan instead; nothing is applied
    #[arg(long, value_enum, value_name = "PART", value_delimiter = ',')]
    pub emit: Vec<Emit>,
    /// Trust that this webhook changes nothing that the policies look at; may be repeated
    #[arg(long, value_name = "NAME")]
    pub assume_webhook: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    /// The change that enforces each policy where it is ready
    Enforce,
    /// One PolicyException for each Kyverno policy and workload that blocks it
    Exceptions,
}

/// In rising order of weight, so that `max` combines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Ready,
    Unknown,
    Blocked,
}

impl Standing {
    pub fn as_str(self) -> &'static str {
        ["ready", "unknown", "blocked"][self as usize]
    }
}

/// A workload, or another object that a policy matches.
#[derive(Debug)]
pub struct Subject {
    pub id: ObjectRef,
    /// The one to point at in files, and to take a selector from.
    pub object: Object,
    /// The cluster or its admission control cannot run without it.
    pub system: bool,
}

/// What one policy says of one subject.
#[derive(Clone, Debug)]
pub struct Case {
    pub subject: Arc<Subject>,
    pub rules: Vec<String>,
    /// For an approved exception, its name.
    pub message: String,
    pub field: Option<String>,
    /// The baseline lists it.
    pub known: bool,
}

/// One policy in one namespace.
#[derive(Debug, Default)]
pub struct Cell {
    pub passing: Vec<Arc<Subject>>,
    pub violations: Vec<Case>,
    pub exceptions: Vec<Case>,
    pub unknown: Vec<Case>,
    /// Some rule of the policy only audits or warns here.
    pub lenient: bool,
}

#[derive(Debug)]
pub struct PolicyReadiness {
    pub policy: PolicyInfo,
    /// By namespace, where it matched something. Cluster-scoped objects are under `""`.
    pub cells: BTreeMap<String, Cell>,
    /// Why no namespace can be called ready.
    pub doubts: Vec<String>,
    pub plan: Vec<String>,
}

impl PolicyReadiness {
    pub fn standing_of(&self, cell: &Cell) -> Standing {
        match (cell.violations.is_empty(), cell.unknown.is_empty() && self.doubts.is_empty()) {
            (false, _) => Standing::Blocked,
            (true, false) => Standing::Unknown,
            (true, true) => Standing::Ready,
        }
    }

    pub fn standing(&self) -> Standing {
        self.cells.values().map(|cell| self.standing_of(cell)).max().unwrap_or(Standing::Unknown)
    }

    pub fn namespaces(&self, standing: Standing) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(move |(_, cell)| self.standing_of(cell) == standing).map(|(name, _)| name.as_str())
    }

    pub fn violations(&self) -> impl Iterator<Item = &Case> {
        self.cells.values().flat_map(|cell| &cell.violations)
    }

    pub fn is_lock_out(&self) -> bool {
        self.violations().any(|case| case.subject.system)
    }

    /// The kind that a user would look up.
    pub fn kind(&self) -> &str {
        if self.policy.source == Source::PodSecurity { "PodSecurity" } else { self.policy.object.kind() }
    }
}

pub struct Readiness {
    pub policies: Vec<PolicyReadiness>,
    differences: Vec<stale::Difference>,
    /// Every namespace that was looked at.
    namespaces: Vec<String>,
    gaps: Vec<String>,
    /// What `--emit` asked for.
    pub manifests: Vec<Value>,
}

pub fn run(state: &mut State, namespace: &str, args: &Args) -> anyhow::Result<Readiness> {
    let mut readiness = evaluate(state, namespace, args)?;
    let snapshot = state.snapshot();
    for policy in &readiness.policies {
        if args.emit.contains(&Emit::Exceptions) {
            readiness.manifests.extend(except::manifests(policy, snapshot));
        }
        if args.emit.contains(&Emit::Enforce) {
            readiness.manifests.extend(enforce::manifests(policy, snapshot, namespace.is_empty()));
        }
    }
    if args.emit.is_empty() {
        // The verdicts do not rest on reports, so those that cannot be read leave no gap.
        let (reader, _) = crate::summary::read(state, namespace)?;
        readiness.differences = stale::differences(&readiness.policies, &reader.results, state.snapshot());
    }
    Ok(readiness)
}

/// The readiness of the policies that a scan was about.
pub fn beside_scan(
    state: &mut State,
    namespace: &str,
    scan: &crate::scan::Args,
) -> anyhow::Result<Vec<PolicyReadiness>> {
    let mut policies = evaluate(state, namespace, &Args::default())?.policies;
    if let Some(standard) = scan.pod_security.filter(|standard| standard.level != Level::Privileged) {
        policies.retain(|it| it.policy.name != standard.to_string());
        policies
            .extend(evaluate(state, namespace, &Args { pod_security: Some(standard), ..Args::default() })?.policies);
    }
    policies.retain(|it| scan.view.filter.accepts_policy(&it.policy.name));
    Ok(policies)
}

pub fn evaluate(state: &mut State, namespace: &str, args: &Args) -> anyhow::Result<Readiness> {
    if args.pod_security.is_some_and(|standard| standard.level == Level::Privileged) {
        bail!("the privileged level refuses nothing; give baseline or restricted");
    }
    let chain = estate::compile(state, &units::options(&args.assume_webhook))?;
    let trial = args.pod_security.map(|standard| PodSecurity::everywhere(state.snapshot(), standard));
    let chosen = choose(chain.policies(), trial.as_ref(), args, state.snapshot())?;
    let rules = estate::validating(chosen.iter().copied());
    let matched = estate::with_workloads(estate::kinds_matched(state.snapshot(), rules));
    estate::load(state, &matched, namespace)?;
    let mut policies = state.resolve(|state| {
        let units = units::of(estate::objects(state, &matched, namespace), state);
        let judged = Judge::new(&chain, &chosen, args.pod_security, state).all(&units);
        let finish = |(policy, judgement)| finished(policy, judgement, state, namespace);
        chosen.iter().copied().zip(judged).map(finish).collect::<Vec<_>>()
    })?;
    let snapshot = state.snapshot();
    policies.sort_by(|a, b| b.is_lock_out().cmp(&a.is_lock_out()).then_with(|| a.policy.name.cmp(&b.policy.name)));
    for policy in &mut policies {
        policy.plan = plan::stages(policy, snapshot, namespace.is_empty());
    }
    let mut gaps = estate::gaps(snapshot);
    if policies.is_empty() && gaps.is_empty() {
        gaps.push("there is no validating policy to judge; give one with --with PATH or --pod-security LEVEL".into());
    }
    let names = snapshot
        .seen(&kinds::NAMESPACE, "")
        .map(Object::name)
        .filter(|name| namespace.is_empty() || *name == namespace);
    let namespaces = names.map(Into::into).collect();
    Ok(Readiness { policies, differences: Vec::new(), namespaces, gaps, manifests: Vec::new() })
}

fn choose<'a>(
    installed: impl Iterator<Item = &'a PolicyInfo>,
    trial: Option<&'a PodSecurity>,
    args: &Args,
    state: &Snapshot,
) -> anyhow::Result<Vec<&'a PolicyInfo>> {
    let installed: Vec<_> = installed.filter(|policy| estate::validates(policy)).collect();
    let names = || installed.iter().map(|policy| policy.name.as_str());
    let stray = args.policies.iter().find(|typed| !names().any(|name| Filter::names_policy(typed, name)));
    if let Some(typed) = stray {
        let unread = state.gaps().first().map(|gap| format!("; {gap}")).unwrap_or_default();
        bail!("no validating policy is named {typed:?}{}{unread}", suggest::hint(typed, names()));
    }
    let trial: Vec<_> = trial.iter().flat_map(|trial| trial.policies()).collect();
    let named = |policy: &&PolicyInfo| match args.policies.is_empty() {
        true => trial.is_empty(),
        false => args.policies.iter().any(|typed| Filter::names_policy(typed, &policy.name)),
    };
    let others =
        installed.iter().copied().filter(named).filter(|policy| trial.iter().all(|tried| tried.name != policy.name));
    Ok(others.chain(trial.iter().copied()).collect())
}

/// Adds the reasons for which passes prove too little.
fn finished(policy: &PolicyInfo, judgement: Judgement, state: &Snapshot, namespace: &str) -> PolicyReadiness {
    let Judgement { cells, rules_matched } = judgement;
    let rules = || estate::validating([policy]);
    let mut doubts = Vec::new();
    if policy.rules.is_empty() {
        doubts.push("it has no binding, so it matches nothing".into());
    } else if cells.is_empty() {
        doubts.push("it matched nothing".into());
    } else {
        let written: BTreeSet<&str> = rules().map(|rule| written_rule(&rule.name)).collect();
        // A second binding of the same expressions adds nothing untried.
        let named = written.into_iter().filter(|rule| policy.source == Source::Kyverno && !rule.is_empty());
        let idle = named.filter(|rule| !rules_matched.contains(*rule));
        doubts.extend(idle.map(|rule| format!("rule {rule} matched nothing")));
    }
    for kind in estate::with_workloads(estate::kinds_matched(state, rules())) {
        let part = estate::part(state, &kind, namespace);
        if namespace.is_empty() || part.namespace.is_some() {
            doubts.extend(state.installed(&kind, namespace).err());
        }
    }
    PolicyReadiness { policy: policy.clone(), cells, doubts, plan: Vec::new() }
}
