//! Evaluates the policies against the objects that exist, now.

use std::collections::BTreeSet;

use gatehouse_admission::{Chain, Options};
use gatehouse_common::render;
use gatehouse_common::state::State;
use gatehouse_kyverno::{CLUSTER_POLICY, POLICY};
use gatehouse_model::finding::Status;
use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{Context, Finding, Mode, Object, Outcome, PolicyInfo, Request, Snapshot, Stage, Step, Trace};
use gatehouse_pod_security::{PodSecurity, Standard};
use rayon::prelude::*;
use serde::Serialize;

use crate::answer::{self, Answer, Known, Wanted};
use crate::estate::{self, Catalog};
use crate::lasting;
use crate::output::{Page, some_of};
use crate::readiness::PolicyReadiness;
use crate::results::{Counts, Id, Listed, Resource, Results, Row, Rule, ViewArgs};

/// Objects that one core takes at a time. They share one pool of messages.
const BATCH: usize = 64;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Also check every workload against this Pod Security level: baseline or restricted, with an optional :VERSION
    #[arg(long, value_name = "LEVEL")]
    pub pod_security: Option<Standard>,
    #[command(flatten)]
    pub view: ViewArgs,
}

pub struct Scan {
    listed: Listed,
    /// The policies that matched nothing, and so were not put to the test.
    unmatched: Vec<String>,
    /// Filled in for the HTML report.
    pub readiness: Vec<PolicyReadiness>,
}

pub fn run(state: &mut State, namespace: &str, args: &Args) -> anyhow::Result<Scan> {
    let chain = estate::compile_changed(state, &Options::default(), with_background_on)?;
    let trial = args.pod_security.map(|standard| PodSecurity::everywhere(state.snapshot(), standard));
    let catalog = Catalog::new(trial.iter().flat_map(PodSecurity::policies).chain(chain.policies()));
    let rules = || estate::validating(catalog.policies.iter().copied());
    let kinds = estate::kinds_matched(state.snapshot(), rules());
    estate::load(state, &kinds, namespace)?;
    let results = state.resolve(|state| {
        let scanner = Scanner { chain: &chain, trial: trial.as_ref(), catalog: &catalog, state };
        let objects = estate::objects(state, &kinds, namespace);
        let progress = render::Progress::new("Scanning", objects.len());
        let batches = objects.par_chunks(BATCH).inspect(|batch| progress.advance(batch.len()));
        let batches: Vec<Results> = batches.map(|batch| scanner.scan(batch)).collect();
        let mut results = Results::default();
        batches.into_iter().for_each(|batch| results.append(batch));
        results
    })?;
    let mut gaps = estate::gaps(state.snapshot());
    if results.rows.is_empty() && gaps.is_empty() {
        gaps.push(match rules().next() {
            Some(_) => "no policy matched any object, so nothing was checked".into(),
            None => "there is no validating policy to check; give one with --with PATH or --pod-security LEVEL".into(),
        });
    }
    let matched: BTreeSet<&str> = results.rules.iter().map(|rule| rule.policy.as_str()).collect();
    let names = catalog.policies.iter().filter(|policy| estate::validates(policy)).map(|policy| policy.name.as_str());
    let unmatched =
        names.filter(|name| !matched.contains(name) && args.view.filter.accepts_policy(name)).map(Into::into).collect();
    let listed = Listed::new(results, gaps, &args.view, state.snapshot().discovery());
    Ok(Scan { unmatched, listed, readiness: Vec::new() })
}

/// `background: false` keeps a policy out of Kyverno's own reports, which is all the more reason to scan with it.
/// The engine still leaves out a policy that needs a requester.
fn with_background_on(state: &Snapshot) -> Snapshot {
    let policies = [CLUSTER_POLICY, POLICY].into_iter().flat_map(|kind| state.seen(&kind, ""));
    let mut changed = state.clone();
    changed.extend(policies.filter(|policy| policy.json()["spec"]["background"] == false).map(|policy| {
        let mut value = policy.to_value();
        value["spec"]["background"] = true.into();
        Object::from_value(&value, policy.origin().clone())
    }));
    changed
}

struct Scanner<'a> {
    chain: &'a Chain,
    trial: Option<&'a PodSecurity>,
    catalog: &'a Catalog<'a>,
    state: &'a Snapshot,
}

