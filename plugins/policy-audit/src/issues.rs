//! Findings about how a cluster is set up, as `doctor` and `exceptions` both raise and show them.

use std::cmp::Reverse;

use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, Object, ObjectRef, Severity};
use serde::Serialize;

use crate::answer::{Known, Wanted};
use crate::baseline;
use crate::output::{Page, some_of};

/// One finding being put together.
pub struct Issue {
    finding: Finding,
    /// With the id, kind and namespace, these make the fingerprint.
    name: String,
    part: String,
    known: bool,
}

impl Issue {
    pub fn new(id: &str, severity: Severity, object: &Object, message: impl Into<String>) -> Self {
        let finding =
            Finding { origin: object.origin().clone(), ..Finding::new(id, severity, object.id().clone(), message) };
        Self { finding, name: object.name().into(), part: String::new(), known: false }
    }

    /// Something that could not be checked. Without an object, it is the whole check.
    pub fn undecided(id: &str, severity: Severity, object: Option<&Object>, reason: impl Into<String>) -> Self {
        let (about, origin) = object.map(|object| (object.id().clone(), object.origin().clone())).unwrap_or_default();
        let finding = Finding { status: Status::Unknown, origin, ..Finding::new(id, severity, about, reason) };
        Self { finding, name: String::new(), part: String::new(), known: false }
    }

    /// Tells it from other findings of the same id on the same object.
    pub fn part(&mut self, part: impl Into<String>) -> &mut Self {
        self.part = part.into();
        self
    }

    /// For an object whose own name changes with each rollout.
    pub fn lasting_name(&mut self, name: Option<String>) -> &mut Self {
        self.name = name.unwrap_or_else(|| self.name.clone());
        self
    }

    pub fn severity(&mut self, severity: Severity) -> &mut Self {
        self.finding.severity = severity;
        self
    }

    pub fn field(&mut self, field: impl Into<String>) -> &mut Self {
        self.finding.field = Some(field.into());
        self
    }

    pub fn evidence(&mut self, line: impl Into<String>) -> &mut Self {
        self.finding.evidence.push(line.into());
        self
    }

    pub fn fix(&mut self, fix: impl Into<String>) -> &mut Self {
        self.finding.fix = Some(fix.into());
        self
    }

    fn fingerprint(&self) -> String {
        let Finding { id, object, .. } = &self.finding;
        baseline::fingerprint(&[id, &object.kind, &object.namespace, &self.name, &self.part])
    }

    fn is_undecided(&self) -> bool {
        self.finding.status == Status::Unknown
    }
}

pub struct Issues(Vec<Issue>);

#[derive(Serialize)]
struct Document<'a> {
    findings: Vec<Entry<'a>>,
    undecided: Vec<Undecided<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    severity: Severity,
    object: &'a ObjectRef,
    message: &'a str,
    evidence: &'a [String],
    fix: &'a str,
    fingerprint: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    known: bool,
}

#[derive(Serialize)]
struct Undecided<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a ObjectRef>,
    reason: &'a str,
}

impl Issues {
    /// The gravest first. With a namespace, those about objects in other namespaces are left out.
    pub fn new(mut issues: Vec<Issue>, namespace: &str) -> Self {
        issues
            .retain(|issue| namespace.is_empty() || ["", namespace].contains(&issue.finding.object.namespace.as_str()));
        issues.sort_by_key(|issue| Reverse(issue.finding.severity));
        Self(issues)
    }

    pub fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let findings = self.0.iter().map(|issue| {
            let finding =
                Finding { fingerprint: (!issue.is_undecided()).then(|| issue.fingerprint()), ..issue.finding.clone() };
            if issue.known { baseline::excused(finding) } else { finding }
        });
        findings.filter(move |finding| wanted(finding.status))
    }

    pub fn excuse(&mut self, known: Known<'_>) {
        for issue in &mut self.0 {
            issue.known = !issue.is_undecided() && known(&issue.fingerprint(), issue.finding.severity);
        }
    }

    pub fn document(&self) -> impl Serialize {
        let mut document = Document { findings: Vec::new(), undecided: Vec::new() };
        for issue in &self.0 {
            let Finding { id, severity, object, message, evidence, fix, .. } = &issue.finding;
            if issue.is_undecided() {
                document.undecided.push(Undecided {
                    id,
                    object: Some(object).filter(|it| !it.kind.is_empty()),
                    reason: message,
                });
            } else {
                let (fix, fingerprint) = (fix.as_deref().unwrap_or_default(), issue.fingerprint());
                document.findings.push(Entry {
                    id,
                    severity: *severity,
                    object,
                    message,
                    evidence,
                    fix,
                    fingerprint,
                    known: issue.known,
                });
            }
        }
        document
    }

    pub fn text(&self, page: &mut Page) {
        let (undecided, raised): (Vec<_>, Vec<_>) =
            self.0.iter().filter(|issue| !issue.known).partition(|issue| issue.is_undecided());
        let (shown, rest) = page.limited(raised);
        for Issue { finding, .. } in shown {
            let evidence = finding.evidence.iter().map(|line| format!("- {line}"));
            let fix = finding.fix.iter().map(|fix| format!("Fix: {fix}"));
            // Only a fix's line breaks are ours: it may hold YAML.
            let fix: Vec<String> = fix.flat_map(|fix| fix.lines().map(String::from).collect::<Vec<_>>()).collect();
            let title = format!("[{}] {}: {}", finding.severity.as_str(), finding.id, finding.object);
            page.block(&title, [finding.message.clone()].into_iter().chain(evidence).chain(fix));
        }
        rest.inspect(|rest| page.line(rest));
        // One list that cannot be read leaves many checks undecided, so they are told by reason.
        let mut by_reason = indexmap::IndexMap::<&str, indexmap::IndexSet<&str>>::new();
        for Issue { finding, .. } in undecided {
            by_reason.entry(&finding.message).or_default().insert(&finding.id);
        }
        page.table("Undecided", &["CHECKS", "REASON"], by_reason.into_iter().collect(), |(reason, ids)| {
            vec![some_of(&Vec::from_iter(ids)), reason.into()]
        });
    }

    /// `2 high, 1 low, 3 undecided`, or `no findings`.
    pub fn tally(&self) -> String {
        let count =
            |wanted: &dyn Fn(&Issue) -> bool| self.0.iter().filter(|issue| !issue.known && wanted(issue)).count();
        let raised = Severity::ALL
            .into_iter()
            .rev()
            .map(|it| (count(&|issue| !issue.is_undecided() && issue.finding.severity == it), it.as_str()));
        let parts = raised.chain([(count(&Issue::is_undecided), "undecided")]).filter(|(count, _)| *count > 0);
        let parts: Vec<String> = parts.map(|(count, word)| format!("{count} {word}")).collect();
        if parts.is_empty() { "no findings".into() } else { parts.join(", ") }
    }
}
