//! What a type itself declares: required fields and allowed values and, for a CRD, types, bounds, patterns and rules.

use std::collections::{HashMap, HashSet};

use gatehouse_model::Json;
use serde_json::Value;

use crate::field::{At, Errors, Fault, FieldError};
use crate::node::{Dialect, Identity, Node, Shape};
use crate::rules::Rule;
use crate::{formats, validate};

/// Fields that OpenAPI calls required, or lists the values of, and the server lets be empty.
const MAY_BE_EMPTY: [(&str, &str); 12] = [
    ("batch.v1.PodFailurePolicy", "rules"),
    ("core.v1.HTTPHeader", "value"),
    ("core.v1.Sysctl", "value"),
    ("core.v1.ScaleIOVolumeSource", "secretRef"),
    ("core.v1.ScaleIOPersistentVolumeSource", "secretRef"),
    ("core.v1.LimitRangeSpec", "limits"),
    ("discovery.v1.EndpointSlice", "endpoints"),
    ("discovery.v1.ForZone", "name"),
    ("events.v1.Event", "eventTime"),
    ("storage.v1.CSINodeSpec", "drivers"),
    ("storage.v1.StorageClass", "reclaimPolicy"),
    ("storage.v1.TokenRequest", "audience"),
];

const BOUNDS: [&str; 12] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "format",
];

#[derive(Debug, Default)]
pub struct Limits {
    /// The schema's [`BOUNDS`].
    bounds: Value,
    pattern: Option<String>,
    all_of: Vec<Node>,
    any_of: Vec<Node>,
    one_of: Vec<Node>,
    not: Option<Node>,
    rules: Vec<Rule>,
}

impl Limits {
    pub fn parse(schema: &Value) -> Option<Box<Self>> {
        let others = ["pattern", "allOf", "anyOf", "oneOf", "not", "x-kubernetes-validations"];
        BOUNDS.iter().chain(&others).find(|key| schema.get(key).is_some())?;
        let node = |schema| Node::parse(schema, Dialect::Custom);
        let nodes = |key: &str| schema[key].items().iter().map(node).collect();
        Some(Box::new(Self {
            bounds: BOUNDS.iter().filter_map(|key| Some((*key, schema.get(key)?.clone()))).collect(),
            pattern: schema["pattern"].as_str().map(Into::into),
            all_of: nodes("allOf"),
            any_of: nodes("anyOf"),
            one_of: nodes("oneOf"),
            not: schema.get("not").map(node),
            rules: schema["x-kubernetes-validations"].items().iter().map(Rule::new).collect(),
        }))
    }

    pub fn format(&self) -> &str {
        self.bounds["format"].text()
    }

    pub fn also(node: Node) -> Box<Self> {
        Box::new(Self { all_of: vec![node], ..Self::default() })
    }
}

/// `old` is the same place in the stored object.
pub fn check(node: &Node, at: &At<'_>, old: Option<&Value>, errors: &mut Errors) {
    let mut walk = Walk { errors, with_rules: false, malformed: false };
    walk.visit(node, at, old);
    // The server runs a CRD's rules only on a value of the right shape.
    if node.dialect == Dialect::Custom && !walk.malformed {
        walk.with_rules = true;
        walk.visit(node, at, old);
    }
}

struct Walk<'a> {
    errors: &'a mut Errors,
    /// The second pass, which evaluates CEL rules and nothing else.
    with_rules: bool,
    malformed: bool,
}

impl Walk<'_> {
    fn visit(&mut self, node: &Node, at: &At<'_>, old: Option<&Value>) {
        if at.value.is_null() && (node.nullable || node.dialect == Dialect::BuiltIn) {
            return;
        }
        let resolved = node.resolved();
        if self.with_rules {
            let rules = node.limits.iter().flat_map(|limits| &limits.rules);
            self.errors.extend(rules.filter_map(|rule| rule.check(node, at, old)));
        } else if old == Some(at.value) || !self.check_value(node, at) {
            // An update need not mend what it leaves alone.
            return;
        }
        match &resolved.shape {
            Shape::List { item, identity } => {
                let keyed = old.filter(|_| matches!(identity, Identity::Keys(_))).map_or(&[][..], Json::items);
                let olds: HashMap<_, _> = keyed.iter().map(|old| (identity.of(item, old), old)).collect();
                for at in at.items() {
                    let old = if olds.is_empty() { None } else { olds.get(&identity.of(item, at.value)).copied() };
                    self.visit(item, &at, old);
                }
            }
            Shape::Object { .. } => {
                for (name, value) in at.value.entries() {
                    let unchecked = (node.dialect == Dialect::BuiltIn
                        && matches!(name.as_str(), "status" | "managedFields"))
                        || (value == "" && MAY_BE_EMPTY.contains(&(resolved.name, name.as_str())));
                    if let Some(field) = node.field(name).filter(|_| !unchecked) {
                        self.visit(field, &at.get(name), old.and_then(|old| old.get(name)));
                    }
                }
            }
            _ => {}
        }
    }

    /// Says whether the value is of the node's type.
    fn check_value(&mut self, node: &Node, at: &At<'_>) -> bool {
        let (resolved, custom) = (node.resolved(), node.dialect == Dialect::Custom);
        let before = self.errors.len();
        let typed = resolved.shape.holds(at.value);
        if !typed && custom {
            let (found, wanted) = (json_type(at.value), declared_type(&resolved.shape));
            self.errors.push(in_body(at, &found.into(), format!("must be of type {wanted}: {found:?}")));
        }
        if typed {
            if !node.allowed.is_empty()
                && !node.allowed.contains(at.value)
                && (custom || at.value != "" || node.default != Some("".into()))
            {
                self.errors.push(at.unsupported(&node.allowed));
            }
            let missing = resolved.required.iter().filter(|name| match at.value.get(name) {
                _ if !at.value.is_object() || MAY_BE_EMPTY.contains(&(resolved.name, name.as_str())) => false,
                given => given.is_none_or(|value| !custom && value == ""),
            });
            self.errors.extend(missing.map(|name| at.get(name).required("")));
        }
        if typed && node.embedded {
            validate::embedded(at, self.errors);
        }
        self.malformed |= self.errors.len() > before;
        if typed && let Some(limits) = &node.limits {
            limits.check(at, self.errors);
        }
        if custom && let Shape::List { item, identity: identity @ (Identity::Value | Identity::Keys(_)) } = &node.shape
        {
            let mut seen = HashSet::new();
            for at in at.items() {
                let id = identity.of(item, at.value);
                self.errors.extend(seen.replace(id).map(|id| at.says("Duplicate value", id)));
            }
        }
        typed
    }
}

