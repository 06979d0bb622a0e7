//! SARIF 2.1.0, as code scanning reads it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use gatehouse_model::Severity;
use gatehouse_model::finding::Status;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Located, Report, details, problems, subject};

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Value,
    invocations: [Value; 1],
    #[serde(serialize_with = "results")]
    results: &'a Report<'a>,
}

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let mut severities = BTreeMap::new();
    for finding in report.findings.chosen(problems) {
        let highest = severities.entry(finding.id).or_insert(finding.severity);
        *highest = finding.severity.max(*highest);
    }
    let rules: Vec<_> = severities.into_iter().map(|(id, severity)| rule(&id, severity)).collect();
    let gaps: Vec<_> = report.gaps.iter().map(|gap| json!({"level": "warning", "message": message(gap)})).collect();
    let run = Run {
        tool: json!({"driver": {"name": report.tool, "version": env!("CARGO_PKG_VERSION"), "rules": rules}}),
        invocations: [json!({"executionSuccessful": gaps.is_empty(), "toolExecutionNotifications": gaps})],
        results: report,
    };
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    crate::render::json(out, &Log { schema, version: "2.1.0", runs: [run] })
}

fn rule(id: &str, severity: Severity) -> Value {
    // GitHub ranks alerts by this score.
    let score = ["0.0", "2.0", "5.5", "8.0", "9.5"][severity as usize];
    json!({"id": id, "shortDescription": {"text": id}, "properties": {"tags": ["security"], "security-severity": score}})
}

fn results<S: Serializer>(report: &&Report<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(report.located(problems).map(|located| result(&located)))
}

fn result(located: &Located) -> Value {
    let finding = &located.finding;
    let level = match (finding.status, finding.severity) {
        (_, Severity::Info) | (Status::Fail | Status::Warn, Severity::Low) => "note",
        (Status::Fail, Severity::High | Severity::Critical) | (Status::Error, _) => "error",
        _ => "warning",
    };
    let (object, subject) = (&finding.object, subject(finding));
    // GitHub refuses a result with no file, so an object of a live cluster gets a path made of its names.
    let context = finding.context.as_deref().unwrap_or("cluster");
    let names = [context, &object.namespace, &object.kind, &object.name].into_iter().filter(|name| !name.is_empty());
    let (uri, line) = match located.place() {
        Some((file, line)) => (file_uri(file), line),
        None => (names.map(encode).collect::<Vec<_>>().join("/"), 1),
    };
    let mut result = json!({
        "ruleId": finding.id,
        "level": level,
        "message": message(&format!("{subject}: {}", details(finding))),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}},
            "logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}],
        }],
        "properties": {"status": finding.status, "severity": finding.severity},
    });
    if let Some(fingerprint) = &finding.fingerprint {
        result["partialFingerprints"] = json!({"gatehouse/v1": fingerprint});
    }
    result
}

/// In SARIF text, `[a](b)` is a link unless its brackets are escaped.
fn message(text: &str) -> Value {
    if !text.contains("](") {
        return json!({"text": text});
    }
    json!({"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")})
}

/// Relative to the working folder where it can be, since that is how code scanning finds a repository's file.
fn file_uri(file: &str) -> String {
    let path = std::path::Path::new(file);
    let here = path.is_absolute().then(std::env::current_dir).and_then(Result::ok);
    let path = here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    let text = path.to_string_lossy();
    let parts = text.split(std::path::is_separator).filter(|part| !matches!(*part, "" | "."));
    format!("{}{}", if path.is_absolute() { "file:///" } else { "" }, parts.map(encode).collect::<Vec<_>>().join("/"))
}

fn encode(part: &str) -> String {
    form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>().replace('+', "%20")
}
