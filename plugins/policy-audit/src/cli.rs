//! The command line.

use std::path::PathBuf;

use anyhow::ensure;
use gatehouse_common::state::StateArgs;
use gatehouse_model::Severity;

use crate::output::{Format, OutputArgs};
use crate::results::ViewArgs;
use crate::{doctor, readiness, scan, snapshot};

const EXAMPLES: &str = "\
Examples:
  kubectl policy-audit --group-by namespace                what do the reports say?
  kubectl policy-audit scan --with new-policy.yaml         what would this policy flag today?
  kubectl policy-audit readiness require-labels            can I enforce it, and where?
  kubectl policy-audit readiness --pod-security restricted
  kubectl policy-audit doctor --probe                      is enforcement working?
  kubectl policy-audit scan -o html --output-file audit.html
  kubectl policy-audit scan -f manifests/ --baseline known.json -o sarif

Exit codes: 0 clean, 1 findings, 2 could not run, 3 undecided.";

/// Summarises policy reports, says whether a policy can be enforced, and checks that enforcement works
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, mut_arg("from", |from| from.short('f')))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Audit every context in the kubeconfig; --context may also be repeated
    #[arg(long, global = true, conflicts_with = "contexts", help_heading = "Connection")]
    pub all_contexts: bool,
    /// The least severity that gives exit 1 [default: info; low for doctor and exceptions]
    #[arg(long, global = true, value_name = "SEVERITY", help_heading = "Output")]
    pub fail_on: Option<Severity>,
    /// Fail only on findings that this file does not list
    #[arg(long, global = true, value_name = "FILE", help_heading = "Output")]
    pub baseline: Option<PathBuf>,
    /// Accept today's findings, and list them in this file
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "baseline", help_heading = "Output")]
    pub write_baseline: Option<PathBuf>,
    #[command(flatten)]
    pub state: StateArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub view: ViewArgs,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// What the cluster's policy reports say (the default)
    Summary(ViewArgs),
    /// Evaluate the policies against the objects that exist now
    Scan(scan::Args),
    /// Whether each policy could be enforced in each namespace, with a staged plan
    Readiness(readiness::Args),
    /// Every PolicyException and inline exclude, what it covers, and what is wrong with it
    Exceptions,
    /// Check that enforcement works, and that it cannot lock the cluster out
    Doctor(doctor::Args),
    /// Save what all three plugins need to one file for --from
    Snapshot(snapshot::Args),
}

impl Cli {
    pub fn has_several_contexts(&self) -> bool {
        self.all_contexts || self.state.connection.contexts.len() > 1
    }

    /// Refuses flags that would otherwise be ignored.
    pub fn check(&self) -> anyhow::Result<()> {
        let several = self.has_several_contexts();
        ensure!(!several || self.state.is_live(), "several contexts cannot be combined with --from or --offline");
        if self.output.is(Format::PolicyReport) {
            ensure!(matches!(self.command, Some(Command::Scan(_))), "-o policyreport is for scan");
            ensure!(!several, "-o policyreport is for one context at a time");
        }
        if matches!(&self.command, Some(Command::Readiness(args)) if !args.emit.is_empty()) {
            ensure!(!several, "--emit is for one context at a time");
            ensure!(self.output.is(Format::Table) || self.output.is(Format::Yaml), "--emit prints YAML");
            ensure!(self.baseline.is_none() && self.write_baseline.is_none(), "--emit takes no baseline");
        }
        if matches!(&self.command, Some(Command::Doctor(args)) if args.probe) {
            ensure!(
                self.state.with.is_empty(),
                "--probe tests what is installed, so it cannot be combined with --with"
            );
        }
        if matches!(self.command, Some(Command::Snapshot(_))) {
            ensure!(!several, "a snapshot is of one context");
            ensure!(self.state.narrowed().is_empty(), "a snapshot is of the whole cluster; give -n when you read it");
            let plain = self.output.is(Format::Table) && self.output.output_file.is_none();
            ensure!(plain && self.baseline.is_none() && self.write_baseline.is_none(), "snapshot writes only FILE");
        }
        Ok(())
    }
}
