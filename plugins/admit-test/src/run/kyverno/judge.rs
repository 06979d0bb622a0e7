//! Turns each expected result into cases.

use std::collections::HashMap;

use gatehouse_kyverno::UNSUPPLIED;
use gatehouse_model::finding::Status;
use gatehouse_model::kinds::split_api_version;
use gatehouse_model::step::Skipped;
use gatehouse_model::suggest::hint;
use gatehouse_model::{Effect, Object, ObjectRef, Outcome, Step, Trace};
use serde_json::Value;

use super::compare::Files;
use super::evaluate::{Evaluated, Family};
use super::spec::{Expected, Reported, ResourceSpec};
use super::world::{self, World};
use crate::run::case::{Case, Options};

pub struct Judge<'j> {
    world: &'j World,
    evaluated: &'j [Evaluated],
    options: &'j Options,
    subjects: Vec<(ObjectRef, Subject)>,
    by_name: HashMap<String, Vec<usize>>,
    files: Files,
}

/// What a case can be about.
#[derive(Clone, Copy)]
enum Subject {
    Request(usize),
    /// An existing object that a rule may change.
    Target,
    Payload,
}

/// What a rule did to a subject.
struct Observed<'o> {
    step: Option<&'o Step>,
    /// The objects to hold against the case's file: one that was patched, or any number that were generated.
    objects: Vec<&'o Value>,
}

type Verdict = (Status, String);

fn is_unmatched(step: &Step) -> bool {
    matches!(step.skipped, Some(Skipped::Unmatched | Skipped::Excluded))
}

/// Of several steps, the one that decides.
fn decisive<'s>(steps: impl DoubleEndedIterator<Item = &'s Step>) -> Option<&'s Step> {
    let rising = [Outcome::Skip, Outcome::Pass, Outcome::Unknown, Outcome::Error, Outcome::Fail];
    steps.rev().max_by_key(|step| (rising.iter().position(|outcome| *outcome == step.outcome), !is_unmatched(step)))
}

/// Only ClusterPolicies and Policies have rules. A rule's name covers those derived from it.
fn is_about(expected: &Expected, policy: &Evaluated, rule: &str) -> bool {
    let derived = |prefix: &str| {
        rule.starts_with(prefix) && prefix.chars().chain(expected.rule.chars()).take(63).eq(rule.chars())
    };
    policy.family != Family::Classic || rule == expected.rule || derived("autogen-") || derived("autogen-cronjob-")
}

fn is_spec(spec: &ResourceSpec, id: &ObjectRef) -> bool {
    let given = |wanted: &str, own: &str| wanted.is_empty() || wanted == own;
    let (group, version) = split_api_version(&id.api_version);
    spec.group == group
        && given(&spec.version, version)
        && given(&spec.kind, &id.kind)
        && given(&spec.namespace, &id.namespace)
}

/// Those that pass the test, or all of them if none does.
fn preferring<T>(mut all: Vec<T>, test: impl Fn(&T) -> bool) -> Vec<T> {
    if all.iter().any(&test) {
        all.retain(test);
    }
    all
}

impl<'j> Judge<'j> {
    pub fn new(world: &'j World, evaluated: &'j [Evaluated], files: Files, options: &'j Options) -> Self {
        let requests =
            world.requests.iter().enumerate().map(|(i, request)| (ObjectRef::of(&request.object), Subject::Request(i)));
        let targets = world.targets.iter().map(|target| (target.id().clone(), Subject::Target));
        let payload = world
            .payload
            .iter()
            .map(|(name, _)| (ObjectRef { name: name.clone(), ..ObjectRef::default() }, Subject::Payload));
        let subjects: Vec<_> = requests.chain(targets).chain(payload).collect();
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        subjects
            .iter()
            .enumerate()
            .for_each(|(place, (id, _))| by_name.entry(id.name.clone()).or_default().push(place));
        Self { world, evaluated, options, subjects, by_name, files }
    }

