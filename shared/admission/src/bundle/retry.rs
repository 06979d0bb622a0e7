//! A controller tries a refused Pod again, and by then the rest of the bundle is there.

use gatehouse_model::{GroupKind, InputError, Object, Verdict, kinds};

use super::places_made_of;
use crate::Simulated;

/// Besides policies, the kinds that can let a Pod in.
const HELPING: [GroupKind; 6] = [
    kinds::NAMESPACE,
    kinds::SERVICE_ACCOUNT,
    kinds::LIMIT_RANGE,
    kinds::RESOURCE_QUOTA,
    kinds::PRIORITY_CLASS,
    kinds::RUNTIME_CLASS,
];

/// Judges such workloads' Pods as if the workloads came last. `apply` takes places in the bundle, in the order to use.
pub fn refused_pods(
    objects: &[Object],
    answers: &mut [Simulated],
    apply: impl Fn(&[usize]) -> Result<Vec<Simulated>, Vec<InputError>>,
) -> Result<(), Vec<InputError>> {
    let could_help =
        |object: &Object| HELPING.iter().any(|kind| object.is(kind)) || places_made_of(object).next().is_some();
    let last_help = objects.iter().rposition(could_help).unwrap_or(0);
    let waits = |place: &usize| {
        let Simulated { admission, pods, .. } = &answers[*place];
        *place < last_help
            && admission.verdict() != Verdict::Denied
            && pods.as_ref().is_some_and(|pods| pods.verdict() != Verdict::Admitted)
    };
    let (waiting, others): (Vec<_>, Vec<_>) = (0..objects.len()).partition(waits);
    if waiting.is_empty() {
        return Ok(());
    }
    let retried = apply(&[&others[..], &waiting].concat())?.split_off(others.len());
    for (place, again) in waiting.into_iter().zip(retried) {
        let answer = &mut answers[place];
        if let (Some(pods), Some(mut later)) = (&mut answer.pods, again.pods)
            && later.verdict() != pods.verdict()
            && again.admission.request.operation == answer.admission.request.operation
        {
            let assumption =
                "a controller tries refused Pods again, and so meets the objects that follow their workload";
            later.admission.trace.assumptions.push(assumption.into());
            *pods = later;
        }
    }
    Ok(())
}
