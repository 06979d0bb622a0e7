//! ValidatingPolicy and ImageValidatingPolicy.

use gatehouse_cel::{Error, Value};
use gatehouse_cel_policy::{Admission, Failure};
use gatehouse_model::{Outcome, Step};

use super::policy::Family;
use super::run::{Run, Stop};

/// One step, since Kyverno reports only the first validation that does not hold.
pub fn check(run: &Run<'_>, admission: &Admission<'_>) -> Step {
    evaluate(run, admission).unwrap_or_else(|stop| *stop)
}

fn evaluate(run: &Run<'_>, admission: &Admission<'_>) -> Result<Step, Stop> {
    let host = run.host(admission)?;
    let scope = run.scope(&host)?;
    if run.policy.family == Family::Images {
        return Err(run.failed(Error::unknown(
            "an ImageValidatingPolicy checks signatures in a registry, which is never contacted",
        )));
    }
    let mut violations = run.logic()?.block.violations(&scope, admission.request.subject(), wording);
    let Some(mut first) = violations.next() else { return Ok(run.step(Outcome::Pass, "success")) };
    // A later violation decides, whatever the unknown one would have given.
    if first.outcome == Outcome::Unknown {
        first = violations.find(|later| later.outcome == Outcome::Fail).unwrap_or(first);
    }
    if let Some(reason) = &run.engine.unread_exceptions {
        return Ok(run.step(Outcome::Unknown, format!("{}, unless an exception covers it: {reason}", first.message)));
    }
    Ok(Step { field: first.field, ..run.step(first.outcome, first.message) })
}

fn wording(Failure { index, message, computed, .. }: Failure<'_>) -> String {
    let message = match computed {
        Some(Ok(Value::String(text))) => text.to_string(),
        Some(Err(Error::Failed(cause))) => format!("failed to evaluate message expression: {cause}"),
        _ => message.to_owned(),
    };
    if message.is_empty() { format!("CEL expression validation failed at index {index}") } else { message }
}
