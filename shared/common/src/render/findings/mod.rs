//! Lists of findings in the formats that CI systems and spreadsheets read. A format is one file and one line below.

pub mod csv;
pub mod junit;
pub mod markdown;
pub mod sarif;

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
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

/// The value of a command's `-o`: one of its own formats, or one of [`FORMATS`].
#[derive(Clone, Copy, Debug)]
pub enum Choice<Own> {
    Own(Own),
    Findings(Writer),
}

impl<Own: ValueEnum + Send + Sync + 'static> Choice<Own> {
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        let own = Own::value_variants().iter().filter_map(Own::to_possible_value);
        let names = PossibleValuesParser::new(own.chain(FORMATS.map(|(name, _)| name.into())));
        names.try_map(|name| match format(&name) {
            Some(writer) => Ok(Self::Findings(writer)),
            None => Own::from_str(&name, false).map(Self::Own),
        })
    }
}

/// Chooses findings before they are built: most of a scan's are passes that nobody lists.
pub type Wanted = fn(Status) -> bool;

pub fn all(_: Status) -> bool {
    true
}

pub fn problems(status: Status) -> bool {
    !matches!(status, Status::Pass | Status::Skip)
}

/// Gives its findings anew each time, so that a format need not hold them all.
pub trait Findings {
    fn chosen(&self, wanted: Wanted) -> Box<dyn Iterator<Item = Finding> + '_>;
}

impl Findings for Vec<Finding> {
    fn chosen(&self, wanted: Wanted) -> Box<dyn Iterator<Item = Finding> + '_> {
        Box::new(self.iter().filter(move |finding| wanted(finding.status)).cloned())
    }
}

#[derive(Clone, Copy)]
pub struct Report<'a> {
    /// The command as typed, such as `kubectl policy-audit scan`.
    pub tool: &'a str,
    /// Passes and skips may be among them: CSV and JUnit list those, and the others only count them.
    pub findings: &'a dyn Findings,
    /// What could not be seen, so that no format makes a partial view look clean.
    pub gaps: &'a [String],
}

/// A finding, with its line if it is in a file.
struct Located {
    finding: Finding,
    line: Option<usize>,
}

impl<'a> Report<'a> {
    /// How many findings have each status.
    fn counts(&self) -> BTreeMap<Status, usize> {
        let mut counts = BTreeMap::new();
        self.findings.chosen(all).for_each(|finding| *counts.entry(finding.status).or_default() += 1);
        counts
    }

    /// A field's line costs a reading of its object, so lines are found on all cores, a batch at a time.
    fn located(&self, wanted: Wanted) -> impl Iterator<Item = Located> + use<'a> {
        let mut findings = self.findings.chosen(wanted);
        let batches = std::iter::from_fn(move || {
            let batch: Vec<Finding> = findings.by_ref().take(4096).collect();
            (!batch.is_empty()).then(|| batch.into_par_iter().map(Located::new).collect::<Vec<_>>())
        });
        batches.flatten()
    }
}

impl Located {
    fn new(finding: Finding) -> Self {
        let line = gatehouse_manifest::locate(&finding.origin, finding.field.as_deref().unwrap_or_default());
        Self { finding, line }
    }

    /// The file and the line.
    fn place(&self) -> Option<(&str, usize)> {
        let Origin::File { file, .. } = &self.finding.origin else { return None };
        Some((&file.name, self.line?))
    }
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
