//! Counts of results, by policy, rule, namespace, severity or resource.

use std::cmp::Reverse;

use gatehouse_model::finding::Status;
use serde::Serialize;

use super::{Pool, Results, Row};

/// In the order of the tables' columns.
pub const STATUSES: [Status; 6] =
    [Status::Pass, Status::Fail, Status::Warn, Status::Error, Status::Skip, Status::Unknown];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub pass: usize,
    pub fail: usize,
    pub warn: usize,
    pub error: usize,
    pub skip: usize,
    /// What a scan could not evaluate. Reports have no such result.
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Counts {
    pub fn add(&mut self, status: Status) {
        *match status {
            Status::Pass => &mut self.pass,
            Status::Fail => &mut self.fail,
            Status::Warn => &mut self.warn,
            Status::Error => &mut self.error,
            Status::Skip => &mut self.skip,
            Status::Unknown => &mut self.unknown,
        } += 1;
    }

    /// In the order of [`STATUSES`].
    pub fn columns(&self) -> [usize; 6] {
        [self.pass, self.fail, self.warn, self.error, self.skip, self.unknown]
    }
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut counts = Self::default();
        statuses.into_iter().for_each(|status| counts.add(status));
        counts
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    #[default]
    Policy,
    Rule,
    Namespace,
    Severity,
    Resource,
}

impl By {
    pub fn heading(self) -> &'static str {
        ["POLICY", "RULE", "NAMESPACE", "SEVERITY", "RESOURCE"][self as usize]
    }
}

#[derive(Debug, Serialize)]
pub struct Group {
    /// Empty for the namespace of cluster-scoped resources.
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

impl Results {
    pub fn counts(&self) -> Counts {
        self.rows.iter().map(|row| row.status).collect()
    }

    /// Those with the most failures come first.
    pub fn groups(&self, by: By) -> Vec<Group> {
        let (rules, resources) = (self.rules.iter(), self.resources.iter());
        let labels: Vec<String> = match by {
            By::Policy => rules.map(|rule| rule.policy.clone()).collect(),
            By::Rule => rules.map(|rule| rule.id()).collect(),
            By::Severity => rules.map(|rule| rule.rating().as_str().into()).collect(),
            By::Namespace => resources.map(|resource| resource.id.namespace.clone()).collect(),
            By::Resource => resources.map(|resource| resource.id.to_string()).collect(),
        };
        let labelled = |row: &Row| if matches!(by, By::Namespace | By::Resource) { row.resource } else { row.rule };
        let mut names = Pool::default();
        let group_of: Vec<_> = labels.into_iter().map(|label| names.add(label)).collect();
        let mut groups: Vec<_> =
            names.iter().map(|name| Group { name: name.clone(), counts: Counts::default() }).collect();
        for row in &self.rows {
            groups[group_of[labelled(row) as usize] as usize].counts.add(row.status);
        }
        groups.retain(|group| group.counts != Counts::default());
        let weight = |group: &Group| Reverse(group.counts.fail + group.counts.error);
        groups.sort_by(|a, b| weight(a).cmp(&weight(b)).then_with(|| a.name.cmp(&b.name)));
        groups
    }
}
