//! gator's `suite.yaml`.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Suite {
    #[serde(default, rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(default, rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default)]
    pub metadata: Value,
    pub tests: Vec<Test>,
    #[serde(default)]
    pub skip: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    #[serde(default)]
    pub name: String,
    pub template: String,
    pub constraint: String,
    pub expansion: Option<String>,
    pub cases: Option<Vec<Case>>,
    /// Expects Gatekeeper to refuse the constraint.
    #[serde(default)]
    pub invalid: bool,
    #[serde(default)]
    pub skip: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(default)]
    pub name: String,
    pub object: String,
    pub inventory: Option<Vec<String>>,
    pub assertions: Option<Vec<super::assertion::Assertion>>,
    #[serde(default)]
    pub skip: bool,
}
