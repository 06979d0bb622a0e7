//! Joins the server's word with the simulation's. The server wins on all that it could see.

use gatehouse_admission::Admission;
use gatehouse_model::{Action, Effect, Operation, Outcome, Source, Step, Verdict};
use serde_json::Value;

use super::server::{Heard, SERVER, Word};
use super::trial::Trial;
use super::{Basis, Judgement};
use crate::changes;

/// Opens the note on an answer that is simulated for want of the server's.
pub const CANNOT_JUDGE: &str = "the server cannot judge this, as ";

/// The server was not shown the situation that was simulated.
pub struct Blind {
    /// Completes [`CANNOT_JUDGE`].
    reason: String,
    /// The simulation of what it was shown.
    as_seen: Admission,
    /// The gates would have met another object than the server's did.
    changes_object: bool,
    /// The Pod takes an old one's place or never starts, so that it needs no quota beside those that run.
    needs_no_room: bool,
    /// Gates that the server lacks must judge what its webhooks make of the object.
    has_more_gates: bool,
}

impl Blind {
    /// `None` if the server saw all of this trial.
    pub fn new(trial: &Trial, as_seen: Admission, judgement: &Judgement) -> Option<Self> {
        let (reason, needs_no_room, has_more_gates) =
            (trial.unseen.clone()?, trial.needs_no_room, trial.has_more_gates);
        let changes_object = !changes::between(as_seen.stored(), &judgement.result).is_empty();
        Some(Self { reason, as_seen, changes_object, needs_no_room, has_more_gates })
    }

    /// Whether the server met this obstacle too, and so has ruled on it.
    fn covers(&self, step: &Step) -> bool {
        // A gate that we cannot evaluate may answer otherwise for another object. Rights do not turn on the object.
        let may_differ =
            step.outcome == Outcome::Unknown && self.changes_object && step.source != Source::Authorization;
        !may_differ && self.as_seen.trace.steps.iter().any(|seen| same(seen, step))
    }

    /// Whether a refusal is owed to what the server could not see, such as the bundle's own Namespace.
    fn explains(&self, refusal: &Step, judgement: &Judgement) -> bool {
        let gone = |seen: &&Step| is_obstacle(seen) && !judgement.steps.iter().any(|step| same(step, seen));
        let other_user = self.as_seen.request.user.username != judgement.user;
        // The server says that a binding is not found when its role is not.
        let lacks_role = refusal.message.ends_with("not found") && judgement.verdict() == Verdict::Undecided;
        ((other_user || lacks_role) && refusal.source == Source::Authorization)
            || self.as_seen.trace.steps.iter().filter(gone).any(|seen| [&seen.source, &SERVER].contains(&&refusal.source))
            // A webhook may have refused only because it saw the object without a change that it would have had.
            || (matches!(refusal.source, Source::Webhook(_)) && self.changes_object)
            || (self.needs_no_room && refusal.source == Source::ResourceQuota && refusal.message.contains("exceeded quota"))
            // What is to be deleted comes from --with.
            || (judgement.operation == Operation::Delete && refusal.source == SERVER && judgement.verdict() != Verdict::Denied)
    }
}

/// `beyond` holds the steps that no dry-run can rule on, such as replicas against quota.
pub fn reconcile(judgement: &mut Judgement, heard: Heard, blind: Option<Blind>, beyond: Vec<Step>) {
    match (heard.word, blind) {
        (Word::Silent(reason), _) => {
            judgement.steps.push(Step::unknown(SERVER, format!("the dry-run gave no verdict: {reason}")));
        }
        (Word::Admitted(stored), blind) => admit(judgement, stored, blind.as_ref()),
        (Word::Refused(refusal, _), Some(mut blind)) if blind.explains(&refusal, judgement) => {
            // Quota is the last gate, so the server has passed all the others.
            if refusal.source == Source::ResourceQuota {
                // A refusal holds no object, so a gate that we cannot evaluate may have changed it unseen.
                blind.changes_object |= blind.has_more_gates;
                overrule(judgement, Some(&blind));
            }
            judgement.notes.push(format!("{CANNOT_JUDGE}{}", blind.reason));
        }
        (Word::Refused(refusal, fields), _) => refuse(judgement, *refusal, fields),
    }
    add_warnings(judgement, heard.warnings);
    if Verdict::of(&beyond) > judgement.verdict() {
        judgement.basis = Basis::Simulated;
    }
    judgement.steps.extend(beyond);
}

