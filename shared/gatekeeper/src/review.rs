//! One object under review, as templates see it.

use std::cell::OnceCell;

use gatehouse_model::kinds::split_api_version;
use gatehouse_model::object::MASKED;
use gatehouse_model::{Json, Request, Snapshot, kinds};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rego;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Provenance {
    #[default]
    All,
    Original,
    /// Made by an ExpansionTemplate.
    Generated,
}

pub struct Review<'a> {
    /// The AdmissionRequest without its objects.
    pub request: Value,
    /// Null on delete.
    pub object: &'a Value,
    pub old_object: &'a Value,
    pub provenance: Provenance,
    pub state: &'a Snapshot,
    /// Converted once, for every constraint.
    for_rego: OnceCell<Result<regorus::Value, String>>,
}

impl<'a> Review<'a> {
    pub fn new(request: Value, object: &'a Value, old_object: &'a Value, state: &'a Snapshot) -> Self {
        Self { request, object, old_object, provenance: Provenance::Original, state, for_rego: OnceCell::new() }
    }

    pub fn of_request(request: &'a Request, state: &'a Snapshot) -> Self {
        Self::new(request.attributes(), &request.object, &request.old_object, state)
    }

    /// As the audit and gator make it: with no operation and no user.
    pub fn of_object(object: &'a Value, state: &'a Snapshot) -> Self {
        let (group, version) = split_api_version(object["apiVersion"].text());
        let mut request = json!({
            "uid": "", "operation": "", "userInfo": {}, "options": null,
            "kind": {"group": group, "version": version, "kind": object["kind"]},
            "resource": {"group": "", "version": "", "resource": ""},
        });
        for key in ["name", "namespace"].into_iter().filter(|key| !object["metadata"][key].text().is_empty()) {
            request[key] = object["metadata"][key].clone();
        }
        Self::new(request, object, &Value::Null, state)
    }

    /// The object, or the old one on delete.
    pub fn subject(&self) -> &'a Value {
        if self.object.is_null() { self.old_object } else { self.object }
    }

    pub fn is_namespace(&self) -> bool {
        self.subject()["kind"] == "Namespace" && self.subject()["apiVersion"] == "v1"
    }

    /// Empty for a cluster-scoped object. A Namespace is inside itself.
    pub fn namespace(&self) -> &str {
        let own = self.subject()["metadata"][if self.is_namespace() { "name" } else { "namespace" }].text();
        if own.is_empty() { self.request["namespace"].text() } else { own }
    }

    /// Null where there is none. `Err` says why it is unknown.
    pub fn namespace_object(&self) -> Result<&'a Value, String> {
        if self.is_namespace() || self.namespace().is_empty() {
            return Ok(&Value::Null);
        }
        Ok(self.state.get(&kinds::NAMESPACE, "", self.namespace()).known()?.map_or(&Value::Null, |it| it.json()))
    }

    /// Rego's `input.review`.
    pub fn for_rego(&self) -> Result<regorus::Value, String> {
        let convert = || {
            let review = rego::with_field(rego::convert(&self.request)?, "object", rego::convert(self.subject())?);
            Ok(rego::with_field(review, "oldObject", rego::convert(self.old_object)?))
        };
        self.for_rego.get_or_init(convert).clone()
    }

    /// Whether it is a ConfigMap whose values a snapshot left out. The chain looks after masked `env` values.
    pub fn has_masked_data(&self) -> bool {
        self.subject()["data"].entries().any(|(_, value)| *value == MASKED)
    }
}
