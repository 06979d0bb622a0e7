//! Turns documents into Kubernetes objects.

use std::sync::Arc;

use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{Json, Object, SourceFile};
use serde_json::Value;

use crate::document::{Sink, load};
use crate::{Document, Error, template};

/// API groups of files that configure a tool and are never sent to a cluster.
const TOOL_GROUPS: [&str; 9] = [
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "gatehouse",
    "kind.x-k8s.io",
    "kpt.dev",
    "kustomize.config.k8s.io",
    "kuttl.dev",
    "skaffold",
    "test.gatekeeper.sh",
];

/// The objects of a YAML or JSON text, with Lists opened. There may be none. `name` is what errors call the text.
pub fn parse(name: &str, text: impl Into<String>) -> Result<Vec<Object>, Error> {
    Reading::Named.objects(&Arc::new(SourceFile { name: name.to_owned(), text: text.into() }))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// Every document must be an object.
    Named,
    /// Documents that are not meant as objects are passed over.
    InFolder,
}

impl Reading {
    pub fn objects(self, file: &Arc<SourceFile>) -> Result<Vec<Object>, Error> {
        let loaded = load(file, &self).map(|entries| entries.into_iter().filter_map(Entry::ready).collect());
        match loaded {
            // Such as a tsconfig.json with comments. NULs may hide the words: UTF-16 with no byte order mark.
            Err(_) if self == Self::InFolder && !["apiVersion", "kind", "\0"].iter().any(|w| file.text.contains(w)) => {
                Ok(Vec::new())
            }
            loaded => loaded,
        }
    }
}

pub(crate) enum Entry {
    Ready(Object),
    /// An item that takes its type from its list, whose `kind` may come later in the file.
    Untyped(Object),
    /// A nested list, or something wrong, which matters only if the document turns out to be a List.
    Other(Box<Document>),
}

impl Entry {
    fn ready(self) -> Option<Object> {
        if let Self::Ready(object) = self { Some(object) } else { None }
    }
}

impl Sink for Reading {
    type Item = Entry;
    const SPLITS_LISTS: bool = true;

    fn item(&self, item: Document) -> Result<Entry, Error> {
        let Document { value, origin } = &item;
        Ok(if !value.is_object() || is_list(value) {
            Entry::Other(Box::new(item))
        } else if is_untyped(value) {
            Entry::Untyped(Object::from_value(value, origin.clone()))
        } else if fault(value).is_some() {
            Entry::Other(Box::new(item))
        } else {
            Entry::Ready(Object::from_value(value, origin.clone()))
        })
    }

    fn document(&self, document: Document, items: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        let mut objects = Vec::with_capacity(items.len().max(1));
        if *self == Self::Named || is_meant_as_object(&document.value) {
            open(document, items, &mut objects)?;
        }
        Ok(objects)
    }
}

/// Adds the document's object, or those of its items. `items` are the ones that the parser already took out.
fn open(mut document: Document, mut items: Vec<Entry>, objects: &mut Vec<Entry>) -> Result<(), Error> {
    if let Some((field, message)) = fault(&document.value) {
        return Err(document.error(&field, message));
    }
    if !is_list(&document.value) {
        objects.push(Entry::Ready(Object::from_value(&document.value, document.origin)));
        return Ok(());
    }
    if let Value::Array(nested) = document.value["items"].take() {
        let item = |value| Entry::Other(Box::new(Document { value, origin: document.origin.clone() }));
        items.extend(nested.into_iter().map(item));
    }
    for item in items {
        let mut item = match item {
            Entry::Ready(_) => {
                objects.push(item);
                continue;
            }
            Entry::Untyped(object) => Document { value: object.to_value(), origin: object.origin().clone() },
            Entry::Other(item) => *item,
        };
        if item.value.is_object() && is_untyped(&item.value) {
            let kind = document.value["kind"].text();
            item.value["kind"] = kind.strip_suffix("List").unwrap_or(kind).into();
            item.value["apiVersion"] = document.value["apiVersion"].clone();
        }
        open(item, Vec::new(), objects)?;
    }
    Ok(())
}

/// To kubectl, anything with `items` is a list, whatever its kind.
fn is_list(value: &Value) -> bool {
    matches!(value.get("items"), Some(Value::Array(_) | Value::Null))
}

fn is_untyped(value: &Value) -> bool {
    value["kind"].text().is_empty() && value["apiVersion"].text().is_empty()
}

/// Two of the three marks of an object are enough, so that a misspelt third is reported rather than passed over.
fn is_meant_as_object(value: &Value) -> bool {
    let group = split_api_version(value["apiVersion"].text()).0;
    let has = |key| value.get(key).is_some();
    let body = has("metadata") || has("items");
    let is_meant = match (has("apiVersion"), has("kind")) {
        (true, true) => body || ["spec", "data", "rules", "roleRef", "webhooks"].into_iter().any(has),
        (false, false) => false,
        _ => body,
    };
    is_meant && !TOOL_GROUPS.contains(&group)
}

/// The field for which kubectl would refuse the document before sending it, and why.
fn fault(value: &Value) -> Option<(String, String)> {
    let whole = |message: &str| Some((String::new(), message.to_owned()));
    match value {
        Value::Object(_) => {}
        Value::Array(_) => return whole("expected an object, found a list: put it under `items` of a `kind: List`"),
        other => return whole(&format!("expected a Kubernetes object, found {}", type_name(other))),
    }
    let metadata = &value["metadata"];
    let names = [
        ("apiVersion", &value["apiVersion"]),
        ("kind", &value["kind"]),
        ("metadata.name", &metadata["name"]),
        ("metadata.namespace", &metadata["namespace"]),
    ];
    for (field, name) in names {
        if template::has_action(name.text()) {
            return Some((field.to_owned(), template::ADVICE.to_owned()));
        } else if let Some(message) = not_text(name) {
            return Some((field.to_owned(), message));
        }
    }
    let missing: Vec<_> = names[..2].iter().filter(|(_, name)| name.text().is_empty()).map(|(key, _)| *key).collect();
    if !missing.is_empty() {
        return whole(&format!("not a Kubernetes object: it has no {}", missing.join(" and no ")));
    }
    if value["apiVersion"].text().starts_with("kustomize.config.k8s.io/") {
        return whole("a kustomization must be built first: use -k with its folder, or pipe in `kubectl kustomize`");
    }
    let maps = [("metadata", metadata), ("metadata.labels", &metadata["labels"])];
    for (field, map) in maps.into_iter().chain([("metadata.annotations", &metadata["annotations"])]) {
        if !map.is_object() && !map.is_null() {
            return Some((field.to_owned(), format!("expected a map, found {}", type_name(map))));
        }
    }
    ["labels", "annotations"].into_iter().find_map(|map| {
        metadata[map].entries().find_map(|(key, text)| not_text(text).map(|why| (format!("metadata.{map}.{key}"), why)))
    })
}

fn not_text(value: &Value) -> Option<String> {
    (!value.is_string() && !value.is_null()).then(|| format!("expected a string, found {}: quote it", type_name(value)))
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "nothing",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
