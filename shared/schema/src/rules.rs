//! A CRD's `x-kubernetes-validations`.

use std::sync::OnceLock;

use gatehouse_cel::library::time::parse_duration;
use gatehouse_cel::{self as cel, CompileError, Env, Error, Program, Scope, Type};
use gatehouse_model::Json;
use serde_json::Value;

use crate::constraints::declared_type;
use crate::field::{At, Fault, FieldError};
use crate::node::{Node, Shape};

/// Compiled when a value first reaches it, since large CRDs hold hundreds.
#[derive(Debug)]
pub struct Rule {
    written: Value,
    program: OnceLock<Result<Program, CompileError>>,
}

fn env() -> Env {
    Env::kubernetes().escaped_fields().variable("self").variable("oldSelf")
}

pub fn compile_test(source: &Value) -> Result<Program, CompileError> {
    env().compile_as(source.text(), Type::Bool)
}

impl Rule {
    pub fn new(written: &Value) -> Self {
        Self { written: written.clone(), program: OnceLock::new() }
    }

    pub fn check(&self, node: &Node, at: &At<'_>, old: Option<&Value>) -> Option<FieldError> {
        let source = self.written["rule"].text().trim();
        let undecided = |cause: String| {
            Some(FieldError {
                fault: Fault::Undecided,
                ..at.says(&format!("cannot evaluate the rule {source}"), cause)
            })
        };
        let program = match self.program.get_or_init(|| compile_test(&self.written["rule"])) {
            Ok(program) => program,
            Err(cause) => return undecided(cause.to_string()),
        };
        let old_self = match (program.reads("oldSelf"), old) {
            // An update need not mend what it leaves alone.
            (false, Some(old)) if old == at.value => return None,
            _ if self.written["optionalOldSelf"] == true => cel::Value::optional(old.map(|old| typed(node, old))),
            (true, None) => return None,
            _ => old.map_or(cel::Value::Null, |old| typed(node, old)),
        };
        let inputs = [("self", typed(node, at.value)), ("oldSelf", old_self)];
        let scope = Scope::new(&inputs);
        match program.test(&scope) {
            Ok(true) => None,
            Ok(false) => {
                let expression = self.written.get("messageExpression").and_then(|it| env().compile(it.text()).ok());
                let scope = Scope::new(&inputs);
                let computed =
                    expression.as_ref().and_then(|program| Some(program.eval(&scope).ok()?.as_str()?.to_owned()));
                let message = computed.filter(|text| !text.trim().is_empty());
                let message = message.or_else(|| self.written["message"].as_str().map(Into::into));
                Some(self.refusal(node, at, message.unwrap_or_else(|| format!("failed rule: {source}")).trim()))
            }
            Err(Error::Failed(cause)) => {
                let named = self.written["message"].as_str().unwrap_or(source);
                Some(at.invalid_as(&declared_type(&node.shape).into(), format!("{cause} evaluating rule: {named}")))
            }
            Err(Error::Unknown(reason)) => undecided(reason),
        }
    }

    fn refusal(&self, node: &Node, at: &At<'_>, message: &str) -> FieldError {
        let path = format!("{}{}", at.path, self.written["fieldPath"].text());
        let at = At { value: at.value, path: path.trim_start_matches('.').to_owned() };
        match self.written["reason"].text() {
            "FieldValueForbidden" => at.forbidden(message),
            "FieldValueRequired" => at.required(message),
            "FieldValueDuplicate" => at.says("Duplicate value", message),
            _ => at.invalid_as(&declared_type(&node.shape).into(), message),
        }
    }
}

/// The value as its schema makes CEL see it: a `number` is a double, and some formats are times or durations.
fn typed<'a>(node: &Node, value: &'a Value) -> cel::Value<'a> {
    match (&node.shape, value) {
        (Shape::Number, Value::Number(number)) => cel::Value::Double(number.as_f64().unwrap_or_default()),
        (Shape::String, Value::String(text)) => {
            let parsed =
                match node.limits.as_ref().map_or("", |limits| limits.format()) {
                    "date-time" => text.parse().ok().map(cel::Value::Timestamp),
                    "date" => format!("{text}T00:00:00Z").parse().ok().map(cel::Value::Timestamp),
                    "duration" => {
                        let in_words = || text.parse::<jiff::SignedDuration>().ok()?.as_nanos().try_into().ok();
                        let nanos = parse_duration(text).or_else(in_words);
                        Some(nanos.map_or_else(
                            || cel::Value::unseen("its duration is not in Go's form"),
                            cel::Value::Duration,
                        ))
                    }
                    "byte" => crate::decode::decode_bytes(text).map(|bytes| cel::Value::Bytes(bytes.into())),
                    _ => None,
                };
            parsed.unwrap_or_else(|| value.into())
        }
        (Shape::List { item, .. }, Value::Array(items)) => {
            cel::Value::list(items.iter().map(|value| typed(item, value)))
        }
        (Shape::Object { .. }, Value::Object(fields)) => cel::Value::map(
            fields
                .iter()
                .map(|(name, value)| (name.as_str(), typed(node.field(name).unwrap_or_else(|| Node::any()), value))),
        ),
        _ => value.into(),
    }
}
