//! Gatekeeper's webhooks as a stage of the chain.

use gatehouse_model::{Context, Discovery, InputError, Need, Request, Snapshot, Source, Stage, Step, Trace};

use crate::{CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE, constraint_kinds};

pub struct Gatekeeper {
    has_constraints: bool,
}

impl Gatekeeper {
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        constraint_kinds(discovery).into_iter().chain([CONSTRAINT_TEMPLATE]).map(Need::all).collect()
    }

    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        Ok(Self { has_constraints: state.kinds().any(|kind| kind.group == CONSTRAINT_GROUP) })
    }

    pub fn stands_in_for(webhook: &str) -> bool {
        matches!(webhook, "validation.gatekeeper.sh" | "mutation.gatekeeper.sh" | "check-ignore-label.gatekeeper.sh")
    }
}

impl Stage for Gatekeeper {
    fn validate(&self, _: &Request, _: &Context<'_>, trace: &mut Trace) {
        if self.has_constraints {
            trace.steps.push(Step::unknown(Source::Gatekeeper, "constraints are not evaluated"));
        }
    }
}
