//! Readiness as findings, as JSON and as text.

use gatehouse_common::render;
use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, ObjectRef, PolicyInfo, Severity};
use serde::Serialize;

use super::stale::Difference;
use super::{Case, Cell, PolicyReadiness, Readiness, Standing, Subject};
use crate::answer::{Answer, Known, Wanted};
use crate::baseline;
use crate::output::{Page, namespace_cell, resource_cell};
use crate::results::UNRATED;

fn fingerprint(policy: &str, subject: &Subject) -> String {
    baseline::fingerprint(&["readiness", policy, &subject.id.kind, &subject.id.namespace, &subject.id.name])
}

fn severity(policy: &PolicyInfo, lock_out: bool) -> Severity {
    if lock_out { Severity::Critical } else { policy.severity.unwrap_or(UNRATED) }
}

impl PolicyReadiness {
    fn finding(&self, subject: &Subject, status: Status, message: &str) -> Finding {
        let lock_out = subject.system && status == Status::Fail;
        let message = if lock_out { format!("lock-out: {message}") } else { message.into() };
        Finding {
            status,
            origin: subject.object.origin().clone(),
            ..Finding::new(&self.policy.name, severity(&self.policy, lock_out), subject.id.clone(), message)
        }
    }

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let cells = move |status| self.cells.values().filter(move |_| wanted(status));
        let violations = self.violations().map(|case| {
            let fingerprint = Some(fingerprint(&self.policy.name, &case.subject));
            let finding = Finding {
                field: case.field.clone(),
                fingerprint,
                ..self.finding(&case.subject, Status::Fail, &case.message)
            };
            if case.known { baseline::excused(finding) } else { finding }
        });
        let doubts = self.doubts.iter().map(|doubt| {
            let policy = &self.policy.object;
            self.finding(
                &Subject { id: policy.id().clone(), object: policy.clone(), system: false },
                Status::Unknown,
                doubt,
            )
        });
        let unknown = cells(Status::Unknown)
            .flat_map(|cell| &cell.unknown)
            .map(|case| self.finding(&case.subject, Status::Unknown, &case.message));
        let excepted = cells(Status::Skip).flat_map(|cell| &cell.exceptions);
        let excepted =
            excepted.map(|case| self.finding(&case.subject, Status::Skip, &format!("excepted by {}", case.message)));
        let passing = cells(Status::Pass)
            .flat_map(|cell| &cell.passing)
            .map(|subject| self.finding(subject, Status::Pass, "would be admitted"));
        violations
            .chain(doubts)
            .filter(move |finding| wanted(finding.status))
            .chain(unknown)
            .chain(excepted)
            .chain(passing)
    }
}

#[derive(Serialize)]
struct Document<'a> {
    policies: Vec<PolicyEntry<'a>>,
    differences: &'a [Difference],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PolicyEntry<'a> {
    name: &'a str,
    kind: &'a str,
    source: &'a str,
    state: Standing,
    lock_out: bool,
    doubts: &'a [String],
    namespaces: Vec<CellEntry<'a>>,
    /// The namespaces in which it matched nothing. They are not ready.
    unmatched: Vec<&'a str>,
    plan: &'a [String],
}

#[derive(Serialize)]
struct CellEntry<'a> {
    namespace: &'a str,
    state: Standing,
    enforced: bool,
    passing: usize,
    violations: Vec<CaseEntry<'a>>,
    exceptions: Vec<CaseEntry<'a>>,
    unknown: Vec<CaseEntry<'a>>,
}

#[derive(Serialize)]
struct CaseEntry<'a> {
    object: &'a ObjectRef,
    system: bool,
    rules: &'a [String],
    message: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    known: bool,
}

fn entries(cases: &[Case]) -> Vec<CaseEntry<'_>> {
    let entries = cases.iter().map(|Case { subject, rules, message, known, .. }| CaseEntry {
        object: &subject.id,
        system: subject.system,
        rules,
        message,
        known: *known,
    });
    entries.collect()
}

impl Readiness {
    fn entry<'a>(&'a self, readiness: &'a PolicyReadiness) -> PolicyEntry<'a> {
        let cell = |(namespace, cell): (&'a String, &'a Cell)| CellEntry {
            namespace,
            state: readiness.standing_of(cell),
            enforced: !cell.lenient,
            passing: cell.passing.len(),
            violations: entries(&cell.violations),
            exceptions: entries(&cell.exceptions),
            unknown: entries(&cell.unknown),
        };
        PolicyEntry {
            name: &readiness.policy.name,
            kind: readiness.kind(),
            source: readiness.policy.source.as_str(),
            state: readiness.standing(),
            lock_out: readiness.is_lock_out(),
            doubts: &readiness.doubts,
            namespaces: readiness.cells.iter().map(cell).collect(),
            unmatched: self
                .namespaces
                .iter()
                .filter(|name| !readiness.cells.contains_key(*name))
                .map(String::as_str)
                .collect(),
            plan: &readiness.plan,
        }
    }

