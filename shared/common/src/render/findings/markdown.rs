//! A table for a pull request or a job summary.

use std::io::{self, Write};

use super::{Report, details, problems, subject};
use crate::render::markdown;
use crate::render::table::{markdown_row, markdown_rule};

const COLUMNS: [&str; 5] = ["Status", "Severity", "Check", "Object", "Message"];

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let counts: Vec<_> = report.counts().iter().map(|(status, n)| format!("{n} {}", status.as_str())).collect();
    let summary = if counts.is_empty() { "No findings".to_owned() } else { counts.join(", ") };
    writeln!(out, "## {}\n\n{summary}.", markdown(report.tool))?;
    if !report.gaps.is_empty() {
        writeln!(out, "\n**The view was partial:**\n")?;
        report.gaps.iter().try_for_each(|gap| writeln!(out, "- {}", markdown(gap)))?;
    }
    for (index, located) in report.located(problems).enumerate() {
        if index == 0 {
            writeln!(out)?;
            markdown_row(out, COLUMNS)?;
            markdown_rule(out, COLUMNS.len())?;
        }
        let (finding, place) = (&located.finding, located.place());
        let object = subject(finding) + &place.map(|(file, line)| format!("\n{file}:{line}")).unwrap_or_default();
        markdown_row(
            out,
            [finding.status.as_str(), finding.severity.as_str(), &finding.id, &object, &details(finding)],
        )?;
    }
    Ok(())
}
