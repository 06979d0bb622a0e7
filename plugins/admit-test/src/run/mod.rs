//! `admit-test run`: finds suites and runs them side by side.

mod case;
mod find;
mod gator;
mod kyverno;
mod native;
mod report;

use std::path::PathBuf;

use anyhow::bail;
use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::Progress;
use gatehouse_common::render::findings::Choice;
use gatehouse_common::state::StateArgs;
use rayon::prelude::*;

use case::{Options, Selector};
use find::Dialect;
use report::{Format, Ran};

const EXAMPLES: &str = "\
Examples:
  # Every suite under a folder, with no cluster
  kubectl admit-test run policies/ -o junit

  # Does the installed policy really block?
  kubectl admit-test run admit-test.yaml --live

Exit codes: 0 all passed, 1 a case failed, 2 no suite or a broken one, 3 a case could not be evaluated.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// Suite files, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Run admit-test.yaml suites against the cluster, in place of their own state
    #[arg(long, conflicts_with_all = ["from", "offline"])]
    live: bool,
    /// Run only these cases, as in policy=require-*,rule=check-team,resource=web
    #[arg(long, short = 't', value_name = "SELECTOR")]
    test_case_selector: Option<Selector>,
    /// List only the cases that did not pass
    #[arg(long)]
    fail_only: bool,
    /// Let a case pass on a rule that never matched, as the Kyverno CLI does
    #[arg(long)]
    allow_unmatched: bool,
    /// The output format
    #[arg(long, short = 'o', value_name = "FORMAT", value_parser = Choice::<Format>::parser(), default_value = "text")]
    output: Choice<Format>,
}

pub fn run(args: &Args, source: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let found = find::suites(&args.paths)?;
    if args.live
        && let Some((path, _)) = found.iter().find(|(_, dialect)| *dialect != Dialect::Native)
    {
        bail!("{}: only admit-test.yaml suites can run with --live", path.display());
    }
    let selector = args.test_case_selector.clone().unwrap_or_default();
    let options = Options { allow_unmatched: args.allow_unmatched, selector };
    let progress = Progress::new("suites", found.len());
    let run_one = |(path, dialect): &(PathBuf, Dialect)| {
        let ran = match dialect {
            Dialect::Native => native::run(path, &options, source, args.live),
            Dialect::Kyverno => kyverno::run(path, &options).map(Ran::from),
            Dialect::Gator => gator::run(path, &options).map(Ran::from),
        };
        progress.advance(1);
        ran.unwrap_or_else(|error| Ran::broken(path, &error))
    };
    let suites: Vec<Ran> = found.par_iter().map(run_one).collect();
    drop(progress);
    if suites.iter().all(|ran| ran.suite.cases.is_empty() && ran.error.is_none()) {
        bail!(
            "no case ran: {}",
            if args.test_case_selector.is_some() { "none is selected" } else { "the suites hold none" }
        );
    }
    report::write(out, args.output, &suites, args.fail_only)?;
    Ok(suites.iter().map(Ran::exit).collect())
}