fn in_body(at: &At<'_>, shown: &Value, detail: String) -> FieldError {
    at.invalid_as(shown, format!("{} in body {detail}", at.path))
}

fn json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn declared_type(shape: &Shape) -> &'static str {
    match shape {
        Shape::Boolean => "boolean",
        Shape::Int32 | Shape::Integer => "integer",
        Shape::Number => "number",
        Shape::IntOrString => "integer,string",
        Shape::List { .. } => "array",
        Shape::Object { .. } | Shape::Named(_) => "object",
        _ => "string",
    }
}

impl Limits {
    fn check(&self, at: &At<'_>, errors: &mut Errors) {
        match at.value {
            Value::Number(number) => self.check_number(at, number.as_f64().unwrap_or_default(), errors),
            Value::String(text) => self.check_text(at, text, errors),
            Value::Array(items) => self.check_size(at, items.len(), ["minItems", "maxItems", "items"], errors),
            Value::Object(map) => {
                self.check_size(at, map.len(), ["minProperties", "maxProperties", "properties"], errors)
            }
            _ => {}
        }
        let faults = |node: &Node| {
            let mut errors = Vec::new();
            Walk { errors: &mut errors, with_rules: false, malformed: false }.visit(node, at, None);
            errors
        };
        errors.extend(self.all_of.iter().flat_map(faults));
        let passing = |nodes: &[Node]| nodes.iter().filter(|node| faults(node).is_empty()).count();
        let combined = [
            (!self.any_of.is_empty() && passing(&self.any_of) == 0, "must validate at least one schema (anyOf)"),
            (!self.one_of.is_empty() && passing(&self.one_of) != 1, "must validate one and only one schema (oneOf)"),
            (passing(self.not.as_slice()) == 1, "must not validate the schema (not)"),
        ];
        let broken = combined.into_iter().filter(|(broken, _)| *broken);
        errors
            .extend(broken.map(|(_, detail)| at.error(format!("<nil>: Invalid value: \"\": {:?} {detail}", at.path))));
    }

    fn check_number(&self, at: &At<'_>, number: f64, errors: &mut Errors) {
        let sides = [("minimum", "exclusiveMinimum", "greater", -1.0), ("maximum", "exclusiveMaximum", "less", 1.0)];
        for (key, exclusive, word, direction) in sides {
            let (Some(bound), exclusive) = (self.bounds[key].as_f64(), self.bounds[exclusive] == true) else {
                continue;
            };
            if (number - bound) * direction > 0.0 || (exclusive && number == bound) {
                let or_equal = if exclusive { "" } else { " or equal to" };
                errors.push(in_body(at, at.value, format!("should be {word} than{or_equal} {bound}")));
            }
        }
        if let Some(step) = self.bounds["multipleOf"].as_f64()
            && (number / step - (number / step).round()).abs() > 1e-9
        {
            errors.push(in_body(at, at.value, format!("should be a multiple of {step}")));
        }
        if self.bounds["format"] == "int32" && !Shape::Int32.holds(at.value) {
            errors.push(in_body(at, at.value, "must be of type int32".into()));
        }
    }

    fn check_text(&self, at: &At<'_>, text: &str, errors: &mut Errors) {
        let length = text.chars().count() as u64;
        if let Some(most) = self.bounds["maxLength"].as_u64().filter(|most| length > *most) {
            errors.push(at.says("Too long", format!("may not be more than {most} bytes")));
        }
        if let Some(least) = self.bounds["minLength"].as_u64().filter(|least| length < *least) {
            errors.push(in_body(at, at.value, format!("should be at least {least} chars long")));
        }
        if let Some(pattern) = &self.pattern {
            match gatehouse_cel::regex::compile(pattern).ok() {
                Some(regex) if regex.is_match(text) => {}
                Some(_) => errors.push(in_body(at, at.value, format!("should match '{pattern}'"))),
                None => {
                    let error = at.says("cannot evaluate the pattern", pattern);
                    errors.push(FieldError { fault: Fault::Undecided, ..error });
                }
            }
        }
        let format = self.format();
        let well_formed = formats::holds(format, text);
        errors.extend((!well_formed).then(|| in_body(at, at.value, format!("must be of type {format}: {text:?}"))));
    }

    fn check_size(&self, at: &At<'_>, size: usize, [min, max, unit]: [&str; 3], errors: &mut Errors) {
        if let Some(least) = self.bounds[min].as_u64().filter(|least| (size as u64) < *least) {
            errors.push(in_body(at, &size.into(), format!("should have at least {least} {unit}")));
        }
        if let Some(most) = self.bounds[max].as_u64().filter(|most| size as u64 > *most) {
            let plural = if most == 1 { "" } else { "s" };
            errors.push(at.says(&format!("Too many: {size}"), format!("must have at most {most} item{plural}")));
        }
    }
}