    pub fn cases(&self, expected: &Expected) -> Vec<Case> {
        let case = |resource: String, (status, message): Verdict| {
            let (policy, rule) = (expected.policy.clone(), expected.rule.clone());
            Case { name: String::new(), policy, rule, resource, status, message, line: None }
        };
        let (policies, mut cases) = (self.policies(expected), Vec::new());
        for (written, places) in self.named(expected) {
            if !self.options.selector.selects(&expected.policy, &expected.rule, &written) {
                continue;
            }
            match &policies {
                Err(verdict) => cases.push(case(written, verdict.clone())),
                Ok(_) if places.is_empty() => {
                    let hint = hint(&written, self.subjects.iter().map(|(id, _)| id.name.as_str()));
                    cases.push(case(
                        written.clone(),
                        self.unchecked(format!("the suite has no resource {written:?}{hint}")),
                    ));
                }
                Ok(policies) => cases.extend(places.into_iter().map(|place| {
                    let (id, subject) = &self.subjects[place];
                    let observed = policies.iter().map(|policy| (*policy, observe(expected, policy, id, *subject)));
                    let observed =
                        preferring(observed.collect(), |(_, seen)| seen.step.is_some_and(|step| !is_unmatched(step)));
                    let verdicts = observed.iter().map(|(policy, observed)| self.verdict(expected, policy, observed));
                    let worst = preferring(verdicts.collect(), |(status, _)| *status != Status::Pass).swap_remove(0);
                    case(self.label(id, *subject), worst)
                })),
            }
        }
        cases
    }

    /// Leaves out the namespace that Kyverno's CLI gives an object of a kind that has none.
    fn label(&self, id: &ObjectRef, subject: Subject) -> String {
        match subject {
            Subject::Payload => id.name.clone(),
            Subject::Request(index) if !self.world.requests[index].resource.namespaced => {
                format!("{} {}", id.kind, id.name)
            }
            _ => id.to_string(),
        }
    }

    /// The case proves nothing, which Kyverno's CLI would let go.
    fn unchecked(&self, why: String) -> Verdict {
        (if self.options.allow_unmatched { Status::Warn } else { Status::Fail }, why)
    }

