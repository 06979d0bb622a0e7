//! One type, built in or from a CRD.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gatehouse_model::Json;
use serde_json::{Value, json};

use crate::builtin::{self, TypeId};
use crate::constraints::Limits;

/// Built-in objects pass through Go structs; custom resources stay JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    BuiltIn,
    Custom,
}

#[derive(Debug, Default)]
pub struct Node {
    pub shape: Shape,
    pub dialect: Dialect,
    /// A built-in struct's name in the table.
    pub name: &'static str,
    pub default: Option<Value>,
    pub required: Vec<String>,
    pub allowed: Vec<Value>,
    pub nullable: bool,
    /// Go leaves the field out when it is zero.
    pub omit_zero: bool,
    /// Replaced whole by a merge.
    pub atomic: bool,
    /// A one-of: applying it clears the fields that are not given.
    pub retain_keys: bool,
    /// A whole object within a custom resource.
    pub embedded: bool,
    /// The rest of a CRD's validation.
    pub limits: Option<Box<Limits>>,
}

#[derive(Debug, Default)]
pub enum Shape {
    #[default]
    Any,
    Boolean,
    Int32,
    Integer,
    Number,
    String,
    Bytes,
    Time,
    IntOrString,
    Quantity,
    List {
        item: Box<Node>,
        identity: Identity,
    },
    /// A struct has `fields`, and a map has `others`. A CRD may give both.
    Object {
        fields: BTreeMap<String, Node>,
        others: Option<Box<Node>>,
    },
    Named(TypeId),
}

/// What tells a list's items apart.
#[derive(Debug, PartialEq, Eq)]
pub enum Identity {
    /// Nothing: the list is atomic.
    None,
    Value,
    Keys(Vec<String>),
}

static ANY: LazyLock<Node> = LazyLock::new(|| Node::parse(&json!({"nullable": true}), Dialect::Custom));

impl Node {
    pub fn parse(schema: &Value, dialect: Dialect) -> Self {
        let embedded = schema["x-kubernetes-embedded-resource"] == true;
        Self {
            embedded,
            shape: Shape::parse(schema, dialect),
            dialect,
            name: "",
            default: schema.get("default").cloned(),
            required: schema["required"].texts().map(Into::into).collect(),
            allowed: schema["enum"].items().to_vec(),
            nullable: schema["nullable"] == true,
            omit_zero: schema["omitZero"] == true,
            atomic: schema["x-kubernetes-map-type"] == "atomic",
            retain_keys: schema["retainKeys"] == true,
            limits: if dialect == Dialect::Custom { Limits::parse(schema) } else { None },
        }
        .with_header(embedded)
    }

    /// The root of a CRD's schema.
    pub fn resource(schema: &Value) -> Self {
        Self::parse(schema, Dialect::Custom).with_header(true)
    }

    pub fn untyped() -> &'static Self {
        static UNTYPED: LazyLock<Node> =
            LazyLock::new(|| Node::resource(&json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})));
        &UNTYPED
    }

    /// Every resource has these fields, whatever its schema says.
    fn with_header(mut self, is_resource: bool) -> Self {
        if is_resource && let Shape::Object { fields, .. } = &mut self.shape {
            for name in ["apiVersion", "kind"] {
                fields.entry(name.into()).or_insert_with(|| Self::parse(&json!({"type": "string"}), Dialect::Custom));
            }
            let mut metadata = Self::parse(&"meta.v1.ObjectMeta".into(), Dialect::BuiltIn);
            // A CRD may narrow the name, and nothing else there.
            if let Some(declared) = fields.remove("metadata") {
                metadata.limits = Some(Limits::also(declared));
            }
            fields.insert("metadata".into(), metadata);
        }
        self
    }

    /// The type that a reference names, or this one.
    pub fn resolved(&self) -> &Self {
        if let Shape::Named(id) = self.shape { builtin::node(id) } else { self }
    }

    /// The type of one field or map entry.
    pub fn field(&self, name: &str) -> Option<&Self> {
        match &self.resolved().shape {
            Shape::Object { fields, others } => fields.get(name).or(others.as_deref()),
            Shape::Any => Some(&ANY),
            _ => None,
        }
    }

    pub fn any() -> &'static Self {
        &ANY
    }
}

impl Shape {
    fn parse(schema: &Value, dialect: Dialect) -> Self {
        let child = |schema| Box::new(Node::parse(schema, dialect));
        let open = schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true;
        let name = schema.as_str().unwrap_or_else(|| schema["type"].text());
        if name == "array" || schema.get("items").is_some() {
            let keys: Vec<String> = schema["x-kubernetes-list-map-keys"].texts().map(Into::into).collect();
            let identity = match schema["x-kubernetes-list-type"].text() {
                "set" => Identity::Value,
                _ if keys.is_empty() => Identity::None,
                _ => Identity::Keys(keys),
            };
            return Self::List { item: child(&schema["items"]), identity };
        }
        if name == "object" || schema.get("properties").is_some() || schema.get("additionalProperties").is_some() {
            let fields = schema["properties"].entries().map(|(name, f)| (name.clone(), Node::parse(f, dialect)));
            let others = match &schema["additionalProperties"] {
                values @ (Value::Object(_) | Value::String(_)) => Some(child(values)),
                _ => open.then(|| Box::new(Node { dialect, nullable: true, ..Node::default() })),
            };
            return Self::Object { fields: fields.collect(), others };
        }
        match name {
            _ if schema["x-kubernetes-int-or-string"] == true => Self::IntOrString,
            "boolean" => Self::Boolean,
            "int32" => Self::Int32,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "byte" => Self::Bytes,
            "time" => Self::Time,
            "int-or-string" => Self::IntOrString,
            "quantity" => Self::Quantity,
            name => builtin::find(name).map_or(Self::Any, Self::Named),
        }
    }

    /// Whether a value that is not null is of this JSON type.
    pub fn holds(&self, value: &Value) -> bool {
        let whole = || value.as_f64().filter(|number| number.fract() == 0.0);
        match self {
            Self::Any => true,
            Self::Boolean => value.is_boolean(),
            Self::Int32 => whole().is_some_and(|number| (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number)),
            Self::Integer => whole().is_some_and(|number| number.abs() <= i64::MAX as f64),
            Self::Number => value.is_number(),
            Self::String | Self::Bytes | Self::Time => value.is_string(),
            Self::IntOrString => value.is_string() || whole().is_some(),
            Self::Quantity => value.is_string() || value.is_number(),
            Self::List { .. } => value.is_array(),
            Self::Object { .. } | Self::Named(_) => value.is_object(),
        }
    }
}

impl Identity {
    /// What two versions of one item share. A key that is left out has its default.
    pub fn of(&self, item_type: &Node, item: &Value) -> String {
        let Self::Keys(keys) = self else { return item.to_string() };
        let value = |key: &String| {
            let given = item.get(key).filter(|value| !value.is_null());
            given.or_else(|| item_type.field(key)?.default.as_ref()).cloned().unwrap_or_default()
        };
        Value::Object(keys.iter().map(|key| (key.clone(), value(key))).collect()).to_string()
    }
}
