//! What an admission policy's expressions can read.

use std::cell::OnceCell;

use gatehouse_cel::library::authorizer;
use gatehouse_cel::{Env, Error, Inputs, Result, Type, Value};
use gatehouse_model::selector::NAME_LABEL;
use gatehouse_model::{Access, Context, Json, Mode, Operation, Request, UserInfo, kinds};
use serde_json::json;

const NO_REQUESTER: &str = "it depends on who makes the request, and a stored object has no requester";

/// Declares all that [`Admission`] supplies, and `variables`.
pub fn env() -> Env {
    let objects =
        ["object", "oldObject"].iter().fold(Env::kubernetes(), |env, name| env.typed_variable(name, Type::Dyn));
    let others = ["request", "namespaceObject", "authorizer", "authorizer.requestResource"];
    others.into_iter().fold(objects, Env::variable).lazy_variables()
}

/// One request, for any number of policies. What no expression reads is never built or looked up.
pub struct Admission<'a> {
    pub request: &'a Request,
    pub context: Context<'a>,
    attributes: OnceCell<serde_json::Value>,
    /// `Err` says why the Namespace is unknown.
    namespace: OnceCell<std::result::Result<serde_json::Value, String>>,
}

impl<'a> Admission<'a> {
    pub fn new(request: &'a Request, context: &Context<'a>) -> Self {
        Self { request, context: *context, attributes: OnceCell::new(), namespace: OnceCell::new() }
    }

    fn attributes(&self) -> Value<'_> {
        let attributes = self.attributes.get_or_init(|| {
            let mut attributes = self.request.attributes();
            let kind = match self.request.operation {
                Operation::Create => "CreateOptions",
                Operation::Update => "UpdateOptions",
                Operation::Delete => "DeleteOptions",
                Operation::Connect => return attributes,
            };
            attributes["options"] = json!({"apiVersion": "meta.k8s.io/v1", "kind": kind});
            attributes
        });
        if self.context.mode == Mode::Admission {
            return attributes.into();
        }
        let known = attributes.entries().map(|(key, value)| (key.as_str(), value.into()));
        Value::map(known.chain([("userInfo", Value::unseen(NO_REQUESTER))]))
    }

    fn namespace_object(&self) -> Value<'_> {
        let name = self.request.namespace.as_str();
        if name.is_empty() {
            return Value::Null;
        }
        let stored = self.namespace.get_or_init(|| {
            let found = self.context.state.get(&kinds::NAMESPACE, "", name).known()?;
            let mut object = found.map_or_else(|| json!({"metadata": {"name": name}}), |found| found.json().clone());
            // A Namespace from a file lacks what the server adds.
            *object.at_mut(&["metadata", "labels", NAME_LABEL]) = name.into();
            if object["status"]["phase"].is_null() {
                *object.at_mut(&["status", "phase"]) = "Active".into();
                *object.at_mut(&["spec", "finalizers"]) = json!(["kubernetes"]);
            }
            Ok(object)
        });
        stored.as_ref().map_or_else(|reason| unseen_namespace(name, reason), Into::into)
    }

    fn request_resource(&self) -> Access<'_> {
        let Request { resource, subresource, namespace, name, .. } = self.request;
        Access { group: &resource.group, resource: &resource.plural, subresource, namespace, name, ..Access::default() }
    }
}

/// Only its name is known.
fn unseen_namespace<'a>(name: &'a str, reason: &str) -> Value<'a> {
    const METADATA: [&str; 9] = [
        "annotations",
        "creationTimestamp",
        "deletionTimestamp",
        "finalizers",
        "generateName",
        "generation",
        "labels",
        "resourceVersion",
        "uid",
    ];
    let unseen = Value::unseen(reason);
    let metadata = METADATA.map(|field| (field, unseen.clone())).into_iter().chain([("name", name.into())]);
    Value::map([("metadata", Value::map(metadata)), ("spec", unseen.clone()), ("status", unseen)])
}

impl Inputs for Admission<'_> {
    fn variable(&self, name: &str) -> Result<Value<'_>> {
        Ok(match name {
            "object" => (&self.request.object).into(),
            "oldObject" => (&self.request.old_object).into(),
            "request" => self.attributes(),
            "namespaceObject" => self.namespace_object(),
            "authorizer" => authorizer::value(&Access::default()),
            "authorizer.requestResource" => authorizer::value(&self.request_resource()),
            // `params`, for a binding that names none.
            _ => Value::Null,
        })
    }

    fn allows(&self, user: Option<&UserInfo>, access: &Access<'_>) -> Result<bool> {
        if user.is_none() && self.context.mode == Mode::Background {
            return Err(Error::unknown(NO_REQUESTER));
        }
        self.context.authorizer.allows(user.unwrap_or(&self.request.user), access).map_err(Error::Unknown)
    }
}
