//! Policy results, from reports or from a scan. A row is a few numbers, so millions fit in memory.

mod filter;
mod groups;
mod pool;
mod view;

use gatehouse_model::finding::Status;
use gatehouse_model::{Action, Finding, ObjectRef, Origin, Severity};
use serde::Serialize;

pub use self::filter::Filter;
pub use self::groups::{By, Counts, Group};
pub use self::pool::{Id, Pool};
pub use self::view::{Listed, ViewArgs};
use crate::answer::Known;
use crate::baseline;

/// The severity of a policy that states none, wherever one is needed.
pub const UNRATED: Severity = Severity::Medium;

/// One rule of one policy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Rule {
    pub policy: String,
    pub rule: String,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
}

impl Rule {
    pub fn rating(&self) -> Severity {
        self.severity.unwrap_or(UNRATED)
    }

    /// `policy/rule`, or the policy alone where it has no rules.
    pub fn id(&self) -> String {
        if self.rule.is_empty() { self.policy.clone() } else { format!("{}/{}", self.policy, self.rule) }
    }
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub id: ObjectRef,
    pub origin: Origin,
    /// The name that its replacement will share, where its own is generated.
    pub lasting_name: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub rule: Id,
    /// A place in [`Results::resources`].
    pub resource: Id,
    pub message: Id,
    /// The field at fault, or empty text.
    pub field: Id,
    pub status: Status,
    pub action: Option<Action>,
    /// The baseline lists it.
    pub known: bool,
}

#[derive(Debug, Default)]
pub struct Results {
    pub rules: Pool<Rule>,
    pub texts: Pool<String>,
    pub resources: Vec<Resource>,
    pub rows: Vec<Row>,
}

impl Results {
    pub fn add_resource(&mut self, resource: Resource) -> Id {
        self.resources.push(resource);
        (self.resources.len() - 1) as Id
    }

    pub fn resource(&self, row: &Row) -> &Resource {
        &self.resources[row.resource as usize]
    }

    pub fn append(&mut self, other: Self) {
        let (rules, texts) = (self.rules.absorb(other.rules), self.texts.absorb(other.texts));
        let first = self.resources.len() as Id;
        self.resources.extend(other.resources);
        self.rows.extend(other.rows.into_iter().map(|row| Row {
            rule: rules[row.rule as usize],
            resource: first + row.resource,
            message: texts[row.message as usize],
            field: texts[row.field as usize],
            ..row
        }));
    }

    /// By resource, so that the order does not depend on where the reports came from.
    pub fn sort(&mut self) {
        let resources = &self.resources;
        self.rows.sort_by_key(|row| {
            let id = &resources[row.resource as usize].id;
            (&id.namespace, &id.name, &id.kind)
        });
    }

    pub fn mark_known(&mut self, known: Known<'_>) {
        for place in 0..self.rows.len() {
            let row = self.rows[place];
            let severity = self.rules[row.rule].rating();
            self.rows[place].known = is_failure(row.status) && known(&self.fingerprint(&row), severity);
        }
    }

    pub fn fingerprint(&self, row: &Row) -> String {
        let Resource { id, lasting_name, .. } = self.resource(row);
        baseline::fingerprint(&[
            &self.rules[row.rule].id(),
            &id.kind,
            &id.namespace,
            lasting_name.as_ref().unwrap_or(&id.name),
        ])
    }

    pub fn finding(&self, row: &Row) -> Finding {
        let (rule, resource) = (&self.rules[row.rule], self.resource(row));
        let severity = rule.rating();
        let finding = Finding {
            status: row.status,
            origin: resource.origin.clone(),
            field: Some(&self.texts[row.field]).filter(|field| !field.is_empty()).cloned(),
            fingerprint: is_failure(row.status).then(|| self.fingerprint(row)),
            ..Finding::new(rule.id(), severity, resource.id.clone(), &self.texts[row.message])
        };
        if row.known { baseline::excused(finding) } else { finding }
    }
}

/// A policy's own error counts too: under `failurePolicy: Fail` it refuses the request.
pub fn is_failure(status: Status) -> bool {
    matches!(status, Status::Fail | Status::Error)
}
