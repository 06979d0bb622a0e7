//! Lists of named expressions: `matchConditions` and `variables`.

use gatehouse_cel::{Env, Error, Program, Result as Evaluated, Scope, Type, Variables};
use serde::Deserialize;
use serde_json::Value;

use crate::{Problems, read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    #[serde(default)]
    name: String,
    expression: String,
}

/// Compiles a `variables` list, and declares each in `env`.
pub fn compile_variables(env: &mut Env, list: &Value, path: &str, problems: &mut Problems) -> Variables {
    let mut variables = Variables::default();
    for (index, named) in problems.keep(read::<Vec<Named>>(list, path)).iter().flatten().enumerate() {
        problems.compiled(format!("{path}[{index}].expression"), variables.define(env, &named.name, &named.expression));
    }
    variables
}

/// The server's wording for an expression that failed.
pub(crate) fn in_expression(program: &Program) -> impl FnOnce(Error) -> Error {
    |error| error.reword(|cause| format!("expression '{}' resulted in error: {cause}", program.source()))
}

#[derive(Debug, Default)]
pub struct MatchConditions(Vec<(String, Program)>);

impl MatchConditions {
    pub fn compile(env: &Env, list: &Value, path: &str) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        let compile = |(index, Named { name, expression })| {
            Some((
                name,
                problems.compiled(format!("{path}[{index}].expression"), env.compile_as(&expression, Type::Bool))?,
            ))
        };
        let conditions = read::<Vec<Named>>(list, path)?.into_iter().enumerate().filter_map(compile).collect();
        problems.or(Self(conditions))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each condition's name and expression.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, program)| (name.as_str(), program.source()))
    }

    /// The name of the first condition that is false. One that is false outweighs any that fail or are unknown.
    pub fn first_false<'a>(&'a self, scope: &Scope<'a>) -> Evaluated<Option<&'a str>> {
        let (mut failures, mut unknown) = (Vec::new(), None);
        for (name, program) in &self.0 {
            match program.test(scope).map_err(in_expression(program)) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(name)),
                Err(Error::Failed(message)) => failures.push(message),
                Err(Error::Unknown(reason)) => {
                    unknown = unknown.or(Some(format!("match condition {name:?}: {reason}")))
                }
            }
        }
        match (unknown, &failures[..]) {
            (Some(reason), _) => Err(Error::Unknown(reason)),
            (None, []) => Ok(None),
            (None, [only]) => Err(Error::failed(only)),
            (None, several) => Err(Error::failed(format!("[{}]", several.join(", ")))),
        }
    }
}
