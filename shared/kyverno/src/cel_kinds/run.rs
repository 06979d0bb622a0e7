//! What every kind does before its own work: matching, exceptions and match conditions.

use std::borrow::Cow;

use gatehouse_cel::{Error, Scope};
use gatehouse_cel_policy::{Admission, FailurePolicy, Match, Miss};
use gatehouse_model::step::Skipped;
use gatehouse_model::{Action, Mode, Outcome, Source, Step, Trace};

use super::CelPolicies;
use super::exception::{Exception, ReportResult};
use super::host::Host;
use super::policy::{Family, Logic, Policy, Variant, report_name};

/// One variant of one policy, about to run.
pub struct Run<'a> {
    pub engine: &'a CelPolicies,
    pub policy: &'a Policy,
    variant: &'a Variant,
}

/// The step that ends a run early.
pub type Stop = Box<Step>;

impl CelPolicies {
    pub(super) fn run<'a>(&'a self, policy: &'a Policy, variant: &'a Variant) -> Run<'a> {
        Run { engine: self, policy, variant }
    }

    /// Does `work` for the variant that is about this request, if there is one.
    pub(super) fn matched<T>(
        &self,
        policy: &Policy,
        admission: &Admission<'_>,
        trace: &mut Trace,
        work: impl FnOnce(&Run<'_>, &Admission<'_>, &mut Trace) -> T,
    ) -> Option<T> {
        let Admission { request, context, .. } = admission;
        let mut why: &dyn std::fmt::Display = &"it is for another namespace";
        let mut miss = Miss::Resource;
        if !policy.at_admission && context.mode == Mode::Admission && self.suite.is_none() {
            why = &"its evaluation.admission is turned off";
        } else if policy.namespace().is_empty() || policy.namespace() == request.namespace {
            for variant in &policy.variants {
                let seen =
                    match variant.constraints.as_ref().map(|constraints| constraints.matches(request, context.state)) {
                        // The CLI takes the version as it is written.
                        Some(Match::Yes(Some(_))) if self.suite.is_some() => continue,
                        Some(Match::Yes(version)) => Match::convert(version.as_ref(), request, context.state),
                        Some(Match::Unknown(reason)) => Err(reason),
                        Some(Match::No(found)) if miss == Miss::Resource => {
                            miss = found;
                            continue;
                        }
                        _ => continue,
                    };
                let run = self.run(policy, variant);
                match seen {
                    Ok(Cow::Borrowed(_)) => return Some(work(&run, admission, trace)),
                    Ok(Cow::Owned(converted)) => return Some(work(&run, &Admission::new(&converted, context), trace)),
                    Err(reason) => trace.steps.push(*run.failed(Error::Unknown(reason))),
                }
                return None;
            }
            why = &miss;
        }
        if context.explain {
            trace.steps.push(Step::skip(Source::Kyverno, Skipped::Unmatched, why.to_string()).policy(&policy.name));
        }
        None
    }
}

impl<'a> Run<'a> {
    pub fn step(&self, outcome: Outcome, message: impl Into<String>) -> Step {
        let step = Step::new(Source::Kyverno, outcome, message).policy(&self.policy.name).action(self.policy.action);
        if outcome == Outcome::Error { step.rule("evaluation") } else { step }
    }

    fn skip(&self, why: Skipped, message: impl Into<String>) -> Stop {
        Step::skip(Source::Kyverno, why, message).policy(&self.policy.name).into()
    }

    /// Kyverno applies `failurePolicy` to match conditions alone: any other error counts as a violation does.
    pub fn failed(&self, error: Error) -> Stop {
        Box::new(match error {
            Error::Failed(message) => self.step(Outcome::Error, message),
            // What the object would have become may decide a later gate.
            Error::Unknown(reason) if self.policy.family == Family::Mutating && !self.policy.has_targets() => {
                self.step(Outcome::Unknown, reason).action(Action::Deny)
            }
            Error::Unknown(reason) => self.step(Outcome::Unknown, reason),
        })
    }

    pub fn logic(&self) -> Result<&'a Logic, Stop> {
        self.variant.logic.as_ref().map_err(|reason| self.failed(Error::unknown(reason)))
    }

    /// The inputs for the policy's expressions, unless an exception takes the request out.
    pub fn host<'h>(&self, admission: &'h Admission<'h>) -> Result<Host<'h>, Stop>
    where
        'a: 'h,
    {
        let mut host = Host::new(admission, self.policy.namespace(), self.engine.suite.as_ref());
        host.empty_objects = self.policy.family != Family::Mutating;
        let mut matched: Vec<&Exception> = Vec::new();
        for exception in self.policy.exceptions.iter().map(|index| &self.engine.exceptions[*index]) {
            match exception.covers(&host) {
                Ok(true) => matched.push(exception),
                Ok(false) => {}
                Err(Error::Failed(_)) if self.policy.failure_policy == FailurePolicy::Ignore => {}
                Err(error) => return Err(self.failed(error)),
            }
        }
        host.allowed_images.extend(matched.iter().flat_map(|exception| &exception.spec.images));
        host.allowed_values.extend(matched.iter().flat_map(|exception| &exception.spec.allowed_values));
        let only_allows =
            self.policy.family != Family::Mutating && host.allowed_images.len() + host.allowed_values.len() > 0;
        let Some(leading) = matched.iter().rev().max_by_key(|exception| exception.priority()).filter(|_| !only_allows)
        else {
            return Ok(host);
        };
        let names = matched.iter().map(|exception| report_name(&exception.object)).collect::<Vec<_>>().join(", ");
        let step: Stop = match leading.spec.report_result {
            ReportResult::Pass => {
                self.step(Outcome::Pass, format!("rule is passed due to policy exception: {names}")).into()
            }
            ReportResult::Skip => self.skip(
                Skipped::Exception(report_name(&leading.object)),
                format!("rule is skipped due to policy exception: {names}"),
            ),
        };
        Err(step.rule("exception").into())
    }

    /// The scope for the policy's expressions, if its match conditions hold.
    pub fn scope<'h>(&self, host: &'h Host<'h>) -> Result<Scope<'h>, Stop>
    where
        'a: 'h,
    {
        let block = &self.logic()?.block;
        let scope = block.scope(host);
        match block.conditions().first_false(&scope) {
            Ok(None) => Ok(scope),
            Ok(Some(name)) => Err(self.skip(Skipped::Condition, format!("match condition {name:?} is false"))),
            Err(Error::Failed(cause)) if self.policy.failure_policy == FailurePolicy::Ignore => Err(self.skip(
                Skipped::Condition,
                format!("a match condition fails, which its failurePolicy ignores: {cause}"),
            )),
            Err(error) => Err(self.failed(error)),
        }
    }
}
