//! Policy reports of both API groups, in both shapes.

use std::borrow::Cow;

use foldhash::HashMap;
use gatehouse_model::finding::Status;
use gatehouse_model::selector::or_default;
use gatehouse_model::{GroupKind, ObjectRef, Origin};
use serde::Deserialize;

use crate::lasting;
use crate::output::some_of;
use crate::results::{Id, Resource, Results, Row, Rule, is_failure};

pub const KINDS: [GroupKind; 4] = [
    GroupKind::known("wgpolicyk8s.io", "PolicyReport"),
    GroupKind::known("wgpolicyk8s.io", "ClusterPolicyReport"),
    GroupKind::known("openreports.io", "Report"),
    GroupKind::known("openreports.io", "ClusterReport"),
];

/// Text that borrows from the report where it can.
#[derive(Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

fn text<'a>(text: &'a Option<Text<'_>>) -> &'a str {
    text.as_ref().map_or("", |text| &text.0)
}

#[derive(Deserialize)]
pub struct Report<'a> {
    #[serde(borrow, default)]
    metadata: Reference<'a>,
    pub scope: Option<Reference<'a>>,
    source: Option<Text<'a>>,
    #[serde(default, deserialize_with = "or_default")]
    pub results: Vec<Entry<'a>>,
    summary: Option<Tally>,
}

/// A report's own count of its failures.
#[derive(Deserialize)]
struct Tally {
    fail: Option<usize>,
    error: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference<'a> {
    #[serde(borrow)]
    api_version: Option<Text<'a>>,
    kind: Option<Text<'a>>,
    namespace: Option<Text<'a>>,
    name: Option<Text<'a>>,
    uid: Option<Text<'a>>,
}

impl Reference<'_> {
    /// `home` is the report's namespace, which a reference may leave out.
    pub fn id(&self, home: &str) -> ObjectRef {
        let kind = text(&self.kind);
        let named = Some(text(&self.namespace)).filter(|namespace| !namespace.is_empty() || kind == "Namespace");
        ObjectRef {
            api_version: text(&self.api_version).into(),
            kind: kind.into(),
            namespace: named.unwrap_or(home).into(),
            name: text(&self.name).into(),
        }
    }

    pub fn uid(&self) -> &str {
        text(&self.uid)
    }
}

#[derive(Deserialize)]
pub struct Entry<'a> {
    #[serde(borrow)]
    policy: Option<Text<'a>>,
    rule: Option<Text<'a>>,
    result: Option<Text<'a>>,
    source: Option<Text<'a>>,
    severity: Option<Text<'a>>,
    category: Option<Text<'a>>,
    message: Option<Text<'a>>,
    /// What openreports.io's Go types call the message.
    description: Option<Text<'a>>,
    #[serde(default, deserialize_with = "or_default")]
    resources: Vec<Reference<'a>>,
    pub timestamp: Option<Timestamp>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Timestamp {
    #[serde(default)]
    pub seconds: i64,
}

impl Entry<'_> {
    pub fn policy(&self) -> &str {
        text(&self.policy)
    }

    pub fn source(&self) -> &str {
        text(&self.source)
    }

    fn status(&self) -> Status {
        match text(&self.result) {
            "pass" => Status::Pass,
            "fail" => Status::Fail,
            "warn" => Status::Warn,
            "error" => Status::Error,
            "skip" => Status::Skip,
            _ => Status::Unknown,
        }
    }
}

/// Gathers results one report at a time.
#[derive(Default)]
pub struct Reader {
    pub results: Results,
    /// How many reports, and audited constraints, it has seen.
    pub reports: usize,
    /// Only resources in this namespace are kept, unless it is empty.
    pub namespace: String,
    places: HashMap<ObjectRef, Id>,
    /// The reports that count failures and list none.
    hollow: Vec<String>,
}

impl Reader {
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..Self::default() }
    }

    /// The resource's place, unless it is outside the namespace.
    pub fn place(&mut self, id: ObjectRef, origin: &Origin) -> Option<Id> {
        if !self.namespace.is_empty() && id.namespace != self.namespace {
            return None;
        }
        let resource =
            |id: &ObjectRef| Resource { id: id.clone(), origin: origin.clone(), lasting_name: lasting::from_name(id) };
        Some(*self.places.entry(id).or_insert_with_key(|id| self.results.add_resource(resource(id))))
    }

    pub fn add(&mut self, report: &Report<'_>, kind: &GroupKind, origin: &Origin) {
        let home = text(&report.metadata.namespace);
        let in_view = self.namespace.is_empty() || home == self.namespace;
        // A cluster-wide report, such as the Kyverno CLI's, may name resources of any namespace.
        if !in_view && !home.is_empty() {
            return;
        }
        let rows_before = self.results.rows.len();
        // A result that names no resource is about the report's scope, or failing that about the report itself.
        let itself = || ObjectRef { kind: kind.kind.to_string(), ..report.metadata.id(home) };
        let mut scope = None;
        for entry in &report.results {
            let mut named = entry.resources.iter().chain(&report.scope);
            if !in_view && !named.any(|resource| text(&resource.namespace) == self.namespace) {
                continue;
            }
            let results = &mut self.results;
            let rule = results.rules.add(Rule {
                policy: entry.policy().into(),
                rule: text(&entry.rule).into(),
                source: if entry.source.is_some() { entry.source() } else { text(&report.source) }.into(),
                severity: entry.severity.as_ref().and_then(|severity| severity.0.parse().ok()),
                category: text(&entry.category).into(),
            });
            let message =
                results.texts.add_text(text(if entry.message.is_some() { &entry.message } else { &entry.description }));
            let field = results.texts.add_text("");
            let row =
                |resource| Row { rule, resource, message, field, status: entry.status(), action: None, known: false };
            if entry.resources.is_empty() {
                let subject = || report.scope.as_ref().map_or_else(itself, |scope| scope.id(home));
                let place = *scope.get_or_insert_with(|| self.place(subject(), origin));
                self.results.rows.extend(place.map(row));
            }
            for resource in &entry.resources {
                let place = self.place(resource.id(home), origin);
                self.results.rows.extend(place.map(row));
            }
        }
        self.reports += usize::from(in_view || self.results.rows.len() > rows_before);
        let counts_failures = report.summary.as_ref().is_some_and(|it| it.fail.max(it.error) > Some(0));
        if in_view && counts_failures && !report.results.iter().any(|entry| is_failure(entry.status())) {
            self.hollow.push(itself().to_string());
        }
    }

    pub fn unlisted_failures(&self) -> Option<String> {
        (!self.hollow.is_empty()).then(|| format!("failures are counted and not listed in {}", some_of(&self.hollow)))
    }
}
