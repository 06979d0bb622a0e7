//! Scalars, lists, maps and objects as they are written.

use cel::common::ast::{EntryExpr, IdedEntryExpr, ListExpr, LiteralValue, StructExpr};
use gatehouse_model::suggest;
use serde_json::Value as Json;

use super::{Compiled, Compiler, wrong_type};
use crate::tree::{Element, Node};
use crate::{CompileError, Type};

pub fn scalar(literal: &LiteralValue) -> (Node, Type) {
    match literal {
        LiteralValue::Null => (Node::Json(Json::Null), Type::Null),
        LiteralValue::Boolean(flag) => (Node::Json((**flag).into()), Type::Bool),
        LiteralValue::Int(number) => (Node::Json((**number).into()), Type::Int),
        LiteralValue::UInt(number) => (Node::Uint(**number), Type::Uint),
        LiteralValue::Double(number) => (Node::Json((**number).into()), Type::Double),
        LiteralValue::String(text) => (Node::Json(text.inner().into()), Type::String),
        LiteralValue::Bytes(bytes) => (Node::Bytes(bytes.inner().to_vec()), Type::Bytes),
    }
}

impl<'e> Compiler<'e> {
    pub(super) fn list(&mut self, list: &'e ListExpr) -> Compiled {
        let (mut elements, mut common) = (Vec::new(), Type::Any);
        for (index, element) in list.elements.iter().enumerate() {
            let ((value, found), optional) = (self.compile(element)?, list.optional_indices.contains(&index));
            self.same_type(&mut common, if optional { Type::Any } else { found })?;
            elements.push(Element { value, optional });
        }
        let constant = |element: &Element| match &element.value {
            Node::Json(json) if !element.optional => Some(json.clone()),
            _ => None,
        };
        let folded = elements.iter().map(constant).collect::<Option<Json>>();
        Ok((folded.map_or(Node::List(elements), Node::Json), Type::List))
    }

    pub(super) fn map(&mut self, type_name: &str, written: &'e [IdedEntryExpr]) -> Compiled {
        let (mut entries, mut keys, mut values) = (Vec::new(), Type::Any, Type::Any);
        for entry in written {
            entries.push(match &entry.expr {
                EntryExpr::StructField(field) => {
                    let value = Element { value: self.compile(&field.value)?.0, optional: field.optional };
                    (Node::Json(field.field.as_str().into()), value)
                }
                EntryExpr::MapEntry(entry) => {
                    let ((key, key_type), (value, value_type)) =
                        (self.compile(&entry.key)?, self.compile(&entry.value)?);
                    self.same_type(&mut keys, key_type)?;
                    self.same_type(&mut values, if entry.optional { Type::Any } else { value_type })?;
                    (key, Element { value, optional: entry.optional })
                }
            });
        }
        if !type_name.is_empty() {
            return Ok((Node::Map { type_name: type_name.to_owned(), entries }, Type::Any));
        }
        let constant = |(key, element): &(Node, Element)| match (key, &element.value) {
            (Node::Json(Json::String(key)), Node::Json(json)) if !element.optional => Some((key.clone(), json.clone())),
            _ => None,
        };
        let folded = entries.iter().map(constant).collect::<Option<_>>().map(Json::Object);
        Ok((folded.map_or(Node::Map { type_name: String::new(), entries }, Node::Json), Type::Map))
    }

    pub(super) fn object(&mut self, object: &'e StructExpr) -> Compiled {
        const PATCH_FIELDS: [&str; 4] = ["op", "path", "from", "value"];
        let name = object.type_name.as_str();
        if !self.env.patch_types || !(name == "JSONPatch" || name.split('.').next() == Some("Object")) {
            return Err(CompileError(format!("undeclared reference to '{name}'")));
        }
        for entry in object.entries.iter().filter(|_| name == "JSONPatch") {
            if let EntryExpr::StructField(entry) = &entry.expr
                && !PATCH_FIELDS.contains(&entry.field.as_str())
            {
                let hint = suggest::hint(&entry.field, PATCH_FIELDS);
                return Err(CompileError(format!("undefined field '{}' in JSONPatch{hint}", entry.field)));
            }
        }
        self.map(name, &object.entries)
    }

    /// The server refuses a literal that mixes types, even when one of them is `dyn`.
    fn same_type(&self, common: &mut Type, found: Type) -> Compiled<()> {
        if *common == Type::Any {
            *common = found;
        }
        if self.in_format || found == Type::Any || found == *common {
            return Ok(());
        }
        let CompileError(cause) = wrong_type(*common, found);
        Err(CompileError(format!("{cause}: a list or map literal holds one type (wrap each value in dyn())")))
    }
}
