//! Apply configurations and JSON patches.

use gatehouse_cel::{Env, Error, Program, Result as Evaluated, Scope, Type, Value as Cel};
use gatehouse_model::{Json, Lookup, Request, Snapshot};
use gatehouse_schema::Schema;
use serde::Deserialize;
use serde_json::Value;

use crate::conditions::in_expression;
use crate::{Problems, patch, read};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    patch_type: PatchType,
    apply_configuration: Option<Expression>,
    json_patch: Option<Expression>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    expression: String,
}

#[derive(Debug)]
pub struct Mutation {
    patch_type: PatchType,
    program: Program,
}

impl Mutation {
    /// Compiles a `mutations` list. `env` needs [`Env::patch_types`].
    pub fn compile_all(env: &Env, list: &Value, path: &str, problems: &mut Problems) -> Vec<Self> {
        let written = problems.keep(read::<Vec<Written>>(list, path)).into_iter().flatten().enumerate();
        let compile = |(index, Written { patch_type, apply_configuration, json_patch })| {
            let (key, given, returns) = match patch_type {
                PatchType::ApplyConfiguration => ("applyConfiguration", apply_configuration, Type::Named("Object")),
                PatchType::JsonPatch => ("jsonPatch", json_patch, Type::List),
            };
            let field = format!("{path}[{index}].{key}");
            problems.require(given.is_some(), &field, "is required by this patchType");
            let program = problems.compiled(field + ".expression", env.compile_as(&given?.expression, returns))?;
            Some(Self { patch_type, program })
        };
        written.filter_map(compile).collect()
    }

    /// The request's object as it would be afterwards, before any defaulting.
    pub fn apply<'a>(&'a self, scope: &Scope<'a>, request: &Request, state: &Snapshot) -> Evaluated<Value> {
        let result = self.program.eval(scope).map_err(in_expression(&self.program))?;
        if self.patch_type == PatchType::JsonPatch {
            return patch::apply(&request.object, result.to_json()?.items())
                .map_err(|cause| Error::failed(format!("JSON Patch: {cause}")));
        }
        check_type_names(&result, "Object")?;
        let (configuration, mut changed) = (result.to_json()?, request.object.clone());
        if Schema::built_in(&request.resource).is_none()
            && has_list(&configuration)
            && let Lookup::Unknown(reason) = Schema::definition(state, &request.resource)
        {
            return Err(Error::unknown(format!("how its lists merge depends on the CRD: {reason}")));
        }
        let merged = Schema::of(state, &request.resource).merge_configuration(&mut changed, &configuration);
        merged.map(|()| changed).map_err(|cause| Error::failed(format!("error applying patch: {cause}")))
    }
}

fn has_list(value: &Value) -> bool {
    value.is_array() || value.entries().any(|(_, inner)| has_list(inner))
}

/// `Object.spec{…}` may stand only at `spec`.
fn check_type_names(value: &Cel<'_>, expected: &str) -> Evaluated<()> {
    match value {
        Cel::List(list) => list.iter().try_for_each(|item| check_type_names(&item, expected)),
        Cel::Map(map) if map.type_name().is_empty() => Ok(()),
        Cel::Map(map) if map.type_name() != expected => Err(Error::failed(format!(
            "type mismatch: unexpected type name {:?}, expected {expected:?}, which matches field name path from root Object type",
            map.type_name()
        ))),
        Cel::Map(map) => map.iter().try_for_each(|(key, item)| {
            check_type_names(&item, &format!("{expected}.{}", key.as_str().unwrap_or_default()))
        }),
        _ => Ok(()),
    }
}
