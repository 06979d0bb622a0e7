//! The manual shows what the plugins print.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gatehouse_testkit::{plugin, project_root, run};

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(project_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([project_root().join("README.md")])
        .collect()
}

/// Runs a command as typed, with `kubectl NAME` standing for the built plugin.
fn output_of(typed: &str) -> String {
    let built = PathBuf::from(plugin("whocan").get_program());
    let kubectl = r#"kubectl() { local name=${1/who-can/whocan}; shift; "$BUILT/kubectl-$name" "$@"; }"#;
    let mut shell = Command::new("bash");
    shell.arg("-c").arg(format!("{kubectl}\n{typed}")).current_dir(project_root());
    run(shell.env("BUILT", built.parent().unwrap()).env("KUBECONFIG", "/dev/null")).stdout
}

/// A line of `...` stands for any lines.
fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((line, rest)) if line.trim() == "..." => (0..=printed.len()).any(|skip| fits(rest, &printed[skip..])),
        Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.trim_end().lines().map(str::trim_end).collect()
}

#[test]
fn every_console_block_is_real_output() {
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", "");
        let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("\n```\n").unwrap().0);
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (typed, shown) = example.split_once('\n').unwrap_or((example, ""));
            let printed = output_of(typed);
            checked += 1;
            if !fits(&lines(shown), &lines(&printed)) {
                wrong.push(format!("{}\n$ {typed}\n{printed}", page.display()));
            }
        }
    }
    assert!(checked > 0 && wrong.is_empty(), "these print something else now:\n\n{}", wrong.join("\n"));
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.parent().unwrap().join(target).exists(), "{}: {target}", page.display());
        }
    }
}
