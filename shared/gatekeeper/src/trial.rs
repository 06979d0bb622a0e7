//! One template and constraint on objects of a test's choosing, as `gator verify` tries them.

use std::sync::Arc;

use gatehouse_model::{InputError, Object, Snapshot};
use serde_json::Value;

use crate::constraint::{Constraint, Judgement, Point};
use crate::expansion::{self, Expansion};
use crate::review::Review;
use crate::template::Template;
use crate::{CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE};

pub struct Trial {
    constraint: Constraint,
    expansions: Vec<Expansion>,
}

#[derive(Debug)]
pub enum TrialError {
    /// Gatekeeper would refuse the constraint, which a test may expect.
    InvalidConstraint(InputError),
    Other(InputError),
}

impl Trial {
    pub fn new(template: &Object, constraint: &Object, expansions: &[Object]) -> Result<Self, TrialError> {
        if !template.is(&CONSTRAINT_TEMPLATE) {
            return Err(TrialError::Other(template.error(Some("kind"), "this is not a ConstraintTemplate")));
        }
        let kind = Template::kind_of(template);
        let compiled = Arc::new(Template::compile(template).map_err(TrialError::Other)?);
        if constraint.group() != CONSTRAINT_GROUP || constraint.kind() != kind {
            let message = format!("the test's template is for {kind}.{CONSTRAINT_GROUP}");
            return Err(TrialError::Other(constraint.error(Some("kind"), message)));
        }
        Ok(Self {
            constraint: Constraint::compile(constraint, Ok(compiled)).map_err(TrialError::InvalidConstraint)?,
            expansions: expansions
                .iter()
                .map(Expansion::compile)
                .collect::<Result<_, _>>()
                .map_err(TrialError::Other)?,
        })
    }

    /// The violations of an object or an AdmissionReview, or None if the constraint does not apply to it.
    /// `Err` says why they are unknown.
    pub fn violations(&self, object: &Value, inventory: &[Object]) -> Result<Option<Vec<String>>, String> {
        if self.constraint.action(Point::Gator).is_none() {
            return Ok(None);
        }
        let mut state = Snapshot::default();
        state.extend(inventory.iter().cloned());
        let (request, objects) = (&object["request"], Vec::from_iter(inventory));
        let (review, implied) = if object["kind"] == "AdmissionReview" {
            (Review::new(request.clone(), &request["object"], &request["oldObject"], &state), Vec::new())
        } else {
            let review = Review::of_object(object, &state);
            let implied = expansion::expand(&self.expansions, &review);
            (review, implied)
        };
        let judge = |review: &Review<'_>| {
            self.constraint.judge(review, |it| it.of_objects(&objects)).map(|judgement| match judgement {
                Judgement::Evaluated(found) => Some(Vec::from_iter(found.into_iter().map(|it| it.message))),
                Judgement::Unmatched(_) => None,
            })
        };
        let mut all = judge(&review)?;
        for implied in &implied {
            if let Some(messages) = judge(&implied.review(&review))? {
                all.get_or_insert_default().extend(messages.iter().map(|message| implied.label(message)));
            }
        }
        Ok(all)
    }
}
