//! JUnit XML: a test case a finding. What is unknown is an error, so that a build does not go green on it.

use std::io::{self, Write};

use gatehouse_model::finding::Status;

use super::{Located, Report, all, details, subject};
use crate::render::xml;

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let counts = report.counts();
    let count = |status| counts.get(&status).copied().unwrap_or_default();
    let totals = format!(
        r#"name="{}" tests="{}" failures="{}" errors="{}""#,
        xml(report.tool),
        counts.values().sum::<usize>() + report.gaps.len(),
        count(Status::Fail),
        count(Status::Error) + count(Status::Unknown) + report.gaps.len(),
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {totals}>\n  <testsuite {totals} skipped=\"{}\">", count(Status::Skip))?;
    for located in report.located(all) {
        case(out, &located)?;
    }
    for gap in report.gaps.iter().map(|gap| xml(gap)) {
        writeln!(out, r#"    <testcase classname="gap" name="{gap}">"#)?;
        writeln!(out, "      <error type=\"unknown\" message=\"{gap}\"/>\n    </testcase>")?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

fn case(out: &mut dyn Write, located: &Located) -> io::Result<()> {
    let (finding, place) = (&located.finding, located.place());
    write!(out, r#"    <testcase classname="{}" name="{}""#, xml(&finding.id), xml(&subject(finding)))?;
    let body = || details(finding) + &place.map(|(file, line)| format!("\nAt {file}:{line}")).unwrap_or_default();
    let problem = |tag: &str, kind: &str| {
        format!(r#"<{tag} type="{kind}" message="{}">{}</{tag}>"#, xml(&finding.message), xml(&body()))
    };
    let child = match finding.status {
        Status::Pass => return writeln!(out, "/>"),
        Status::Fail => problem("failure", finding.severity.as_str()),
        Status::Error | Status::Unknown => problem("error", finding.status.as_str()),
        Status::Warn => format!("<system-out>Warning: {}</system-out>", xml(&body())),
        Status::Skip => format!("<skipped>{}</skipped>", xml(&finding.message)),
    };
    writeln!(out, ">\n      {child}\n    </testcase>")
}
