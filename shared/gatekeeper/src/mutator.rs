//! Gatekeeper's mutators. We tell which would act, and do not apply them.

use gatehouse_model::{GroupKind, InputError, Json, Object, Source, Step};

use crate::field;
use crate::matching::{ApplyTo, Match};
use crate::review::Review;

const GROUP: &str = "mutations.gatekeeper.sh";

pub const KINDS: [GroupKind; 4] = [
    GroupKind::known(GROUP, "Assign"),
    GroupKind::known(GROUP, "AssignImage"),
    GroupKind::known(GROUP, "AssignMetadata"),
    GroupKind::known(GROUP, "ModifySet"),
];

pub struct Mutator {
    object: Object,
    /// Empty for AssignMetadata, which is for every type.
    apply_to: Vec<ApplyTo>,
    matching: Match,
}

impl Mutator {
    pub fn compile(object: &Object) -> Result<Self, InputError> {
        let (apply_to, matching) = (field(object, &["spec", "applyTo"])?, field(object, &["spec", "match"])?);
        Ok(Self { object: object.clone(), apply_to, matching })
    }

    /// An unknown step, unless the mutator is sure to leave the object alone.
    pub fn step(&self, review: &Review<'_>) -> Option<Step> {
        let typed = self.apply_to.is_empty() || self.apply_to.iter().any(|types| types.covers(review.subject()));
        if !typed || matches!(self.matching.mismatch(review), Ok(Some(_))) {
            return None;
        }
        let location = self.object.json()["spec"]["location"].text();
        let message =
            format!("{} may change {location}, and Gatekeeper's mutations are not simulated", self.object.id());
        Some(Step::unknown(Source::Gatekeeper, message).policy(self.object.name()).rule(self.object.kind()))
    }
}
