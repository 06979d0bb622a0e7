//! A constraint: where a template applies, with which parameters, and what follows a violation.

use std::sync::Arc;

use gatehouse_model::{Action, InputError, Json, Object, Origin, suggest};
use serde_json::Value;

use crate::inventory::Inventory;
use crate::matching::Match;
use crate::review::Review;
use crate::template::{Template, Violation};
use crate::{field, parameters, rego, status};

/// Where a constraint can be enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Webhook,
    Audit,
    Gator,
    /// A ValidatingAdmissionPolicy that Gatekeeper makes from a template's CEL.
    AdmissionPolicy,
}

const POINTS: [(&str, Point); 4] = [
    ("validation.gatekeeper.sh", Point::Webhook),
    ("audit.gatekeeper.sh", Point::Audit),
    ("gator.gatekeeper.sh", Point::Gator),
    ("vap.k8s.io", Point::AdmissionPolicy),
];

const SPEC_FIELDS: [&str; 4] = ["enforcementAction", "match", "parameters", "scopedEnforcementActions"];

pub struct Constraint {
    pub object: Object,
    /// `Err` says why there is none.
    pub template: Result<Arc<Template>, String>,
    pub matching: Match,
    /// The object with its parameters' defaults: CEL's `params`.
    pub defaulted: Value,
    /// Rego's `input.parameters`.
    pub parameters: regorus::Value,
    actions: Vec<(Point, Action)>,
}

/// What a constraint makes of a review.
pub enum Judgement {
    /// Names the field that ruled it out.
    Unmatched(&'static str),
    Evaluated(Vec<Violation>),
}

impl Constraint {
    pub fn compile(object: &Object, template: Result<Arc<Template>, String>) -> Result<Self, InputError> {
        let mut defaulted = object.to_value();
        // The server has checked and defaulted what it stores.
        if matches!(object.origin(), Origin::File { .. }) {
            if let Some((name, _)) = defaulted["spec"].entries().find(|(name, _)| !SPEC_FIELDS.contains(&name.as_str()))
            {
                let message = format!("unknown field{}", suggest::hint(name, SPEC_FIELDS));
                return Err(object.error(Some(&format!("spec.{name}")), message));
            }
            if let Ok(template) = &template {
                let schema = template.object.json().at(&["spec", "crd", "spec", "validation", "openAPIV3Schema"]);
                let mut given = defaulted["spec"]["parameters"].clone();
                parameters::conform(&mut given, schema, "spec.parameters")
                    .map_err(|(path, problem)| object.error(Some(&path), problem))?;
                if !given.is_null() {
                    *defaulted.at_mut(&["spec", "parameters"]) = given;
                }
            }
        }
        let parameters = match &defaulted["spec"]["parameters"] {
            Value::Null => rego::object([]),
            given => rego::convert(given).map_err(|problem| object.error(Some("spec.parameters"), problem))?,
        };
        let (matching, actions) = (field(object, &["spec", "match"])?, actions(object)?);
        Ok(Self { object: object.clone(), template, matching, defaulted, parameters, actions })
    }

    /// The strongest action at a point. None if it is not enforced there.
    pub fn action(&self, point: Point) -> Option<Action> {
        self.actions.iter().filter(|(at, _)| *at == point).map(|(_, action)| *action).max()
    }

    /// `Err` says why the result is unknown.
    pub fn judge(
        &self,
        review: &Review<'_>,
        inventory: impl FnOnce(&Inventory) -> Result<regorus::Value, String>,
    ) -> Result<Judgement, String> {
        if let Some(field) = self.matching.mismatch(review)? {
            return Ok(Judgement::Unmatched(field));
        }
        let template = self.template.as_ref()?;
        if !template.applies_to(review) {
            return Ok(Judgement::Unmatched("operations"));
        }
        template.violations(self, review, inventory).map(Judgement::Evaluated)
    }
}

fn actions(object: &Object) -> Result<Vec<(Point, Action)>, InputError> {
    let spec = &object.json()["spec"];
    let read = |field: &str, name: &str, allowed: &str| {
        status::action(name).ok_or_else(|| object.error(Some(field), format!("{name:?} is not {allowed}")))
    };
    let name = spec["enforcementAction"].as_str().filter(|name| !name.is_empty()).unwrap_or("deny");
    if name != "scoped" {
        let action = read("spec.enforcementAction", name, "deny, warn, dryrun or scoped")?;
        return Ok(POINTS.map(|(_, point)| (point, action)).into());
    }
    if spec["scopedEnforcementActions"].is_null() {
        return Err(object.error(Some("spec.enforcementAction"), "scoped needs spec.scopedEnforcementActions"));
    }
    let mut actions = Vec::new();
    for (index, scoped) in spec["scopedEnforcementActions"].items().iter().enumerate() {
        let field = format!("spec.scopedEnforcementActions[{index}]");
        let action = read(&format!("{field}.action"), scoped["action"].text(), "deny, warn or dryrun")?;
        for name in scoped["enforcementPoints"].items().iter().map(|point| point["name"].text()) {
            let before = actions.len();
            actions
                .extend(POINTS.iter().filter(|(known, _)| name == "*" || name == *known).map(|(_, it)| (*it, action)));
            if actions.len() == before {
                let message =
                    format!("{name:?} is no enforcement point{}", suggest::hint(name, POINTS.map(|(it, _)| it)));
                return Err(object.error(Some(&format!("{field}.enforcementPoints")), message));
            }
        }
    }
    Ok(actions)
}