    fn list(
        &self,
        page: &mut Page,
        title: &str,
        last: &str,
        cases: impl Fn(&Cell) -> &[Case],
        shown: impl Fn(&Case) -> bool,
    ) {
        let all = self
            .policies
            .iter()
            .flat_map(|policy| policy.cells.values().flat_map(&cases).map(move |case| (policy, case)));
        let rows: Vec<_> = all.filter(|(_, case)| shown(case) && !case.known).collect();
        page.table(title, &["POLICY", "NAMESPACE", "OBJECT", last], rows, |(policy, case)| {
            let id = &case.subject.id;
            vec![policy.policy.name.clone(), namespace_cell(&id.namespace), resource_cell(id), case.message.clone()]
        });
    }

    fn grid(&self, page: &mut Page) {
        let mut rows = Vec::new();
        for policy in &self.policies {
            let mut cells: Vec<_> = policy.cells.iter().map(Some).collect();
            cells.sort_by_key(|cell| std::cmp::Reverse(cell.map(|(_, cell)| policy.standing_of(cell))));
            rows.extend(cells.into_iter().chain(policy.cells.is_empty().then_some(None)).map(|cell| (policy, cell)));
        }
        let headings = ["POLICY", "NAMESPACE", "STATE", "ENFORCED", "PASS", "TO-FIX", "EXCEPTED", "UNKNOWN"];
        page.table("", &headings, rows, |(policy, cell)| {
            let name = policy.policy.name.clone();
            let Some((namespace, cell)) = cell else {
                return [&name, "-", "unknown", "-", "0", "0", "0", "0"].map(Into::into).into();
            };
            let words = [
                name,
                namespace_cell(namespace),
                policy.standing_of(cell).as_str().into(),
                if cell.lenient { "no" } else { "yes" }.into(),
            ];
            let counts = [cell.passing.len(), cell.violations.len(), cell.exceptions.len(), cell.unknown.len()];
            words.into_iter().chain(counts.map(|count| count.to_string())).collect()
        });
    }
}

impl Answer for Readiness {
    const KIND: &'static str = "Readiness";

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        self.policies.iter().flat_map(move |policy| policy.findings(wanted))
    }

    fn gaps(&self) -> &[String] {
        &self.gaps
    }

    fn excuse(&mut self, known: Known<'_>) {
        for PolicyReadiness { policy, cells, .. } in &mut self.policies {
            for case in cells.values_mut().flat_map(|cell| &mut cell.violations) {
                case.known = known(&fingerprint(&policy.name, &case.subject), severity(policy, case.subject.system));
            }
        }
    }

    fn document(&self) -> impl Serialize {
        Document {
            policies: self.policies.iter().map(|policy| self.entry(policy)).collect(),
            differences: &self.differences,
        }
    }

    fn text(&self, page: &mut Page) {
        self.list(
            page,
            "Lock-outs: these system workloads could not be re-created",
            "MESSAGE",
            |cell| &cell.violations,
            |case| case.subject.system,
        );
        self.grid(page);
        self.list(page, "To fix", "MESSAGE", |cell| &cell.violations, |case| !case.subject.system);
        self.list(page, "Approved exceptions", "EXCEPTION", |cell| &cell.exceptions, |_| true);
        self.list(page, "Could not be evaluated", "REASON", |cell| &cell.unknown, |_| true);
        let headings = ["POLICY", "NAMESPACE", "OBJECT", "REPORTED", "NOW"];
        page.table("Where the reports differ", &headings, self.differences.iter().collect(), |it| {
            let (namespace, object) = (namespace_cell(&it.object.namespace), resource_cell(&it.object));
            vec![it.policy.clone(), namespace, object, it.reported.as_str().into(), it.now.as_str().into()]
        });
        for policy in self.policies.iter().filter(|policy| !policy.plan.is_empty()) {
            let stages = policy.plan.iter().enumerate().map(|(index, stage)| format!("{}. {stage}", index + 1));
            page.block(&format!("Plan for {} {}", policy.kind(), policy.policy.name), stages);
        }
        let count = |standing| self.policies.iter().filter(|policy| policy.standing() == standing).count();
        let (ready, blocked, unknown) = (count(Standing::Ready), count(Standing::Blocked), count(Standing::Unknown));
        page.line(&format!(
            "{}: {ready} ready, {blocked} blocked, {unknown} unknown",
            render::count(self.policies.len(), "policy")
        ));
    }

    fn readiness(&self) -> &[PolicyReadiness] {
        &self.policies
    }
}