    /// Never empty. `Err` is the verdict on a case that names what is not there.
    fn policies(&self, expected: &Expected) -> Result<Vec<&'j Evaluated>, Verdict> {
        let (namespace, name) = expected.policy.rsplit_once('/').unwrap_or(("", &expected.policy));
        let named = self.evaluated.iter().filter(|policy| policy.object.name() == name).collect();
        let of_kind = |kind: &str| expected.policy_kind.as_deref() == Some(kind.trim_start_matches("Namespaced"));
        let named = preferring(named, |policy: &&Evaluated| of_kind(policy.object.kind()));
        let named = preferring(named, |policy| !namespace.is_empty() && policy.object.namespace() == namespace);
        let has_rule = |policy: &&Evaluated| {
            policy.family != Family::Classic || policy.rules.iter().any(|rule| is_about(expected, policy, rule))
        };
        match (
            named.first(),
            self.world.policies.iter().find(|object| object.name() == name && object.kind().ends_with("Policy")),
        ) {
            (Some(_), _) if named.iter().any(has_rule) => Ok(preferring(named, has_rule)),
            (Some(policy), _) => {
                let hint = hint(&expected.rule, policy.rules.iter().map(String::as_str));
                Err(self.unchecked(format!("the policy has no rule {:?}{hint}", expected.rule)))
            }
            (None, Some(other)) => {
                Err((Status::Unknown, format!("a {} of {} is not simulated", other.kind(), other.api_version())))
            }
            (None, None) => {
                let hint = hint(name, self.evaluated.iter().map(|policy| policy.object.name()));
                Err((Status::Fail, format!("the suite has no policy {name:?}{hint}")))
            }
        }
    }

    /// Each resource as the case writes it, with the subjects of that name. A case that names none is about all.
    fn named(&self, expected: &Expected) -> Vec<(String, Vec<usize>)> {
        let find = |name: &str, fits: &dyn Fn(&ObjectRef) -> bool| -> Vec<usize> {
            self.by_name
                .get(name)
                .into_iter()
                .flatten()
                .copied()
                .filter(|place| fits(&self.subjects[*place].0))
                .collect()
        };
        let of_kind = |places| preferring(places, |place: &usize| self.subjects[*place].0.kind == expected.kind);
        let by_name = expected.resources.iter().map(|written| {
            let (namespace, name) =
                written.split_once('/').filter(|_| !self.by_name.contains_key(written)).unwrap_or(("", written));
            (written.clone(), of_kind(find(name, &|id| namespace.is_empty() || id.namespace == namespace)))
        });
        let by_spec =
            expected.resource_specs.iter().map(|spec| (spec.name.clone(), find(&spec.name, &|id| is_spec(spec, id))));
        let named: Vec<_> = by_name.chain(by_spec).collect();
        let every = || {
            of_kind((0..self.subjects.len()).collect())
                .into_iter()
                .map(|place| (self.subjects[place].0.name.clone(), vec![place]))
        };
        if named.is_empty() { every().collect() } else { named }
    }

    fn verdict(&self, expected: &Expected, policy: &Evaluated, observed: &Observed<'_>) -> Verdict {
        let wanted = expected.result.as_str();
        let Some(step) = observed.step.filter(|step| !is_unmatched(step)) else {
            let why = observed.step.map(|step| format!(": {}", step.message)).unwrap_or_default();
            let message = format!("expected {wanted}, but the rule never ran on it{why}");
            return match expected.result {
                Reported::Skip => (Status::Pass, String::new()),
                Reported::Pass => (Status::Warn, message),
                _ => self.unchecked(message),
            };
        };
        let unscored = policy.object.json()["metadata"]["annotations"]["policies.kyverno.io/scored"] == "false";
        let got = match step.outcome {
            Outcome::Unknown if expected.result == Reported::Error && step.message.starts_with(UNSUPPLIED) => {
                Reported::Error
            }
            Outcome::Unknown => return (Status::Unknown, step.message.clone()),
            Outcome::Fail if unscored => Reported::Warn,
            Outcome::Fail => Reported::Fail,
            Outcome::Pass => Reported::Pass,
            Outcome::Skip => Reported::Skip,
            Outcome::Error => Reported::Error,
        };
        match self.files.compare(expected, &observed.objects, self.options.allow_unmatched) {
            // A mutation or a generation cannot fail, so `fail` there asks for a result that differs from the file.
            Some((Status::Fail, _)) if expected.result == Reported::Fail && got != Reported::Error => {
                (Status::Pass, String::new())
            }
            _ if got != expected.result => {
                (Status::Fail, format!("expected {wanted}, got {}: {}", got.as_str(), step.message))
            }
            difference => difference.unwrap_or((Status::Pass, String::new())),
        }
    }
}

fn observe<'o>(expected: &Expected, policy: &'o Evaluated, id: &ObjectRef, subject: Subject) -> Observed<'o> {
    let steps = |trace: &'o Trace| {
        trace.steps.iter().filter(|step| is_about(expected, policy, step.rule.as_deref().unwrap_or_default()))
    };
    match subject {
        Subject::Payload => Observed { step: decisive(steps(&policy.on_payload)), objects: Vec::new() },
        Subject::Request(index) => {
            let answer = &policy.answers[index];
            let generated = answer.trace.effects.iter().filter_map(|effect| match effect {
                Effect::Generates { rule, object, .. } if is_about(expected, policy, rule) => Some(object),
                _ => None,
            });
            let objects =
                if expected.generated_resource.is_some() { generated.collect() } else { vec![&*answer.patched] };
            Observed { step: decisive(steps(&answer.trace)), objects }
        }
        Subject::Target => {
            let is_own =
                |object: &Value| *world::in_default(&Object::from_value(object, Default::default())).id() == *id;
            let changes = |trace: &'o Trace| {
                trace.effects.iter().filter_map(|effect| match effect {
                    Effect::MutatesExisting { rule, object, .. }
                        if is_about(expected, policy, rule) && is_own(object) =>
                    {
                        Some(object)
                    }
                    _ => None,
                })
            };
            let traces = || policy.answers.iter().map(|answer| &answer.trace);
            let objects: Vec<_> = traces().flat_map(changes).collect();
            // A pass that changed only other objects says nothing of this one.
            let telling = traces().flat_map(steps).filter(|step| step.outcome != Outcome::Pass || !objects.is_empty());
            Observed { step: decisive(telling), objects }
        }
    }
}
