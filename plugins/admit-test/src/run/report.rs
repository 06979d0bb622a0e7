//! The results of suites, in each output format.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use gatehouse_common::program::{self, Exit};
use gatehouse_common::render::findings::{self, Choice};
use gatehouse_common::render::{self, API_VERSION, Tone, count, paint, safe, safe_lines};
use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, ObjectRef, Origin, Severity, SourceFile};
use serde::Serialize;

use super::case::{Case, Suite};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
}

/// A suite that ran, or could not.
#[derive(Serialize)]
pub struct Ran {
    #[serde(flatten)]
    pub suite: Suite,
    pub untested: Vec<Untested>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A rule that no case makes both pass and fail.
#[derive(Serialize)]
pub struct Untested {
    pub policy: String,
    pub rule: String,
    /// `passes`, `fails` or `matches`.
    pub never: &'static str,
}

#[derive(Default, Serialize)]
struct Summary {
    pass: usize,
    fail: usize,
    warn: usize,
    unknown: usize,
    broken: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    api_version: &'static str,
    kind: &'static str,
    summary: Summary,
    suites: &'a [Ran],
}

impl From<Suite> for Ran {
    fn from(suite: Suite) -> Self {
        Self { suite, untested: Vec::new(), error: None }
    }
}

impl Ran {
    pub fn broken(path: &Path, error: &anyhow::Error) -> Self {
        let error = error.downcast_ref().map_or_else(|| format!("{error:#}"), program::describe);
        Self { error: Some(error), ..Suite { path: path.to_owned(), ..Suite::default() }.into() }
    }

    pub fn exit(&self) -> Exit {
        let case =
            |case: &Case| Exit::of(matches!(case.status, Status::Fail | Status::Error), case.status == Status::Unknown);
        if self.error.is_some() { Exit::Failed } else { self.suite.cases.iter().map(case).collect() }
    }
}

pub fn write(out: &mut impl Write, format: Choice<Format>, suites: &[Ran], fail_only: bool) -> io::Result<()> {
    let document = || Document { api_version: API_VERSION, kind: "TestReport", summary: summary(suites), suites };
    for ran in suites {
        if let Some(error) = &ran.error {
            program::warn(format!("{} could not run: {error}", ran.suite.path.display()));
        }
    }
    match format {
        Choice::Own(Format::Text) => text(out, suites, fail_only),
        Choice::Own(Format::Json) => render::json(out, &document()),
        Choice::Own(Format::Yaml) => render::yaml(out, &document()),
        Choice::Findings(writer) => as_findings(out, suites, writer),
    }
}

fn summary(suites: &[Ran]) -> Summary {
    let mut summary = Summary { broken: suites.iter().filter(|ran| ran.error.is_some()).count(), ..Summary::default() };
    for case in suites.iter().flat_map(|ran| &ran.suite.cases) {
        *match case.status {
            Status::Pass | Status::Skip => &mut summary.pass,
            Status::Fail | Status::Error => &mut summary.fail,
            Status::Warn => &mut summary.warn,
            Status::Unknown => &mut summary.unknown,
        } += 1;
    }
    summary
}

fn title(case: &Case) -> String {
    let rule: Vec<&str> = [case.policy.as_str(), &case.rule].into_iter().filter(|name| !name.is_empty()).collect();
    if case.name.is_empty() { format!("{} on {}", rule.join("/"), case.resource) } else { case.name.clone() }
}

fn text(out: &mut impl Write, suites: &[Ran], fail_only: bool) -> io::Result<()> {
    for Ran { suite, untested, .. } in suites {
        let shown: Vec<&Case> = suite.cases.iter().filter(|case| !fail_only || case.status != Status::Pass).collect();
        if shown.is_empty() {
            continue;
        }
        let path = suite.path.to_string_lossy();
        writeln!(out, "{}", paint(safe(&path), Tone::Bold))?;
        for case in shown {
            let status = paint(format!("{:8}", case.status.as_str()), case.status.into());
            let line = case.line.filter(|_| case.status != Status::Pass).map(|line| format!(" (line {line})"));
            writeln!(out, "  {status} {}{}", safe(&title(case)), line.unwrap_or_default())?;
            for line in safe_lines(&case.message).lines().filter(|_| case.status != Status::Pass) {
                writeln!(out, "           {line}")?;
            }
        }
        for Untested { policy, rule, never } in untested {
            let rule = format!("{policy}/{rule}");
            writeln!(out, "  {} {} never {never}", paint("untested", Tone::Warn), safe(rule.trim_end_matches('/')))?;
        }
    }
    let Summary { pass, fail, warn, unknown, broken } = summary(suites);
    let rest = [(warn, "passed with a warning"), (unknown, "unknown")].into_iter().filter(|(number, _)| *number > 0);
    let mut rest: String = rest.map(|(number, what)| format!(", {number} {what}")).collect();
    if broken > 0 {
        rest += &format!("; {} could not run", count(broken, "suite"));
    }
    writeln!(out, "\n{}: {pass} passed, {fail} failed{rest}.", count(suites.len(), "suite"))
}

fn as_findings(out: &mut impl Write, suites: &[Ran], writer: findings::Writer) -> io::Result<()> {
    let mut all = Vec::new();
    for Ran { suite, error, .. } in suites {
        let path = suite.path.display().to_string();
        let file = Arc::new(SourceFile { name: path.clone(), text: String::new() });
        let finding = |name: String, status, message: &str, line: Option<usize>| Finding {
            status,
            origin: Origin::File { file: file.clone(), line: line.unwrap_or(1), offset: 0 },
            ..Finding::new(&path, Severity::High, ObjectRef { name, ..ObjectRef::default() }, message)
        };
        all.extend(suite.cases.iter().map(|case| finding(title(case), case.status, &case.message, case.line)));
        all.extend(error.iter().map(|error| finding("suite".into(), Status::Error, error, None)));
    }
    writer(out, &findings::Report { tool: "kubectl admit-test run", findings: &all, gaps: &[] })
}