impl Scanner<'_> {
    fn scan(&self, objects: &[&Object]) -> Results {
        let mut results = Results::default();
        let mut rule_ids = foldhash::HashMap::<_, (Id, bool)>::default();
        for object in objects {
            let steps = self.steps(object);
            if steps.is_empty() {
                continue;
            }
            // Only failures have fingerprints, and finding the owners costs a parse of each.
            let fails = steps.iter().any(|step| matches!(step.outcome, Outcome::Fail | Outcome::Error));
            let lasting_name = fails.then(|| lasting::from_owners(object, self.state)).flatten();
            let resource = results.add_resource(Resource {
                id: object.id().clone(),
                origin: object.origin().clone(),
                lasting_name,
            });
            for step in steps {
                let found = self.catalog.find(&step);
                let policy = found.map(|(place, _)| self.catalog.policies[place]);
                let mut describe = || (results.rules.add(rule_of(&step, policy)), policy.is_none_or(is_scored));
                let (rule, scored) = match found {
                    Some((place, Some(rule))) if rule.name == step.rule.as_deref().unwrap_or_default() => {
                        *rule_ids.entry((place, rule.name.as_str())).or_insert_with(describe)
                    }
                    _ => describe(),
                };
                let status = match step.outcome {
                    Outcome::Pass => Status::Pass,
                    Outcome::Fail if scored => Status::Fail,
                    Outcome::Fail => Status::Warn,
                    Outcome::Skip => Status::Skip,
                    Outcome::Error => Status::Error,
                    Outcome::Unknown => Status::Unknown,
                };
                let (message, field) =
                    (results.texts.add(step.message), results.texts.add(step.field.unwrap_or_default()));
                results.rows.push(Row { rule, resource, message, field, status, action: step.action, known: false });
            }
        }
        results
    }

    fn steps(&self, object: &Object) -> Vec<Step> {
        let mut steps = self.chain.audit(object, self.state).steps;
        crate::hidden_data::doubt(object, self.chain, &mut steps);
        if let Some(trial) = self.trial.filter(|_| crate::units::is_workload(object)) {
            // The Namespace's labels may ask for the same standard.
            let name = trial.policies().first().map(|policy| &policy.name);
            steps.retain(|step| step.policy.as_ref() != name);
            steps.extend(pod_security(trial, &self.chain.request(object.to_value(), self.state), self.state));
        }
        steps
    }
}

/// One step for each check of a standard.
pub fn pod_security(standard: &PodSecurity, request: &Request, state: &Snapshot) -> Vec<Step> {
    let mut trace = Trace::default();
    standard.validate(
        request,
        &Context { state, authorizer: &NoAuthorizer, mode: Mode::Background, explain: false },
        &mut trace,
    );
    trace.steps
}

fn rule_of(step: &Step, policy: Option<&PolicyInfo>) -> Rule {
    Rule {
        policy: step.policy.clone().unwrap_or_else(|| step.source.to_string()),
        rule: step.rule.clone().unwrap_or_default(),
        source: step.source.to_string(),
        severity: policy.and_then(|policy| policy.severity),
        category: policy.and_then(|policy| policy.category.clone()).unwrap_or_default(),
    }
}

/// Kyverno reports the failures of an unscored policy as warnings.
fn is_scored(policy: &PolicyInfo) -> bool {
    policy.object.json()["metadata"]["annotations"]["policies.kyverno.io/scored"] != "false"
}

#[derive(Serialize)]
struct Document<'a, Groups, Rows> {
    summary: Counts,
    unmatched: &'a [String],
    #[serde(flatten)]
    groups: Groups,
    results: Rows,
}

impl Answer for Scan {
    const KIND: &'static str = "Scan";

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        self.listed.findings(wanted)
    }

    fn gaps(&self) -> &[String] {
        &self.listed.gaps
    }

    fn excuse(&mut self, known: Known<'_>) {
        self.listed.results.mark_known(known);
    }

    fn document(&self) -> impl Serialize {
        Document {
            summary: self.listed.results.counts(),
            unmatched: &self.unmatched,
            groups: self.listed.grouped(),
            results: self.listed.rows(answer::all),
        }
    }

    fn text(&self, page: &mut Page) {
        self.listed.text(page, &render::count(self.listed.results.resources.len(), "object"));
        if !self.unmatched.is_empty() {
            page.line(&format!("Matched nothing: {}", some_of(&self.unmatched)));
        }
    }

    fn readiness(&self) -> &[PolicyReadiness] {
        &self.readiness
    }

    fn results(&self) -> Option<&Results> {
        Some(&self.listed.results)
    }
}
