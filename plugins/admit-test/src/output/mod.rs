//! The output formats of `admit-test -f`. A format of its own is one file and one arm in [`write`].

mod argocd;
mod data;
mod findings;
mod text;

use std::io::{self, Write};

use gatehouse_common::program::{self, Exit};
use gatehouse_common::render::{self, findings::Choice};
use gatehouse_model::{Step, Verdict};

use crate::judge::Answer;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Argocd,
}

pub struct Report<'a> {
    pub answers: &'a [Answer],
    pub verbose: bool,
    pub show_defaults: bool,
}

pub fn write(out: &mut impl Write, format: Choice<Format>, report: &Report<'_>) -> io::Result<()> {
    match format {
        Choice::Findings(writer) => findings::write(out, report, writer),
        Choice::Own(Format::Text) => text::write(out, report),
        Choice::Own(Format::Json) => render::json(out, &data::document(report)),
        Choice::Own(Format::Yaml) => render::yaml(out, &data::document(report)),
        Choice::Own(Format::Argocd) => {
            warn_of_obstacles(report);
            argocd::write(out, report)
        }
    }
}

/// `--print`: the objects that would be stored.
pub fn print_objects(out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
    warn_of_obstacles(report);
    let stored = report.answers.iter().map(|answer| &answer.own);
    for judgement in stored.filter(|own| own.verdict() != Verdict::Denied && !own.result.is_null()) {
        writeln!(out, "---")?;
        render::yaml(out, &judgement.result)?;
    }
    Ok(())
}

/// For formats that have no place for a verdict.
fn warn_of_obstacles(report: &Report<'_>) {
    for answer in report.answers.iter().filter(|answer| answer.exit() != Exit::Yes) {
        let steps = answer.judgements().flat_map(|judgement| &judgement.steps);
        let worst = steps.min_by_key(|step| std::cmp::Reverse(step.verdict()));
        let cause = worst.map(|step| format!(": {}: {}", gate(step), step.message)).unwrap_or_default();
        program::warn(format!("{}: {}{cause}", answer.id, text::outcome(answer)));
    }
}

/// `Kyverno require-labels/check-team`.
pub fn gate(step: &Step) -> String {
    let names: Vec<&str> = step.policy.iter().chain(&step.rule).map(String::as_str).collect();
    format!("{} {}", step.source, names.join("/")).trim_end().to_owned()
}
