//! Chains as JSON.

use gatehouse_rbac::{Chains, Gain, Link, Step, StepKind};
use serde::Serialize;

use crate::report::{GrantOut, Lazy, Name, Text};

#[derive(Serialize)]
struct Path<'a, S> {
    subject: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown: Option<&'a str>,
    steps: S,
}

#[derive(Serialize)]
struct StepOut<'a, G> {
    kind: StepKind,
    description: Text<&'a Step<'a>>,
    /// The subject that the step yields, if it yields one.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Name<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<Name<'a>>,
    grants: G,
}

/// Each link's whole chain. Chains share their ends, so they are spelt out only as they are written.
pub fn of<'a>(chains: &'a Chains<'a>, links: &'a [&'a Link<'a>]) -> impl Serialize {
    let step = |step: &'a Step<'a>| StepOut {
        kind: step.kind,
        description: Text(step),
        to: if let Gain::Subject(subject) = &step.gain { Some(subject.into()) } else { None },
        object: step.object.as_ref().map(Name::from),
        grants: Lazy(|| step.grants.iter().map(GrantOut::from)),
    };
    let path = move |&link: &&'a Link<'a>| Path {
        subject: (&link.subject).into(),
        unknown: link.unknown.as_deref(),
        steps: Lazy(move || chains.steps(link).map(step)),
    };
    Lazy(move || links.iter().map(path))
}
