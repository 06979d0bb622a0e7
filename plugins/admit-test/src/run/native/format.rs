//! The `admit-test.yaml` format. `docs/admit-test.schema.json` describes the same for editors.

use std::path::PathBuf;

use gatehouse_model::Verdict;
use serde::Deserialize;
use serde_json::Value;

pub const API_VERSION: &str = "gatehouse/v1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct File {
    #[serde(rename = "apiVersion")]
    _api_version: String,
    #[serde(rename = "kind")]
    _kind: Kind,
    #[serde(default)]
    pub name: String,
    /// Paths from the suite's folder, which stand in for the cluster.
    #[serde(default)]
    pub state: Vec<PathBuf>,
    #[serde(default)]
    pub assume_webhooks: Vec<String>,
    #[serde(default)]
    pub vault: bool,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
enum Kind {
    Suite,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub user: Option<User>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub operation: Operation,
    pub object: Option<Value>,
    /// With several objects, the earlier ones prepare for the last, which is the one judged.
    pub file: Option<PathBuf>,
    pub expect: Expect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub name: String,
    #[serde(default)]
    pub groups: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    #[default]
    Apply,
    Delete,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    verdict: Option<Definite>,
    pub denied_by: Option<Gate>,
    /// An empty list means that nothing warns.
    pub warned_by: Option<Vec<Gate>>,
    /// The fields that the stored object must have. `null` means that a field must be absent.
    pub mutated_to: Option<Value>,
    /// All that is generated, each matched as `mutatedTo` is.
    pub generates: Option<Vec<Value>>,
    pub pods: Option<Box<Expect>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Definite {
    Admitted,
    Denied,
}

/// Picks out a step. `message` is a part of its text.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub source: Option<String>,
    pub policy: Option<String>,
    pub rule: Option<String>,
    pub message: Option<String>,
}

impl Expect {
    /// Admitted, unless the case says otherwise or names who denies.
    pub fn verdict(&self) -> Verdict {
        match (self.verdict, &self.denied_by) {
            (Some(Definite::Denied), _) | (None, Some(_)) => Verdict::Denied,
            _ => Verdict::Admitted,
        }
    }
}
