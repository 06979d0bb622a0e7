//! `validate.cel`: a ValidatingAdmissionPolicy's expressions inside a rule.

use std::borrow::Cow;

use gatehouse_cel_policy::{Admission, Error, Evaluation, Keys, Layered, ParamKind, ParamRef, Validations, env};
use gatehouse_model::{Json, Origin, Outcome, Step};
use serde_json::Value;

use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::outcome::{fail, pass, skip};

#[derive(Debug)]
pub struct Cel {
    validations: Validations,
    params: Option<(ParamKind, ParamRef)>,
    /// Kyverno has made a ValidatingAdmissionPolicy of the rule, and leaves the work to that.
    handed_over: bool,
}

impl Cel {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let (validate, object) = (rule.get("validate"), rule.object);
        let field = validate.get("cel");
        field.only(&["expressions", "variables", "paramKind", "paramRef", "auditAnnotations", "generate"])?;
        let mut block = field.value.clone();
        block["celPreconditions"] = rule.value["celPreconditions"].clone();
        for expression in block["expressions"].as_array_mut().into_iter().flatten().filter(|one| one.is_object()) {
            if expression["message"].text().is_empty() {
                expression["message"] = validate.value["message"].text().into();
            }
        }
        let keys = Keys { conditions: "celPreconditions", validations: "expressions", types_annotations: false };
        let validations =
            Validations::compile(env().variable("params"), &block, &field.path, keys).map_err(|problems| {
                let mut error = field.first_of(problems);
                error.field =
                    error.field.map(|path| path.replace(".validate.cel.celPreconditions", ".celPreconditions"));
                error
            })?;
        let params = field.given("paramKind").zip(field.given("paramRef"));
        Ok(Self {
            validations,
            params: params.map(|(kind, reference)| Ok((kind.parse()?, reference.parse()?))).transpose()?,
            handed_over: matches!(object.origin(), Origin::Cluster)
                && object.json()["status"]["validatingadmissionpolicy"]["generated"] == true,
        })
    }

    pub fn run(&self, name: &str, scope: &Scope<'_>) -> Eval<Option<Step>> {
        if self.handed_over {
            return Ok(None);
        }
        let (request, context) = (scope.request(), scope.context());
        let params = match &self.params {
            None => vec![Cow::Borrowed(&Value::Null)],
            Some((kind, reference)) => {
                kind.collect(reference, &request.namespace, context.state).map_err(|error| match error {
                    Error::Failed(why) => Fault::Error(format!("error in parameterized resource: {why}")),
                    Error::Unknown(reason) => Fault::Unknown(reason),
                })?
            }
        };
        let (admission, mut unknown) = (Admission::new(request, context), None);
        for params in &params {
            let violations =
                match self.validations.evaluate(&Layered(&admission, &[("params", params)]), request.subject()) {
                    Evaluation::Skipped(_) => return Ok(Some(skip("cel preconditions not met"))),
                    Evaluation::Checked(violations) => violations,
                };
            for violation in violations {
                // An expression that cannot be evaluated fails the rule too, whatever the failurePolicy.
                if violation.outcome != Outcome::Unknown {
                    return Ok(Some(Step { field: violation.field, ..fail(violation.message) }));
                }
                unknown.get_or_insert(Fault::Unknown(violation.message));
            }
        }
        unknown.map_or_else(|| Ok(Some(pass(format!("Validation rule '{name}' passed.")))), Err)
    }
}
