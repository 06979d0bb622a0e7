//! The files of a suite, as they are written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gatehouse_kyverno::Values;
use gatehouse_manifest::{Document, Error};
use gatehouse_model::selector::or_default;
use gatehouse_model::{Json, Labels, UserInfo};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Test {
    api_version: Value,
    kind: Value,
    metadata: Value,
    name: String,
    pub policies: Vec<PathBuf>,
    pub resources: Vec<PathBuf>,
    pub json_payload: Option<PathBuf>,
    pub target_resources: Vec<PathBuf>,
    pub param_resources: Vec<PathBuf>,
    pub cluster_resources: Vec<PathBuf>,
    pub exceptions: Vec<PathBuf>,
    pub variables: Option<PathBuf>,
    pub values: Option<ValuesFile>,
    pub userinfo: Option<PathBuf>,
    pub context: Option<PathBuf>,
    pub results: Vec<Expected>,
    pub checks: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expected {
    pub policy: String,
    #[serde(default)]
    pub rule: String,
    pub result: Reported,
    #[serde(default)]
    pub kind: String,
    #[serde(default)]
    pub resources: Vec<String>,
    #[serde(default)]
    pub resource_specs: Vec<ResourceSpec>,
    pub patched_resources: Option<PathBuf>,
    pub generated_resource: Option<PathBuf>,
    pub clone_source_resource: Option<PathBuf>,
    /// From a flag such as `isValidatingPolicy`. It tells apart policies that share a name.
    pub policy_kind: Option<String>,
}

/// A result as a policy report has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reported {
    Pass,
    Fail,
    Warn,
    Error,
    Skip,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceSpec {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    subresource: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ValuesFile {
    api_version: Value,
    kind: Value,
    metadata: Value,
    pub global_values: Values,
    pub policies: Vec<PolicyValues>,
    pub namespace_selector: Vec<NamespaceLabels>,
    pub namespaces: Vec<Value>,
    pub subresources: Vec<Subresource>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyValues {
    pub name: String,
    pub resources: Vec<NamedValues>,
    pub rules: Vec<NamedValues>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct NamedValues {
    pub name: String,
    pub values: Values,
    pub foreach_values: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamespaceLabels {
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub labels: Labels,
}

/// Says that objects of one kind stand for requests to a subresource of another.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subresource {
    pub subresource: Served,
    pub parent_resource: Served,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Served {
    pub name: String,
    pub group: String,
    pub version: String,
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Requester {
    api_version: Value,
    kind: Value,
    metadata: Value,
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
    pub user_info: UserInfo,
}

const KIND_FLAGS: [&str; 7] = [
    "ValidatingAdmissionPolicy",
    "MutatingAdmissionPolicy",
    "ValidatingPolicy",
    "ImageValidatingPolicy",
    "MutatingPolicy",
    "GeneratingPolicy",
    "DeletingPolicy",
];

/// Go reads a field's name in any case, and null as no field at all.
pub fn as_go_reads(fields: &mut Value) {
    const CAMEL_CASE: &str = "jsonPayload targetResources paramResources clusterResources patchedResources \
        generatedResource cloneSourceResource resourceSpecs globalValues namespaceSelector apiVersion clusterRoles";
    let Some(map) = fields.as_object_mut() else { return };
    let respell = |(key, value): (String, Value)| {
        let known = CAMEL_CASE.split_whitespace().find(|known| known.eq_ignore_ascii_case(&key));
        (!value.is_null()).then(|| (known.map_or(key, Into::into), value))
    };
    *map = std::mem::take(map).into_iter().filter_map(respell).collect();
}

impl Test {
    pub fn read(mut document: Document) -> Result<Self, Error> {
        as_go_reads(&mut document.value);
        if let Some(fields) = document.value.as_object_mut()
            && let Some(file) = fields.remove("userInfo")
        {
            fields.insert("userinfo".into(), file);
        }
        for result in document.value.get_mut("results").and_then(Value::as_array_mut).into_iter().flatten() {
            as_go_reads(result);
            let Some(fields) = result.as_object_mut() else { continue };
            for kind in KIND_FLAGS {
                let flag = fields.keys().find(|key| key.eq_ignore_ascii_case(&format!("is{kind}"))).cloned();
                if flag.and_then(|flag| fields.remove(&flag)) == Some(Value::Bool(true)) {
                    fields.insert("policyKind".into(), kind.into());
                }
            }
        }
        let test: Self = document.parse()?;
        if test.results.is_empty() && test.checks.is_empty() {
            return Err(document.error("results", "the suite expects nothing"));
        }
        Ok(test)
    }

    pub fn name(&self) -> &str {
        if self.name.is_empty() { self.metadata["name"].text() } else { &self.name }
    }
}

impl Reported {
    pub fn as_str(self) -> &'static str {
        ["pass", "fail", "warn", "error", "skip"][self as usize]
    }
}
