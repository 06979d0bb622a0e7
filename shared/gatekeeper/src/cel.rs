//! A template's CEL, which is an admission policy's with two variables of Gatekeeper's.

use gatehouse_cel::{Error, Inputs, Value as Cel};
use gatehouse_cel_policy::{Evaluation, Keys, Problems, Validations};
use gatehouse_model::{Json, Outcome};
use serde_json::{Value, json};

use crate::review::Review;
use crate::template::Violation;

const VARIABLES: [(&str, &str); 2] = [
    ("anyObject", "object != null ? object : oldObject"),
    ("params", "has(params.spec) && has(params.spec.parameters) ? params.spec.parameters : null"),
];

pub struct Program {
    validations: Validations,
    ignores_errors: bool,
}

struct Given<'a> {
    constraint: &'a Value,
    review: &'a Review<'a>,
}

impl Program {
    /// `path` is where `source` stands in the template.
    pub fn compile(source: &Value, path: &str) -> Result<Self, Problems> {
        let ours = VARIABLES.map(|(name, expression)| json!({"name": name, "expression": expression}));
        let variables: Vec<_> = ours.iter().chain(source["variables"].items()).collect();
        let block = json!({
            "variables": variables, "matchConditions": source["matchConditions"], "validations": source["validations"],
        });
        let compiled = Validations::compile(gatehouse_cel_policy::env().variable("params"), &block, path, Keys::POLICY);
        let validations = compiled.map_err(|mut problems| {
            problems.0.iter_mut().for_each(|problem| renumber(&mut problem.field).unwrap_or_default());
            problems
        })?;
        Ok(Self { validations, ignores_errors: source["failurePolicy"] == "Ignore" })
    }

    /// An expression that fails counts as a violation, unless the template's `failurePolicy` ignores it.
    pub fn violations(&self, constraint: &Value, review: &Review<'_>) -> Result<Vec<Violation>, String> {
        let Evaluation::Checked(found) = self.validations.evaluate(&Given { constraint, review }, review.subject())
        else {
            return Ok(Vec::new());
        };
        let counted = found.into_iter().filter(|it| it.outcome != Outcome::Error || !self.ignores_errors);
        let violation = |it: gatehouse_cel_policy::Violation| match it.outcome {
            Outcome::Unknown => Err(it.message),
            _ => Ok(Violation { message: it.message, field: it.field }),
        };
        counted.map(violation).collect()
    }
}

/// Makes a variable's index count from the template's first.
fn renumber(field: &mut String) -> Option<()> {
    let (before, rest) = field.split_once(".variables[")?;
    let (index, after) = rest.split_once(']')?;
    *field = format!("{before}.variables[{}]{after}", index.parse::<usize>().ok()?.checked_sub(VARIABLES.len())?);
    Some(())
}

impl Inputs for Given<'_> {
    fn variable(&self, name: &str) -> Result<Cel<'_>, Error> {
        Ok(Cel::from(match name {
            "object" => self.review.object,
            "oldObject" => self.review.old_object,
            "request" => &self.review.request,
            "params" => self.constraint,
            "namespaceObject" => self.review.namespace_object().map_err(Error::Unknown)?,
            _ => return Err(Error::failed(format!("no such attribute(s): {name}"))),
        }))
    }
}
