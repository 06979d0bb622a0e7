//! A table for a pull request or a job summary.

use std::io::{self, Write};

use gatehouse_model::finding::Status;

use super::{Located, Report, details, subject};
use crate::render::{Table, markdown};

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let statuses = [Status::Fail, Status::Error, Status::Unknown, Status::Warn, Status::Skip, Status::Pass];
    let counts = statuses.map(|status| (report.count(status), status.as_str()));
    let counts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, status)| format!("{n} {status}")).collect();
    let summary = if counts.is_empty() { "No findings".to_owned() } else { counts.join(", ") };
    writeln!(out, "## {}\n\n{summary}.", markdown(report.tool))?;
    if !report.gaps.is_empty() {
        writeln!(out, "\n**The view was partial:**\n")?;
        report.gaps.iter().try_for_each(|gap| writeln!(out, "- {}", markdown(gap)))?;
    }
    let mut table = Table::new(["Status", "Severity", "Check", "Object", "Message"]);
    for Located { finding, place } in report.problems() {
        let object = subject(finding) + &place.map(|(file, line)| format!("\n{file}:{line}")).unwrap_or_default();
        table.row([finding.status.as_str(), finding.severity.as_str(), &finding.id, &object, &details(finding)]);
    }
    if table.is_empty() { Ok(()) } else { writeln!(out).and_then(|()| table.write_markdown(out)) }
}
