use std::io::Write;

use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, Severity};
use serde_json::{Value, json};

use super::findings::{FORMATS, Report, format};
use super::*;

const HOSTILE: &str = "=cmd|<b>\x1b[2J\u{9b}\u{202e}[a](b) @all\n\"&'";

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// A finding of each status. The first is in a file, and the last has hostile text.
fn report_as(name: &str) -> String {
    let text = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  hostPID: true\n";
    let pod = gatehouse_manifest::parse("./my app/pod.yaml", text).unwrap().remove(0);
    let statuses = [Status::Fail, Status::Pass, Status::Skip, Status::Warn, Status::Error, Status::Unknown];
    let finding = |status| Finding { status, ..Finding::new("p/r", Severity::High, pod.id().clone(), "no") };
    let mut findings = Vec::from(statuses.map(finding));
    (findings[0].origin, findings[0].field) = (pod.origin().clone(), Some("spec.hostPID".into()));
    (findings[0].fix, findings[0].fingerprint) = (Some("drop it".into()), Some("abc".into()));
    (findings[5].message, findings[5].object.name) = (HOSTILE.into(), HOSTILE.into());
    let report = Report { tool: "kubectl test", findings: &findings, gaps: &["cannot list pods".into()] };
    written(|out| format(name).unwrap()(out, &report))
}

#[test]
fn tables_line_up_by_display_width_with_no_trailing_space() {
    let mut table = Table::new(["NAME", "N", "NOTE"]);
    table.row(["日本語", "1", ""]).row([Cell::from("a\nb\x1b"), 20.into(), ("x", Tone::Plain).into()]);
    assert_eq!(written(|out| table.write(out)), "NAME        N    NOTE\n日本語      1\na b\\u{1b}   20   x\n");
}

#[test]
fn one_huge_cell_does_not_widen_every_row() {
    let mut table = Table::new(["A", "B"]);
    table.row([&"x".repeat(10_000), "1"]).row(["y", "2"]);
    assert!(written(|out| table.write(out)).ends_with("x   1\ny   2\n"));
}

#[test]
fn no_format_lets_a_control_character_through_or_hides_a_gap() {
    let data = [written(|out| json(out, HOSTILE)), written(|out| yaml(out, HOSTILE))];
    for text in &data {
        assert_eq!(gatehouse_manifest::documents("", text).unwrap()[0].value, HOSTILE);
    }
    let reports = FORMATS.map(|(name, _)| report_as(name));
    assert!(reports.iter().all(|report| report.contains("cannot list pods")));
    for text in reports.iter().chain(&data) {
        assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}

#[test]
fn csv_has_a_row_a_finding_and_no_formula() {
    let text = report_as("csv");
    let rows: Vec<_> = ::csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][12], &rows[0][13]), (7, "./my app/pod.yaml", "5"));
    assert!(rows[5][8].starts_with("'=cmd"));
    assert_eq!(["-1", "-1+1", " @x", "a-b"].map(csv_cell), ["-1", "'-1+1", "' @x", "a-b"]);
}

#[test]
fn markdown_lists_problems_and_makes_no_markup_of_them() {
    let text = report_as("markdown");
    assert!(text.contains("| fail | high | p/r | Pod web<br>./my app/pod.yaml:5 | no<br>Fix: drop it |"), "{text}");
    assert_eq!(text.lines().filter(|line| line.contains("| p/r |")).count(), 4);
    assert!(["<b>", "[a](", "@all", "cmd|"].iter().all(|markup| !text.contains(markup)), "{text}");
}

#[test]
fn sarif_has_a_rule_a_level_and_a_location_for_each_problem() {
    let run = serde_json::from_str::<Value>(&report_as("sarif")).unwrap()["runs"][0].take();
    let levels: Vec<_> = run["results"].as_array().unwrap().iter().map(|result| &result["level"]).collect();
    assert_eq!(levels, ["error", "warning", "error", "warning"]);
    assert_eq!(run["tool"]["driver"]["rules"][0]["id"], run["results"][0]["ruleId"]);
    let place = |index: usize| &run["results"][index]["locations"][0]["physicalLocation"];
    assert_eq!(*place(0), json!({"artifactLocation": {"uri": "my%20app/pod.yaml"}, "region": {"startLine": 5}}));
    assert_eq!(place(1)["artifactLocation"]["uri"], "cluster/Pod/web");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn junit_totals_match_its_cases() {
    let text = report_as("junit");
    assert!(text.contains(r#"tests="7" failures="1" errors="3" skipped="1""#), "{text}");
    assert_eq!(
        ["<testcase ", "<failure ", "<error ", "<skipped", "<b>"].map(|tag| text.matches(tag).count()),
        [7, 1, 3, 1, 0]
    );
}

#[cfg(unix)]
#[test]
fn a_shell_reads_quoted_words_back_unchanged() {
    let words = ["plain/x", "", "a b", "it's", "$(x)`y`;|&*~#!", "\\\""];
    let script = format!("printf '%s\\n' {}", command(words));
    let printed = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap().lines().collect::<Vec<_>>(), words);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report");
    write_file(&path, PRIVATE, |out| Ok(out.write_all(b"old")?)).unwrap();
    let failing = |out: &mut dyn Write| -> anyhow::Result<()> {
        out.write_all(&[0; 100_000])?;
        anyhow::bail!("halfway")
    };
    assert!(write_file(&path, SHARED, failing).is_err());
    assert_eq!((std::fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 1));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, PRIVATE);
}
