//! `mutate` rules.

mod anchors;
mod merge;
mod operations;
mod target;

use serde_json::{Value, json};

use self::operations::Operations;
pub use self::target::Target;
use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::guard::Loop;
use crate::path::Path;
use crate::template::{Prepared, Template};
use crate::val::Val;

#[derive(Debug)]
pub struct Mutate {
    /// With some, the rule changes those after admission and leaves the request alone.
    pub targets: Vec<Target>,
    patch: Patch,
    /// Kyverno fills in the variables of the whole rule before it patches, so one that fails here fails the rule.
    rest_of_rule: Template,
}

#[derive(Debug)]
enum Patch {
    Merge(Template),
    Operations(Prepared<Operations>),
    Each(Vec<Each>),
}

#[derive(Debug)]
struct Each {
    head: Loop,
    descending: bool,
    body: Patch,
}

const PATCHES: [&str; 3] = ["foreach", "patchStrategicMerge", "patchesJson6902"];

impl Mutate {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let (field, root) = (rule.get("mutate"), Path::default());
        field.only(&[&PATCHES[..], &["targets", "mutateExistingOnPolicyUpdate"]].concat())?;
        let patch = Patch::read(&field, &root.key("mutate"))?;
        let rest = match patch {
            Patch::Each(_) => Value::Null,
            _ => json!({"context": rule.value["context"], "preconditions": rule.value["preconditions"]}),
        };
        let rest_of_rule = Template::read(&Field { value: &rest, ..rule.clone() })?;
        Ok(Self { targets: field.get("targets").each(Target::read)?, patch, rest_of_rule })
    }

    /// The object afterwards, if the rule changes it.
    pub fn apply<'a>(&'a self, object: &Value, scope: &Scope<'a>) -> Eval<Option<Value>> {
        if let Err(fault @ Fault::Error(_)) = self.rest_of_rule.render(scope) {
            return Err(fault.during("variable substitution failed"));
        }
        let patched = self.patch.apply(object.clone(), scope, 0)?;
        if !patched.is_object() {
            return Err(Fault::error("failed to unmarshal patched resource: it is not an object"));
        }
        Ok((Val::from(&patched) != Val::from(object)).then_some(patched))
    }
}

impl Patch {
    fn read(field: &Field<'_>, path: &Path<'_>) -> Read<Self> {
        let key = field.first_given(&PATCHES)?;
        let (body, path) = (field.get(key), path.key(key));
        Ok(match key {
            "patchStrategicMerge" => Self::Merge(Template::read_at(&body, &path)?),
            "patchesJson6902" => Self::Operations(Prepared::read_at(&body, &path)?),
            _ => Self::Each(body.each(|each| {
                let head = Loop::read(each, &[&PATCHES[..], &["order"]].concat())?;
                let body = Self::read(each, &Path::default())?;
                // A merge moves its items to the front, so going backwards keeps their order.
                let descending = each.get("order").choice(&[("Ascending", false), ("Descending", true)])?;
                Ok(Each { head, descending: descending.unwrap_or(matches!(body, Self::Merge(_))), body })
            })?),
        })
    }

    fn apply<'a>(&'a self, mut object: Value, scope: &Scope<'a>, nesting: usize) -> Eval<Value> {
        let unsubstituted = |fault: Fault| fault.during("variable substitution failed");
        let patched = match self {
            Self::Merge(patch) => {
                let patch = patch.render(scope).map_err(unsubstituted)?;
                scope.budget().read(&patch)?;
                match anchors::resolve(patch.to_json(), &object, scope.budget())? {
                    Some(patch) => merge::apply(object, &patch).map_err(Fault::Error),
                    None => Ok(object),
                }
            }
            Self::Operations(operations) => {
                operations.with(scope, |operations| operations.apply(object, scope.budget())).map_err(unsubstituted)?
            }
            Self::Each(loops) => {
                let mut scope = scope.clone();
                for (place, each) in loops.iter().enumerate() {
                    let before = (place + 1 < loops.len()).then(|| object.clone());
                    object = each.apply(object, &scope, nesting)?;
                    // The next loop sees what this one did.
                    if before.is_some_and(|before| before != object) {
                        scope = scope.with_object(Val::owned(&object));
                    }
                }
                return Ok(object);
            }
        };
        patched.map_err(|fault| fault.during("failed to patch resource"))
    }
}

impl Each {
    fn apply<'a>(&'a self, mut object: Value, scope: &Scope<'a>, nesting: usize) -> Eval<Value> {
        let failed = |fault: Fault| fault.during(format_args!("failed to evaluate list {}", self.head.list.text));
        let mut elements = self.head.elements(scope).map_err(failed)?;
        if self.descending {
            elements.reverse();
        }
        let failed = |fault: Fault| fault.during("failed to mutate elements");
        for element in &elements {
            if let Some(scope) = self.head.enter(scope, element, nesting).map_err(failed)? {
                object = self.body.apply(object, &scope, nesting + 1).map_err(failed)?;
            }
        }
        Ok(object)
    }
}

/// Kyverno's message for a change.
pub fn changed(object: &Value) -> String {
    let id = gatehouse_model::ObjectRef::of(object);
    let place = if id.namespace.is_empty() { String::new() } else { format!(" in namespace {}", id.namespace) };
    format!("mutated {}/{}{place}", id.kind, id.name)
}
