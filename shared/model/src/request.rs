//! One request, as admission sees it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ApiResource, Json, UserInfo};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    #[default]
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub operation: Operation,
    pub resource: Arc<ApiResource>,
    /// Empty for the resource itself.
    pub subresource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    /// Null on delete. Mutating stages change it in place.
    pub object: Value,
    /// Null on create.
    pub old_object: Value,
    pub user: Arc<UserInfo>,
}

impl Request {
    pub fn create(resource: Arc<ApiResource>, object: Value, user: Arc<UserInfo>) -> Self {
        let metadata = &object["metadata"];
        let namespace = if resource.namespaced { metadata["namespace"].text() } else { "" }.to_owned();
        let name = metadata["name"].text().to_owned();
        let (operation, subresource, old_object) = (Operation::Create, String::new(), Value::Null);
        Self { operation, resource, subresource, namespace, name, object, old_object, user }
    }

    /// The object that the request is about: the old one on delete.
    pub fn subject(&self) -> &Value {
        if self.object.is_null() { &self.old_object } else { &self.object }
    }

    /// The AdmissionRequest that policies see as `request`, less `object` and `oldObject`, which they can borrow.
    pub fn attributes(&self) -> Value {
        let ApiResource { group, version, kind, plural, .. } = &*self.resource;
        let kind = json!({"group": group, "version": version, "kind": kind});
        let resource = json!({"group": group, "version": version, "resource": plural});
        let mut attributes = json!({
            "uid": "", "operation": self.operation, "userInfo": *self.user, "dryRun": false,
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        });
        // A Namespace is admitted inside itself.
        let namespace = if self.resource.is(&crate::kinds::NAMESPACE) { &self.name } else { &self.namespace };
        let optional = [
            ("name", &self.name),
            ("namespace", namespace),
            ("subResource", &self.subresource),
            ("requestSubResource", &self.subresource),
        ];
        for (key, text) in optional.into_iter().filter(|(_, text)| !text.is_empty()) {
            attributes[key] = text.as_str().into();
        }
        attributes
    }
}
