//! A compiled block of variables, match conditions, validations and audit annotations.

use gatehouse_cel::{Env, Error, Inputs, Program, Scope, Type, Value as Cel, Variables};
use gatehouse_model::Outcome;
use serde::Deserialize;
use serde_json::Value;

use crate::conditions::in_expression;
use crate::{MatchConditions, Problems, compile_variables, read};

/// The server drops a longer message.
const MAX_MESSAGE: usize = 5 * 1024;

/// What a block calls its lists. `variables` and `auditAnnotations` are the same everywhere.
#[derive(Clone, Copy)]
pub struct Keys {
    /// Empty where the block has none.
    pub conditions: &'static str,
    pub validations: &'static str,
    /// Whether an audit annotation that cannot be text is refused with the policy, or fails only once it is evaluated.
    pub types_annotations: bool,
}

impl Keys {
    pub const POLICY: Self =
        Self { conditions: "matchConditions", validations: "validations", types_annotations: true };
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct WrittenValidation {
    expression: String,
    message: String,
    message_expression: String,
    reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WrittenAnnotation {
    key: String,
    value_expression: String,
}

#[derive(Debug)]
struct Validation {
    test: Program,
    message: String,
    message_expression: Option<Program>,
}

#[derive(Debug)]
pub struct Validations {
    variables: Variables,
    conditions: MatchConditions,
    validations: Vec<Validation>,
    annotations: Vec<(String, Program)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evaluation {
    /// The match condition of this name is false.
    Skipped(String),
    /// What did not pass, in order. It is empty when all did.
    Checked(Vec<Violation>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// `Fail`, `Error` or `Unknown`.
    pub outcome: Outcome,
    /// As the API server words it.
    pub message: String,
    /// The validation's place in its list. A match condition has none.
    pub index: Option<usize>,
    /// The field of the object that decided it.
    pub field: Option<String>,
}

impl From<Error> for Violation {
    fn from(error: Error) -> Self {
        let outcome = if let Error::Failed(_) = error { Outcome::Error } else { Outcome::Unknown };
        Self { outcome, message: error.to_string(), index: None, field: None }
    }
}

impl Validations {
    /// `path` is where `block` stands in its object. Other keys of the block are the caller's to check.
    pub fn compile(mut env: Env, block: &Value, path: &str, keys: Keys) -> Result<Self, Problems> {
        Self::compile_in(&mut env, block, path, keys)
    }

    /// The same, leaving the block's variables declared in `env` for more expressions.
    pub fn compile_in(env: &mut Env, block: &Value, path: &str, keys: Keys) -> Result<Self, Problems> {
        let (mut problems, at) = (Problems::default(), |key| format!("{path}.{key}"));
        let variables = compile_variables(env, &block["variables"], &at("variables"), &mut problems);
        let conditions = MatchConditions::compile(env, &block[keys.conditions], &at(keys.conditions));
        let conditions = problems.keep(conditions).unwrap_or_default();

        let written = problems.keep(read::<Vec<WrittenValidation>>(&block[keys.validations], &at(keys.validations)));
        let mut validations = Vec::new();
        for (index, written) in written.into_iter().flatten().enumerate() {
            let mut compile = |key: &str, source: &str, wanted| {
                problems.compiled(format!("{}[{index}].{key}", at(keys.validations)), env.compile_as(source, wanted))
            };
            let test = compile("expression", &written.expression, Type::Bool);
            let source = Some(written.message_expression.trim()).filter(|source| !source.is_empty());
            let message_expression = source.and_then(|source| compile("messageExpression", source, Type::String));
            validations.extend(test.map(|test| Validation { test, message: written.message, message_expression }));
        }

        let written =
            problems.keep(read::<Vec<WrittenAnnotation>>(&block["auditAnnotations"], &at("auditAnnotations")));
        let annotations = written.into_iter().flatten().enumerate().filter_map(|(index, written)| {
            let field = format!("{path}.auditAnnotations[{index}].valueExpression");
            let source = &written.value_expression;
            let program =
                if keys.types_annotations { env.compile_as(source, Type::String) } else { env.compile(source) };
            let program = program.or_else(|error| env.compile_as(source, Type::Null).map_err(|_| error));
            Some((written.key, problems.compiled(field, program)?))
        });
        let annotations = annotations.collect();
        problems.or(Self { variables, conditions, validations, annotations })
    }

    /// Runs the match conditions and every validation. Violations point at fields of `object`.
    pub fn evaluate(&self, inputs: &dyn Inputs, object: &Value) -> Evaluation {
        let scope = self.scope(inputs);
        match self.conditions.first_false(&scope) {
            Ok(Some(name)) => Evaluation::Skipped(name.to_owned()),
            Ok(None) => Evaluation::Checked(self.violations(&scope, object, Failure::server_wording).collect()),
            Err(error) => Evaluation::Checked(vec![error.into()]),
        }
    }

    pub fn scope<'a>(&'a self, inputs: &'a dyn Inputs) -> Scope<'a> {
        Scope::with_variables(inputs, &self.variables)
    }

    pub fn conditions(&self) -> &MatchConditions {
        &self.conditions
    }

    /// Runs each validation as it is asked for, for an engine that stops at the first.
    pub fn violations<'a>(
        &'a self,
        scope: &Scope<'a>,
        object: &Value,
        wording: fn(Failure<'a>) -> String,
    ) -> impl Iterator<Item = Violation> {
        self.validations.iter().enumerate().filter_map(move |(index, validation)| {
            let result = validation.test.test(scope);
            if result == Ok(true) {
                return None;
            }
            let failure = move || validation.failure(index, scope);
            let (index, field) = (Some(index), scope.deciding_field(object));
            Some(match result.map_err(in_expression(&validation.test)) {
                Ok(_) => Violation { outcome: Outcome::Fail, message: wording(failure()), index, field },
                Err(error) => Violation { index, field, ..error.into() },
            })
        })
    }

    /// The audit annotations matter to a verdict only when they fail.
    pub fn annotation_errors<'a>(&'a self, scope: &Scope<'a>) -> impl Iterator<Item = Error> {
        self.annotations.iter().filter_map(|(key, program)| match program.eval(scope).map_err(in_expression(program)) {
            Ok(Cel::String(_) | Cel::Null) => None,
            Ok(other) => Some(Error::failed(format!(
                "valueExpression '{}' resulted in unsupported return type: {}. Return type must be either string or null.",
                program.source(),
                other.type_of().name()
            ))),
            Err(Error::Unknown(reason)) => Some(Error::Unknown(format!("audit annotation {key:?}: {reason}"))),
            Err(failure) => Some(failure),
        })
    }
}

impl Validation {
    fn failure<'a>(&'a self, index: usize, scope: &Scope<'a>) -> Failure<'a> {
        let computed = self.message_expression.as_ref().map(|program| program.eval(scope));
        Failure { index, expression: self.test.source(), message: &self.message, computed }
    }
}

/// A validation that is false, for an engine to put in its own words.
pub struct Failure<'a> {
    pub index: usize,
    pub expression: &'a str,
    pub message: &'a str,
    /// What its `messageExpression` gave.
    pub computed: Option<Result<Cel<'a>, Error>>,
}

impl Failure<'_> {
    pub fn server_wording(self) -> String {
        let computed = self.computed.iter().flatten().find_map(Cel::as_str).map(str::trim);
        let computed = computed.filter(|text| text.len() <= MAX_MESSAGE && !text.contains('\n'));
        let given = computed.into_iter().chain([self.message.trim()]).find(|text| !text.is_empty());
        given.map_or_else(|| format!("failed expression: {}", self.expression.trim()), Into::into)
    }
}
