//! Holds a patched or generated object against the one in a suite's file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gatehouse_model::finding::Status;
use gatehouse_model::{Json, Object, ObjectRef, kinds};
use serde_json::Value;

use super::spec::{Expected, Reported, Test};
use super::world;

/// The files that a suite's results name in `patchedResources` and `generatedResource`.
#[derive(Default)]
pub struct Files {
    objects: HashMap<PathBuf, Vec<Object>>,
    /// Those that hold at least one of the resources that they are named for.
    useful: HashSet<PathBuf>,
}

impl Files {
    pub fn read(test: &Test, folder: &Path) -> anyhow::Result<Self> {
        let mut files = Self::default();
        for expected in &test.results {
            for file in expected.patched_resources.iter().chain(&expected.generated_resource) {
                if !files.objects.contains_key(file) {
                    files.objects.insert(file.clone(), world::read(folder, [file])?);
                }
                let is_held =
                    |name: &String| files.objects[file].iter().any(|one| name.rsplit('/').next() == Some(one.name()));
                if expected.resources.is_empty() || expected.resources.iter().any(is_held) {
                    files.useful.insert(file.clone());
                }
            }
        }
        Ok(files)
    }

    /// What is wrong with these objects, if anything is. Kyverno's CLI passes over one that the file lacks.
    pub fn compare(&self, expected: &Expected, objects: &[&Value], lenient: bool) -> Option<(Status, String)> {
        let file = expected.generated_resource.as_ref().or(expected.patched_resources.as_ref())?;
        let verdicts = objects.iter().filter_map(|actual| {
            let id = ObjectRef::of(actual);
            let Some(wanted) = counterpart(actual, self.objects.get(file)?) else {
                let excused = lenient && expected.result != Reported::Fail || self.useful.contains(file);
                let status = if excused && expected.generated_resource.is_none() { Status::Warn } else { Status::Fail };
                return Some((status, format!("{} has no {id} to compare with", file.display())));
            };
            difference(actual, wanted).map(|how| (Status::Fail, format!("{id} is not as expected: {how}")))
        });
        verdicts.min_by_key(|(status, _)| *status != Status::Fail)
    }
}

/// The object in the file that stands for this one. No namespace and `default` are the same.
fn counterpart<'f>(actual: &Value, file: &'f [Object]) -> Option<&'f Object> {
    let id = ObjectRef::of(actual);
    let home = |namespace: &str| if namespace == "default" { String::new() } else { namespace.to_owned() };
    file.iter().find(|object| {
        (object.api_version(), object.kind(), object.name()) == (&id.api_version, &id.kind, &id.name)
            && home(object.namespace()) == home(&id.namespace)
    })
}

/// Drops what is null or empty, which Kyverno's CLI does not compare.
fn tidy(value: &mut Value) -> bool {
    match value {
        Value::Object(map) => map.retain(|_, value| tidy(value)),
        Value::Array(items) => items.retain_mut(tidy),
        other => return !other.is_null(),
    }
    value.entries().next().is_some() || !value.items().is_empty()
}

fn comparable(object: &Value) -> Value {
    let mut object = object.clone();
    *object.at_mut(&["metadata", "namespace"]) = Value::Null;
    if let Some(labels) = object["metadata"]["labels"].as_object_mut() {
        let is_kyvernos = |key: &str, value: &Value| {
            key.starts_with("generate.kyverno.io/") || key == "app.kubernetes.io/managed-by" && value == "kyverno"
        };
        labels.retain(|key, value| !is_kyvernos(key, value));
    }
    tidy(&mut object);
    object
}

/// The first place where they differ, in words. A Secret's values are not shown.
fn difference(actual: &Value, expected: &Object) -> Option<String> {
    let (actual, wanted) = (comparable(actual), comparable(expected.json()));
    let (path, actual, wanted) = first_difference(&actual, &wanted)?;
    let path = path.trim_start_matches('.');
    let hidden = expected.is(&kinds::SECRET) && !(path.starts_with("metadata.labels") || path == "type");
    let show = |value: &Value| match value {
        Value::Null => "nothing".into(),
        _ if hidden => "a value".into(),
        _ => value.to_string(),
    };
    Some(format!("at {path} it has {} where {} has {}", show(actual), expected.origin(), show(wanted)))
}

fn first_difference<'v>(a: &'v Value, b: &'v Value) -> Option<(String, &'v Value, &'v Value)> {
    let below = |step: String, a, b| first_difference(a, b).map(|(path, a, b)| (step + &path, a, b));
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => x
            .keys()
            .chain(y.keys().filter(|key| !x.contains_key(*key)))
            .find_map(|key| below(format!(".{key}"), &a[key], &b[key])),
        (Value::Array(x), Value::Array(y)) => {
            (0..x.len().max(y.len())).find_map(|i| below(format!("[{i}]"), &a[i], &b[i]))
        }
        (Value::Number(x), Value::Number(y)) if x.as_f64() == y.as_f64() => None,
        _ => (a != b).then(|| (String::new(), a, b)),
    }
}