fn admit(judgement: &mut Judgement, stored: Option<Value>, blind: Option<&Blind>) {
    overrule(judgement, blind);
    if let Some(stored) = &stored
        && stored["kind"] == "Pod"
        && judgement.operation == Operation::Create
        && gatehouse_vault::missing_agent(stored)
        && blind.is_none_or(|blind| !blind.changes_object)
    {
        let message = "the Pod asks for the Vault agent and came back without it: the injector is down, not installed, \
                       or does not select this Pod";
        let step = Step::new(Source::VaultInjector, Outcome::Error, message).action(Action::Warn);
        judgement.steps.push(step.fix("run `kubectl policy-audit doctor` to check the injector"));
        judgement.effects.retain(|effect| !matches!(effect, Effect::VaultSecrets { .. }));
    }
    match blind.filter(|blind| judgement.verdict() != Verdict::Admitted || blind.changes_object) {
        Some(blind) => judgement.notes.push(format!("the server's dry-run passes, but {}", blind.reason)),
        None => {
            judgement.basis = Basis::Server;
            judgement.result = stored.unwrap_or_else(|| judgement.result.take());
        }
    }
}

/// Drops the obstacles that the server has let pass.
fn overrule(judgement: &mut Judgement, blind: Option<&Blind>) {
    let overruled = |step: &mut Step| is_obstacle(step) && blind.is_none_or(|blind| blind.covers(step));
    let overruled: Vec<Step> = judgement.steps.extract_if(.., overruled).collect();
    for step in overruled {
        if step.blocks() {
            let by = step.policy.as_ref().map_or(step.source.to_string(), |policy| format!("{} {policy}", step.source));
            judgement.notes.push(format!("the server admits this, though {by} should refuse it: {}", step.message));
        } else {
            judgement.steps.push(Step {
                outcome: Outcome::Pass,
                message: "passed by the server".into(),
                fix: None,
                ..step
            });
        }
    }
}

fn refuse(judgement: &mut Judgement, refusal: Step, fields: Vec<Step>) {
    let modelled = !matches!(refusal.source, Source::Validation | Source::Webhook(_) | SERVER);
    if modelled && judgement.verdict() == Verdict::Admitted {
        judgement.notes.push("the simulation admits this; the server's word wins".into());
    }
    judgement.basis = Basis::Server;
    judgement.server_message = Some(refusal.message.clone());
    judgement.effects.clear();
    // The verdict stands whatever these would have said.
    judgement.steps.retain(|step| !(step.outcome == Outcome::Unknown && step.source == refusal.source));
    let refusals = if fields.is_empty() { vec![refusal] } else { fields };
    // The simulation's own step knows the field and the fix.
    let mut best = |refusal: Step| {
        let known = judgement.steps.iter().position(|step| {
            let same_policy = step.policy.is_some() && step.policy == refusal.policy;
            let same_field = step.source == Source::Validation && step.field.is_some() && step.field == refusal.field;
            let same_gate = [&step.source, &SERVER].contains(&&refusal.source);
            step.blocks() && same_gate && (same_policy || same_field || quotes(&refusal.message, step))
        });
        known.map_or(refusal, |index| judgement.steps.remove(index))
    };
    let first: Vec<Step> = refusals.into_iter().map(&mut best).collect();
    let place = judgement.steps.iter().position(Step::blocks).unwrap_or(judgement.steps.len());
    judgement.steps.splice(place..place, first);
}

fn add_warnings(judgement: &mut Judgement, warnings: Vec<String>) {
    for warning in warnings {
        let warns = |step: &&Step| step.action == Some(Action::Warn) && step.outcome != Outcome::Pass;
        if !judgement.steps.iter().filter(warns).any(|step| quotes(&warning, step)) {
            let diagnosis = crate::explain::classify(&format!("Warning: {warning}")).into_iter().next();
            let source = diagnosis.map_or(SERVER, |diagnosis| diagnosis.source);
            judgement.steps.push(Step::warn(source, warning));
        }
    }
}

/// Whether the server's text holds the step's. Pod Security joins several checks behind one opening.
fn quotes(text: &str, step: &Step) -> bool {
    let detail = step.message.split_once("\": ").filter(|_| step.source == Source::PodSecurity);
    text.contains(detail.map_or(step.message.as_str(), |(_, detail)| detail))
}

fn is_obstacle(step: &Step) -> bool {
    step.verdict() != Verdict::Admitted
}

fn same(a: &Step, b: &Step) -> bool {
    (&a.source, a.outcome, &a.policy, &a.rule) == (&b.source, b.outcome, &b.policy, &b.rule)
        && (a.outcome == Outcome::Unknown || a.message == b.message)
}
