//! Results as the summary and the scan both show them.

use gatehouse_common::render;
use gatehouse_model::finding::Status;
use gatehouse_model::{Action, Discovery, Finding, ObjectRef};
use serde::Serialize;

use super::groups::STATUSES;
use super::{By, Filter, Group, Results, Row, Rule, is_failure};
use crate::answer::{Wanted, problems};
use crate::output::{Page, Sequence, namespace_cell, resource_cell};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ViewArgs {
    /// What to count results by
    #[arg(long, visible_alias = "by", value_enum, default_value_t, value_name = "FIELD", help_heading = "Filters")]
    pub group_by: By,
    #[command(flatten)]
    pub filter: Filter,
}

/// Results after the user's filters.
pub struct Listed {
    pub results: Results,
    pub gaps: Vec<String>,
    /// The user named the results to list, so passes may be among them.
    pub chose_results: bool,
    hides_failures: bool,
    by: By,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Grouped {
    group_by: By,
    groups: Vec<Group>,
}

#[derive(Serialize)]
struct Entry<'a> {
    policy: &'a str,
    rule: &'a str,
    result: Status,
    resource: &'a ObjectRef,
    message: &'a str,
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<gatehouse_model::Severity>,
    #[serde(skip_serializing_if = "str::is_empty")]
    category: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    #[serde(skip_serializing_if = "str::is_empty")]
    field: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    known: bool,
}

impl Listed {
    pub fn new(mut results: Results, mut gaps: Vec<String>, view: &ViewArgs, discovery: &Discovery) -> Self {
        gaps.extend(view.filter.apply(&mut results, discovery));
        let chosen = &view.filter.result;
        let hides_failures = !chosen.is_empty() && !chosen.contains(&Status::Fail);
        Self { results, gaps, chose_results: !chosen.is_empty(), hides_failures, by: view.group_by }
    }

    pub fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let rows =
            self.results.rows.iter().filter(move |row| wanted(if row.known { Status::Skip } else { row.status }));
        rows.map(|row| self.results.finding(row))
    }

    pub fn grouped(&self) -> impl Serialize {
        Grouped { group_by: self.by, groups: self.results.groups(self.by) }
    }

    pub fn rows(&self, wanted: Wanted) -> impl Serialize {
        let results = &self.results;
        let entry = move |row: &Row| {
            let Rule { policy, rule, source, severity, category } = &results.rules[row.rule];
            Entry {
                policy,
                rule,
                result: row.status,
                resource: &results.resource(row).id,
                message: &results.texts[row.message],
                source,
                severity: *severity,
                category,
                action: row.action,
                field: &results.texts[row.field],
                fingerprint: is_failure(row.status).then(|| results.fingerprint(row)),
                known: row.known,
            }
        };
        Sequence(move || results.rows.iter().filter(move |row| wanted(row.status)).map(entry))
    }

    /// `from` says what the results are from, such as `3 reports`.
    pub fn text(&self, page: &mut Page, from: &str) {
        let (results, counts) = (&self.results, self.results.counts());
        let shown = if counts.unknown > 0 { 6 } else { 5 };
        let headings = [self.by.heading(), "PASS", "FAIL", "WARN", "ERROR", "SKIP", "UNKNOWN"];
        page.table("", &headings[..=shown], results.groups(self.by), |Group { name, counts }| {
            let numbers = counts.columns().into_iter().take(shown).map(|count| count.to_string());
            [namespace_cell(&name)].into_iter().chain(numbers).collect()
        });

        let mut listed: Vec<&Row> =
            results.rows.iter().filter(|row| !row.known && (self.chose_results || problems(row.status))).collect();
        let severity = |row: &Row| results.rules[row.rule].rating();
        listed.sort_by_key(|row| {
            let id = &results.resource(row).id;
            (row.status, std::cmp::Reverse(severity(row)), &id.namespace, &id.name, &id.kind)
        });
        page.table("", &["RESULT", "SEVERITY", "NAMESPACE", "RESOURCE", "RULE", "MESSAGE"], listed, |row| {
            let (id, rule) = (&results.resource(row).id, results.rules[row.rule].id());
            let (status, severity) = (row.status.as_str().into(), severity(row).as_str().into());
            vec![
                status,
                severity,
                namespace_cell(&id.namespace),
                resource_cell(id),
                rule,
                results.texts[row.message].clone(),
            ]
        });

        let parts = STATUSES.iter().zip(counts.columns()).filter(|(_, count)| *count > 0);
        let parts: Vec<String> = parts.map(|(status, count)| format!("{count} {}", status.as_str())).collect();
        let clean = counts.fail + counts.error + counts.unknown == 0 && self.gaps.is_empty() && !self.hides_failures;
        let (verdict, total) = (if clean { "No failures. " } else { "" }, render::count(results.rows.len(), "result"));
        page.line(format!("{verdict}{total} from {from}: {}", parts.join(", ")).trim_end_matches([':', ' ']));
    }
}
