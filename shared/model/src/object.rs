//! A Kubernetes object, with where it came from.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::kinds::{GroupKind, split_api_version};
use crate::{Json, Labels};

/// Stands for a value that a snapshot left out. A rule that reads one is `unknown`.
pub const MASKED: &str = "(masked by gatehouse)";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    /// Empty for a cluster-scoped object, or one whose file names no namespace.
    pub namespace: String,
    pub name: String,
}

impl ObjectRef {
    pub fn of(value: &Value) -> Self {
        Self {
            api_version: value["apiVersion"].text().to_owned(),
            kind: value["kind"].text().to_owned(),
            namespace: value["metadata"]["namespace"].text().to_owned(),
            name: value["metadata"]["name"].text().to_owned(),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// An input file. Its text is kept so that a field's line can be found later, for stdin too.
#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// Listed from a server, now or by a snapshot.
    #[default]
    Cluster,
    /// Part of the embedded default cluster.
    BuiltIn,
    /// `line` counts from 1. `offset` is the byte at which the object's document starts.
    File { file: Arc<SourceFile>, line: usize, offset: usize },
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => f.write_str("cluster"),
            Self::BuiltIn => f.write_str("built in"),
            Self::File { file, line, .. } => write!(f, "{}:{line}", file.name),
        }
    }
}

/// An object that cannot be used as it is written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{origin}: {object}: {}{message}", field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default())]
pub struct InputError {
    pub origin: Origin,
    pub object: Box<ObjectRef>,
    /// A path such as `spec.rules[0].validate`, which the plugins turn into a line.
    pub field: Option<String>,
    pub message: String,
}

/// Held as JSON text, which is a tenth the size of a tree and keeps unknown fields. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Object(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: ObjectRef,
    labels: Labels,
    raw: Box<RawValue>,
    tree: OnceLock<Value>,
    origin: Origin,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    labels: Option<std::collections::BTreeMap<String, Label>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Text(String),
    Other(IgnoredAny),
}

impl Object {
    pub fn from_value(value: &Value, origin: Origin) -> Self {
        let labels = value["metadata"]["labels"].entries().map(|(key, v)| (key.clone(), v.text().to_owned())).collect();
        let raw = serde_json::value::to_raw_value(value).unwrap_or_default();
        Self(Arc::new(Inner { id: ObjectRef::of(value), labels, raw, tree: OnceLock::new(), origin }))
    }

    /// Takes an item of a server's list. Such items leave out their type, so the list gives it.
    pub fn from_item(item: &RawValue, api_version: &str, kind: &str) -> serde_json::Result<Self> {
        let head: Head = serde_json::from_str(item.get())?;
        let metadata = head.metadata.unwrap_or_default();
        let text = |label| if let Label::Text(text) = label { text } else { String::new() };
        let labels = metadata.labels.into_iter().flatten().map(|(key, label)| (key, text(label))).collect();
        let id = ObjectRef {
            api_version: head.api_version.filter(|v| v != "meta.k8s.io/v1").unwrap_or_else(|| api_version.to_owned()),
            kind: head.kind.filter(|k| k != "PartialObjectMetadata").unwrap_or_else(|| kind.to_owned()),
            namespace: metadata.namespace.unwrap_or_default(),
            name: metadata.name.unwrap_or_default(),
        };
        Ok(Self(Arc::new(Inner { id, labels, raw: item.to_owned(), tree: OnceLock::new(), origin: Origin::Cluster })))
    }

    pub fn id(&self) -> &ObjectRef {
        &self.0.id
    }

    pub fn api_version(&self) -> &str {
        &self.0.id.api_version
    }

    pub fn group(&self) -> &str {
        split_api_version(self.api_version()).0
    }

    pub fn kind(&self) -> &str {
        &self.0.id.kind
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), self.kind())
    }

    pub fn is(&self, kind: &GroupKind) -> bool {
        self.kind() == kind.kind && self.group() == kind.group
    }

    /// Empty when there is none.
    pub fn namespace(&self) -> &str {
        &self.0.id.namespace
    }

    pub fn name(&self) -> &str {
        &self.0.id.name
    }

    pub fn labels(&self) -> &Labels {
        &self.0.labels
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// The JSON text. `apiVersion` and `kind` may be missing from it.
    pub fn raw(&self) -> &str {
        self.0.raw.get()
    }

    /// The tree, parsed once and kept: for what is read many times, such as a Namespace or a policy.
    pub fn json(&self) -> &Value {
        self.0.tree.get_or_init(|| self.to_value())
    }

    /// A fresh tree that is not kept: for passing once over many objects.
    pub fn to_value(&self) -> Value {
        let mut value: Value = serde_json::from_str(self.raw()).unwrap_or_default();
        for (key, text) in [("apiVersion", self.api_version()), ("kind", self.kind())] {
            if value[key] != text && !text.is_empty() {
                *value.at_mut(&[key]) = text.into();
            }
        }
        value
    }

    /// A typed, read-only view, which may borrow from the object.
    pub fn view<'a, T: Deserialize<'a>>(&'a self) -> Result<T, InputError> {
        serde_json::from_str(self.raw()).map_err(|error| {
            // The position is in our JSON copy, which means nothing to the user.
            let message = error.to_string();
            self.error(None, message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause))
        })
    }

    /// The same object in another namespace, or in none.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        if self.namespace() == namespace {
            return self.clone();
        }
        let mut value = self.to_value();
        if !namespace.is_empty() {
            *value.at_mut(&["metadata", "namespace"]) = namespace.into();
        } else if let Some(metadata) = value.at_mut(&["metadata"]).as_object_mut() {
            metadata.remove("namespace");
        }
        Self::from_value(&value, self.origin().clone())
    }

    /// Whether a snapshot left some of its values out.
    pub fn is_masked(&self) -> bool {
        self.raw().contains(MASKED)
    }

    pub fn error(&self, field: Option<&str>, message: impl Into<String>) -> InputError {
        InputError {
            origin: self.origin().clone(),
            object: Box::new(self.id().clone()),
            field: field.map(str::to_owned),
            message: message.into(),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}
