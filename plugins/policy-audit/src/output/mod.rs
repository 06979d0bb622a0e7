//! The output formats. Those that only list findings are shared, and each of the rest is one file and one arm below.

mod document;
mod html;
mod page;
mod policy_report;

use std::io::Write;
use std::path::PathBuf;

use gatehouse_common::program::{Exit, note, warn};
use gatehouse_common::render::findings::{Choice, Report};
use gatehouse_common::render::{self, SHARED};
use serde::Serialize;

pub use self::document::Sequence;
pub use self::page::{Page, namespace_cell, resource_cell, some_of};
use crate::answer::Answer;
use crate::fleet::Fleet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Format {
    Table,
    Json,
    Yaml,
    Html,
    PolicyReport,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// The output format; policyreport is for scan
    #[arg(long = "output", short = 'o', global = true, value_parser = Choice::<Format>::parser(), default_value = "table")]
    format: Choice<Format>,
    /// Write to this file, whole or not at all
    #[arg(long, global = true, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// The most rows that a table shows; 0 shows all. Other formats always hold all
    #[arg(long, global = true, value_name = "ROWS", default_value_t = 50)]
    pub limit: usize,
}

impl OutputArgs {
    pub fn is(&self, format: Format) -> bool {
        matches!(self.format, Choice::Own(own) if own == format)
    }
}

pub fn write<A: Answer>(fleet: &Fleet<A>, args: &OutputArgs, stdout: &mut dyn Write) -> anyhow::Result<()> {
    let gaps = fleet.gaps();
    let tool = format!("kubectl policy-audit {}", A::KIND.to_lowercase());
    deliver(args, stdout, |out| match args.format {
        Choice::Findings(write) => write(out, &Report { tool: &tool, findings: fleet, gaps: &gaps }),
        Choice::Own(Format::Table) => page::write(out, fleet, args),
        Choice::Own(Format::Json) => render::json(out, &document::of(fleet)),
        Choice::Own(Format::Yaml) => render::yaml(out, &document::of(fleet)),
        Choice::Own(Format::Html) => html::write(out, fleet),
        Choice::Own(Format::PolicyReport) => {
            stream(out, fleet.answers().filter_map(|(_, it)| it.results()).flat_map(policy_report::of))
        }
    })?;
    gaps.iter().for_each(warn);
    Ok(())
}

/// For `readiness --emit`, which has done its job once it has printed, whatever is still blocked.
pub fn manifests(
    objects: &[serde_json::Value],
    gaps: &[String],
    args: &OutputArgs,
    stdout: &mut dyn Write,
) -> anyhow::Result<Exit> {
    deliver(args, stdout, |out| stream(out, objects.iter()))?;
    if objects.is_empty() {
        note("there is nothing to change; without --emit, readiness says why");
    }
    gaps.iter().for_each(warn);
    Ok(Exit::of(false, !gaps.is_empty()))
}

fn deliver(
    args: &OutputArgs,
    stdout: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    match &args.output_file {
        Some(path) => render::write_file(path, SHARED, |out| Ok(write(out)?)),
        // Flushed so that the warnings come after it on a terminal.
        None => Ok(write(stdout).and_then(|()| stdout.flush())?),
    }
}

/// YAML documents for `kubectl apply`.
fn stream(out: &mut dyn Write, mut objects: impl Iterator<Item: Serialize>) -> std::io::Result<()> {
    objects
        .try_for_each(|object| writeln!(out, "---").and_then(|()| gatehouse_manifest::write_yaml(&mut *out, &object)))
}
