//! Apply configurations and JSON patches.

use gatehouse_cel::{Env, Error, Program, Result as Evaluated, Scope, Type, Value as Cel};
use gatehouse_schema::Schema;
use json_patch::{Patch, PatchErrorKind};
use serde::Deserialize;
use serde_json::Value;

use crate::conditions::in_expression;
use crate::{Problems, read};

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

    /// The object as it would be afterwards, before any defaulting.
    pub fn apply<'a>(&'a self, scope: &Scope<'a>, object: &Value, schema: &Schema) -> Evaluated<Value> {
        let result = self.program.eval(scope).map_err(in_expression(&self.program))?;
        let mut changed = object.clone();
        if self.patch_type == PatchType::ApplyConfiguration {
            check_type_names(&result, "Object")?;
            let merged = schema.merge_configuration(&mut changed, &result.to_json()?);
            return merged.map(|()| changed).map_err(|cause| Error::failed(format!("error applying patch: {cause}")));
        }
        let mut operations = result.to_json()?;
        for operation in operations.as_array_mut().into_iter().flatten() {
            from_the_end(operation, object);
        }
        let Patch(operations) =
            serde_json::from_value(operations).map_err(|e| Error::failed(format!("JSON Patch: {e}")))?;
        match json_patch::patch_unsafe(&mut changed, &operations) {
            Ok(()) => Ok(changed),
            Err(error) => {
                let operation = serde_json::to_value(&operations[error.operation]).unwrap_or_default();
                let (verb, path) = (operation["op"].as_str().unwrap_or_default(), error.path);
                // A test that does not hold, or finds no last key, makes the whole patch do nothing.
                let has_parent = path.parent().is_some_and(|parent| changed.pointer(parent.as_str()).is_some());
                if matches!(error.kind, PatchErrorKind::TestFailed) || verb == "test" && has_parent {
                    return Ok(object.clone());
                }
                let path = if verb == "add" { format!("\"{path}\"") } else { path.to_string() };
                Err(Error::failed(format!(
                    "JSON Patch: {verb} operation does not apply: doc is missing path: {path}: missing value"
                )))
            }
        }
    }
}

/// Go's JSON Patch counts a negative index from the end of the list.
fn from_the_end(operation: &mut Value, object: &Value) {
    let resolved = operation["path"].as_str().and_then(|path| {
        let (list, back) = path.rsplit_once("/-")?;
        let length = object.pointer(list)?.as_array()?.len() + usize::from(operation["op"] == "add");
        Some(format!("{list}/{}", length.checked_sub(back.parse().ok()?)?))
    });
    if let Some(path) = resolved {
        operation["path"] = path.into();
    }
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
