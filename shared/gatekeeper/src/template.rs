//! A ConstraintTemplate, compiled once for all its constraints.

use gatehouse_model::{InputError, Json, Object};
use serde_json::Value;

use crate::cel;
use crate::constraint::Constraint;
use crate::inventory::Inventory;
use crate::rego::{self, Syntax};
use crate::review::Review;

const CEL_ENGINE: &str = "K8sNativeValidation";

pub struct Template {
    pub object: Object,
    logic: Logic,
    /// Which of [`WATCHED`] its source mentions.
    mentions: Vec<&'static str>,
}

/// Fields that cost a lookup, or that a snapshot may mask.
const WATCHED: [&str; 3] = ["namespaceObject", "_unstable", "data"];

pub struct Violation {
    pub message: String,
    /// The field at fault, which only CEL can tell.
    pub field: Option<String>,
}

enum Logic {
    Cel(cel::Program),
    Rego(rego::Program, Inventory),
    /// Says why.
    Unknown(String),
}

impl Template {
    /// The kind of its constraints.
    pub fn kind_of(object: &Object) -> &str {
        object.json().at(&["spec", "crd", "spec", "names", "kind"]).text()
    }

    pub fn compile(object: &Object) -> Result<Self, InputError> {
        let kind = Self::kind_of(object);
        if kind.is_empty() {
            return Err(object.error(Some("spec.crd.spec.names.kind"), "the template names no kind"));
        }
        if object.name() != kind.to_lowercase() {
            let message = format!("the name must be its kind in lower case, {}", kind.to_lowercase());
            return Err(object.error(Some("metadata.name"), message));
        }
        let target = &object.json()["spec"]["targets"][0];
        let code = |engine: &str| target["code"].items().iter().position(|code| code["engine"] == engine);
        let cel = code(CEL_ENGINE).map(|index| (index, &target["code"][index]["source"]));
        // The older `rego` field wins over an entry in `code`.
        let rego = match target["rego"].text() {
            "" => code("Rego").map(|index| &target["code"][index]["source"]),
            _ => Some(target),
        };
        let (logic, source) = match (cel, rego) {
            (Some((index, source)), _) => {
                let program = cel::Program::compile(source, &format!("spec.targets[0].code[{index}].source"));
                (Logic::Cel(program.map_err(|problems| crate::first_of(problems, object))?), source)
            }
            (None, Some(source)) => (load_rego(object, source), source),
            (None, None) => return Err(object.error(Some("spec.targets"), "the template has neither Rego nor CEL")),
        };
        Ok(Self {
            object: object.clone(),
            logic,
            mentions: WATCHED.into_iter().filter(|it| mentions(source, it)).collect(),
        })
    }

    pub fn is_cel(&self) -> bool {
        matches!(self.logic, Logic::Cel(_))
    }

    /// A template may keep to some operations. The audit has none.
    pub fn applies_to(&self, review: &Review<'_>) -> bool {
        let (listed, operation) =
            (&self.object.json()["spec"]["targets"][0]["operations"], review.request["operation"].text());
        listed.items().is_empty() || operation.is_empty() || listed.texts().any(|it| it == "*" || it == operation)
    }

    /// `Err` says why they are unknown.
    pub fn violations(
        &self,
        constraint: &Constraint,
        review: &Review<'_>,
        inventory: impl FnOnce(&Inventory) -> Result<regorus::Value, String>,
    ) -> Result<Vec<Violation>, String> {
        let mentioned = |word: &str| self.mentions.contains(&word);
        if mentioned("data") && review.has_masked_data() {
            return Err("the template reads data, whose values the snapshot masks".into());
        }
        match &self.logic {
            Logic::Unknown(reason) => Err(reason.clone()),
            Logic::Cel(program) => program.violations(&constraint.defaulted, review),
            Logic::Rego(program, own) => {
                let mut seen = review.for_rego()?;
                if (mentioned("namespaceObject") || mentioned("_unstable")) && !review.namespace_object()?.is_null() {
                    let namespace = rego::convert(review.namespace_object()?)?;
                    seen = rego::with_field(seen, "_unstable", rego::object([("namespace", namespace.clone())]));
                    seen = rego::with_field(seen, "namespaceObject", namespace);
                }
                let input = rego::object([("review", seen), ("parameters", constraint.parameters.clone())]);
                let messages = program.violations(input, || inventory(own))?;
                Ok(messages.into_iter().map(|message| Violation { message, field: None }).collect())
            }
        }
    }
}

fn load_rego(object: &Object, source: &Value) -> Logic {
    let syntax = if source["version"] == "v1" { Syntax::V1 } else { Syntax::V0 };
    match rego::Program::compile(syntax, source["rego"].text(), source["libs"].texts()) {
        Ok(program) => {
            let inventory = Inventory::new(object, program.inventory_use());
            Logic::Rego(program, inventory)
        }
        Err(reason) => {
            Logic::Unknown(format!("the Rego of {} ({}) could not be loaded: {reason}", object.id(), object.origin()))
        }
    }
}

/// Whether some text in the source has the word as a field: after a dot or in quotes.
fn mentions(source: &Value, word: &str) -> bool {
    let text = source.text();
    let is_field = |(at, _): (usize, &str)| {
        text[..at].ends_with(['.', '?', '"', '\'']) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    };
    text.match_indices(word).any(is_field)
        || source.items().iter().chain(source.entries().map(|(_, it)| it)).any(|it| mentions(it, word))
}
