//! Lists of findings in the formats that CI systems and spreadsheets read. A format is one file and one line below.

pub mod csv;
pub mod junit;
pub mod markdown;
pub mod sarif;

use std::io::{self, Write};

use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, Origin};
use rayon::prelude::*;

pub type Writer = fn(&mut dyn Write, &Report<'_>) -> io::Result<()>;

/// By the name given to `-o`.
pub const FORMATS: [(&str, Writer); 4] =
    [("csv", csv::write), ("junit", junit::write), ("markdown", markdown::write), ("sarif", sarif::write)];

pub fn format(name: &str) -> Option<Writer> {
    FORMATS.iter().find(|(known, _)| *known == name).map(|(_, writer)| *writer)
}

#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The command as typed, such as `kubectl policy-audit scan`.
    pub tool: &'a str,
    /// Passes and skips may be among them: CSV and JUnit list those, and the others only count them.
    pub findings: &'a [Finding],
    /// What could not be seen, so that no format makes a partial view look clean.
    pub gaps: &'a [String],
}

/// A finding, with its file and line if it has one.
struct Located<'a> {
    finding: &'a Finding,
    place: Option<(&'a str, usize)>,
}

impl<'a> Report<'a> {
    fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    /// A field's line costs a reading of its object, so lines are found on all cores, a batch at a time.
    fn located(&self, wanted: fn(&Finding) -> bool) -> impl Iterator<Item = Located<'a>> + use<'a> {
        self.findings.chunks(4096).flat_map(move |batch| {
            batch.par_iter().filter(|finding| wanted(finding)).map(Located::new).collect::<Vec<_>>()
        })
    }

    fn all(&self) -> impl Iterator<Item = Located<'a>> + use<'a> {
        self.located(|_| true)
    }

    fn problems(&self) -> impl Iterator<Item = Located<'a>> + use<'a> {
        self.located(is_problem)
    }
}

impl<'a> Located<'a> {
    fn new(finding: &'a Finding) -> Self {
        let line = gatehouse_manifest::locate(&finding.origin, finding.field.as_deref().unwrap_or_default());
        let file = if let Origin::File { file, .. } = &finding.origin { Some(file.name.as_str()) } else { None };
        Self { finding, place: file.zip(line) }
    }
}

fn is_problem(finding: &Finding) -> bool {
    !matches!(finding.status, Status::Pass | Status::Skip)
}

/// The object, and its context where several were audited.
fn subject(finding: &Finding) -> String {
    let object = finding.object.to_string();
    match (object.trim(), &finding.context) {
        ("", context) => context.as_deref().unwrap_or("cluster").to_owned(),
        (object, Some(context)) => format!("{object} in {context}"),
        (object, None) => object.to_owned(),
    }
}

/// The message, the evidence and the fix, a line each.
fn details(finding: &Finding) -> String {
    let fix = finding.fix.as_ref().map(|fix| format!("Fix: {fix}"));
    let lines: Vec<&str> = [&finding.message].into_iter().chain(&finding.evidence).chain(&fix).map(|s| &**s).collect();
    lines.join("\n")
}
