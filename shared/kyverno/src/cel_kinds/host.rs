//! The names and functions that read the cluster, served from its state.

use std::cell::RefCell;
use std::collections::BTreeMap;

use gatehouse_cel::{Error, Inputs, NO_OVERLOAD, Result, Value};
use gatehouse_cel_policy::Admission;
use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{Access, ApiResource, GroupKind, Json, Object, Provenance, UserInfo};
use serde_json::Value as JsonValue;

pub struct Host<'a> {
    admission: &'a Admission<'a>,
    /// A namespaced policy's own, which its look-ups cannot leave.
    namespace: &'a str,
    /// The image data that a test suite supplies.
    suite: Option<&'a BTreeMap<String, JsonValue>>,
    /// Outside a MutatingPolicy, Kyverno gives an empty map for the object that a request lacks, and not null.
    pub empty_objects: bool,
    pub allowed_images: Vec<&'a String>,
    pub allowed_values: Vec<&'a String>,
    pub generated: RefCell<Vec<JsonValue>>,
}

impl<'a> Host<'a> {
    pub fn new(
        admission: &'a Admission<'a>,
        namespace: &'a str,
        suite: Option<&'a BTreeMap<String, JsonValue>>,
    ) -> Self {
        let (allowed_images, allowed_values, generated) = Default::default();
        Self { admission, namespace, suite, empty_objects: false, allowed_images, allowed_values, generated }
    }

    /// The resource and namespace that a look-up starts with, and its other arguments.
    fn place<'v, 'x>(&'v self, args: &'v [Value<'x>]) -> Result<(ApiResource, &'v str, &'v [Value<'x>])> {
        let (api_version, plural, rest) = match args {
            [Value::String(api_version), Value::String(plural), rest @ ..] => (&**api_version, &**plural, rest),
            [other, rest @ ..] => {
                let resource = other.downcast::<super::library::Gvr>().ok_or(NO_OVERLOAD)?;
                (resource.api_version.as_str(), resource.plural.as_str(), rest)
            }
            [] => return Err(NO_OVERLOAD),
        };
        let resource = self.resource(api_version, plural, |resource| resource.plural == plural)?;
        let (namespace, rest) = match (self.namespace, rest) {
            ("", [Value::String(namespace), rest @ ..]) => (&**namespace, rest),
            (own, rest) => (own, rest),
        };
        let namespace = if resource.namespaced { namespace } else { "" };
        Ok((resource, namespace, rest))
    }

    /// Plain files may hold objects without their CRD.
    fn resource(&self, api_version: &str, named: &str, is_it: impl Fn(&ApiResource) -> bool) -> Result<ApiResource> {
        let (state, group) = (self.admission.context.state, split_api_version(api_version).0);
        let served = state.discovery().resources().iter().find(|resource| resource.group == group && is_it(resource));
        let guess = |kind: &GroupKind| {
            let held = state.seen(kind, "").next()?;
            Some(ApiResource::guess(api_version, held.kind(), !held.namespace().is_empty())).filter(&is_it)
        };
        let found = served.map(|resource| ApiResource::clone(resource));
        found.or_else(|| state.kinds().filter(|kind| kind.group == group).find_map(guess)).ok_or_else(|| {
            if state.provenance() == Provenance::Files
                || state.discovery().broken_groups.iter().any(|broken| broken == group)
            {
                Error::unknown(format!("it reads {named} in {api_version}, which the state does not describe"))
            } else {
                Error::failed(format!("the server could not find the requested resource {named} in {api_version}"))
            }
        })
    }

    fn content(&self, resource: &ApiResource, namespace: &str, name: &str) -> Result<Value<'a>> {
        let found = self.admission.context.state.content(&resource.group_kind(), namespace, name).known();
        let missing = || Error::failed(format!("failed to get resource: {} {name:?} not found", resource.qualified()));
        found.map_err(Error::Unknown)?.map(|object| object.json().into()).ok_or_else(missing)
    }

    fn get(&self, args: &[Value<'_>]) -> Result<Value<'a>> {
        let (resource, namespace, rest) = self.place(args)?;
        self.content(&resource, namespace, rest.first().and_then(Value::as_str).unwrap_or_default())
    }

    fn list(&self, args: &[Value<'_>]) -> Result<Value<'a>> {
        let (resource, namespace, rest) = self.place(args)?;
        let labels = rest.first().map(Value::to_json).transpose()?.unwrap_or_default();
        let has_labels = |object: &&Object| {
            labels.entries().all(|(key, value)| object.labels().get(key).map(String::as_str) == value.as_str())
        };
        let objects = self.admission.context.state.list(&resource.group_kind(), namespace).map_err(Error::Unknown)?;
        // An item that we may not read still counts.
        let items = objects.into_iter().filter(has_labels).map(|object| {
            self.content(&resource, object.namespace(), object.name())
                .unwrap_or_else(|why| Value::unseen(&why.to_string()))
        });
        let (api_version, kind) = (resource.api_version(), format!("{}List", resource.kind));
        Ok(Value::map([("apiVersion", api_version.into()), ("kind", kind.into()), ("items", Value::list(items))]))
    }

    fn generate(&self, namespace: &str, resources: &Value<'_>) -> Result<Value<'a>> {
        for given in resources.to_json()?.items() {
            for object in given["items"].as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
                let mut object = object.clone();
                *object.at_mut(&["metadata", "namespace"]) = namespace.into();
                if let Some(metadata) = object["metadata"].as_object_mut() {
                    let of_the_source = ["creationTimestamp", "managedFields", "resourceVersion", "uid"];
                    metadata.retain(|key, value| !of_the_source.contains(&key.as_str()) && value != "");
                }
                self.generated.borrow_mut().push(object);
            }
        }
        Ok(true.into())
    }
}

impl Inputs for Host<'_> {
    fn variable<'s>(&'s self, name: &str) -> Result<Value<'s>> {
        if name != "exceptions" {
            return self.admission.variable(name).map(|value| match value {
                Value::Null if self.empty_objects && matches!(name, "object" | "oldObject") => {
                    Value::map([("", value); 0])
                }
                value => value,
            });
        }
        let list = |texts: &'s [&String]| Value::list(texts.iter().map(|text| text.as_str().into()));
        Ok(Value::map([("allowedImages", list(&self.allowed_images)), ("allowedValues", list(&self.allowed_values))]))
    }

    fn call<'s>(&'s self, function: &str, args: &[Value<'s>]) -> Result<Value<'s>> {
        let text = |index: usize| args.get(index).and_then(Value::as_str).unwrap_or_default();
        match function {
            "resource.Get" => self.get(args),
            "resource.List" => self.list(args),
            "resource.ToGVR" => {
                let plural = self.resource(text(0), text(1), |resource| resource.kind == text(1))?.plural;
                Ok(Value::opaque(super::library::Gvr { api_version: text(0).into(), plural }))
            }
            "generator.Apply" if args.len() == 1 => self.generate(self.namespace, &args[0]),
            "generator.Apply" => self.generate(text(0), &args[1]),
            "image.GetMetadata" => self.suite.and_then(|images| images.get(text(0))).map(Into::into).ok_or_else(|| {
                Error::unknown(format!(
                    "image.GetMetadata() looks {} up in its registry, which is never contacted",
                    text(0)
                ))
            }),
            _ => self.admission.call(function, args),
        }
    }

    fn allows(&self, user: Option<&UserInfo>, access: &Access<'_>) -> Result<bool> {
        self.admission.allows(user, access)
    }
}
