use std::process::Command;

use gatehouse_testkit::{plugin, project_root, run};
use serde_json::{Value, json};

use crate::kit::{audit, example, report, yaml};

const COMMANDS: [&str; 5] = ["summary", "scan", "readiness", "exceptions", "doctor"];

#[test]
fn every_command_writes_every_format() {
    for command in COMMANDS {
        let output = |format: &str| example(&format!("{command} -o {format}")).exits(1);
        let document = output("json").json();
        assert_eq!(document["apiVersion"], "gatehouse/v1");
        assert_eq!(yaml(&output("yaml").stdout), document);
        // Each format lists the same problems.
        let problems = output("sarif").json()["runs"][0]["results"].as_array().unwrap().len();
        assert!(problems > 0);
        assert_eq!(
            output("csv").stdout.lines().filter(|line| line.starts_with("fail,")).count(),
            problems,
            "{command}"
        );
        assert_eq!(output("markdown").stdout.matches("\n| fail |").count(), problems, "{command}");
        assert_eq!(output("junit").stdout.matches("<failure ").count(), problems, "{command}");
        let page = data(&output("html").stdout);
        let fails = |row: &&Value| page["texts"][row[0].as_u64().unwrap() as usize] == "fail";
        assert_eq!(page["rows"].as_array().unwrap().iter().filter(fails).count(), problems, "{command}");
    }
}

#[test]
fn version_one_baselines_keep_their_fingerprints() {
    let folder = project_root().join("tests/policy-audit/v1");
    for command in COMMANDS {
        let baseline = folder.join(format!("{command}.json"));
        let audit = |flags: &[&str]| {
            let checks = ["--check", "rbac-*"].into_iter().filter(|_| command == "doctor");
            run(plugin("policy-audit").arg(command).args(checks).arg("-f").arg(folder.join("cluster.yaml")).args(flags))
        };
        audit(&[]).exits(1);
        audit(&["--baseline", baseline.to_str().unwrap()]).exits(0);
    }
}

fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

const MARKUP: &str = "</script><img src=x onerror=document.title='changed'>/*SCRIPT*/\u{1b}[31m";

fn marked_up() -> Value {
    let mut report = report("shop", "web", "fail");
    report["results"][0]["message"] = MARKUP.into();
    report
}

#[test]
fn messages_stay_text() {
    let page = audit(&[marked_up()], "-o html").stdout;
    assert!(data(&page)["texts"].as_array().unwrap().contains(&json!(MARKUP)));
    assert!(!page.contains("<img") && !page.contains("http://") && !page.contains("https://"));
    assert!(!audit(&[marked_up()], "").stdout.contains('\u{1b}'));
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_draws_one_page_of_fifty_thousand_results() {
    if Command::new("chromium").arg("--version").output().is_err() {
        return eprintln!("left out: chromium is not installed");
    }
    let results: Vec<Value> = (0..500)
        .map(|n| json!({"policy": format!("policy-{}", n % 25), "rule": n.to_string(), "result": "pass"}))
        .collect();
    let many = (0..100).map(|n| {
        let mut report = report(&format!("team-{n}"), "web", "pass");
        report["results"] = json!(results);
        report
    });
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    audit(&many.chain([marked_up()]).collect::<Vec<_>>(), &format!("-o html --output-file {}", page.display()))
        .exits(1);

    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom";
    let is_root = run(Command::new("id").arg("-u")).stdout.trim() == "0";
    let mut browser = Command::new("chromium");
    browser
        .args(flags.split(' '))
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let drawn = run(browser.arg(&page)).exits(0).stdout;
    assert!(drawn.contains("50,001 of 50,001") && drawn.contains("1 / 501"));
    assert!(drawn.contains("&lt;img src=x") && drawn.contains("<title>Gatehouse policy audit"));
}

#[test]
fn an_output_file_is_written_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("audit.json");
    assert_eq!(example(&format!("scan -o json --output-file {}", file.display())).exits(1).stdout, "");
    let written = std::fs::read_to_string(&file).unwrap();
    assert_eq!(written, example("scan -o json").stdout);
    example(&format!("readiness no-such-policy -o json --output-file {}", file.display())).exits(2);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), written);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for words in [
        "doctor -o policyreport",
        "--policy a doctor",
        "scan --all-contexts",
        "doctor --probe",
        "doctor --check nothing",
        "snapshot out.json",
    ] {
        assert!(!example(words).exits(2).stderr.is_empty(), "{words}");
    }
}

#[test]
fn the_doctor_lists_its_checks() {
    let checks = example("doctor --list -o json").exits(0).json()["checks"].as_array().unwrap().len();
    assert_eq!(example("doctor --list").exits(0).stdout.lines().count(), checks + 1);
}
