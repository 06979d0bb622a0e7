//! Policy report summaries, Audit-to-Enforce readiness and enforcement checks.

mod answer;
mod baseline;
mod cli;
mod doctor;
mod estate;
mod exceptions;
mod fleet;
mod hidden_data;
mod issues;
mod lasting;
mod observed;
mod output;
mod readiness;
mod results;
mod scan;
mod snapshot;
mod summary;
mod units;

use gatehouse_common::program::{self, Exit, Output};
use gatehouse_common::state::State;

use crate::answer::Answer;
use crate::baseline::Baseline;
use crate::cli::{Cli, Command};
use crate::fleet::Fleet;
use crate::output::Format;

pub fn main() -> std::process::ExitCode {
    program::main("policy-audit", run)
}

fn run(cli: Cli, out: &mut Output) -> anyhow::Result<Exit> {
    cli.check()?;
    let namespace = cli.state.narrowed();
    match &cli.command {
        None => audit(&cli, out, |state| summary::run(state, namespace, &cli.view)),
        Some(Command::Summary(view)) => audit(&cli, out, |state| summary::run(state, namespace, view)),
        Some(Command::Scan(args)) => audit(&cli, out, |state| {
            let mut scan = scan::run(state, namespace, args)?;
            if cli.output.is(Format::Html) {
                scan.readiness = readiness::beside_scan(state, namespace, args)?;
            }
            Ok(scan)
        }),
        Some(Command::Readiness(args)) if !args.emit.is_empty() => {
            let mut state = State::open(&cli.state)?;
            state.check_narrowing(&cli.state)?;
            let readiness = readiness::run(&mut state, namespace, args)?;
            output::manifests(&readiness.manifests, readiness.gaps(), &cli.output, out)
        }
        Some(Command::Readiness(args)) => audit(&cli, out, |state| readiness::run(state, namespace, args)),
        Some(Command::Exceptions) => audit(&cli, out, |state| exceptions::run(state, namespace)),
        Some(Command::Doctor(args)) if args.list => {
            output::write(&Fleet::of(None, doctor::Catalogue), &cli.output, out).map(|()| Exit::Yes)
        }
        Some(Command::Doctor(args)) => audit(&cli, out, |state| doctor::run(state, namespace, args)),
        Some(Command::Snapshot(args)) => snapshot::run(&mut State::open(&cli.state)?, args),
    }
}

/// Runs a command on each cluster, and does all that the commands share.
fn audit<A: Answer>(
    cli: &Cli,
    out: &mut Output,
    command: impl Fn(&mut State) -> anyhow::Result<A> + Sync,
) -> anyhow::Result<Exit> {
    let baseline = cli.baseline.as_deref().map(|path| Baseline::read(path, A::KIND)).transpose()?;
    // Files of reports need not mention a namespace that has none, and the summary has its own answer for that.
    let is_summary = matches!(cli.command, None | Some(Command::Summary(_)));
    let check = if is_summary { State::check_namespace } else { State::check_narrowing };
    let mut fleet = Fleet::run(cli, |state| check(state, &cli.state).and_then(|()| command(state)))?;
    let written = cli.write_baseline.as_deref().map(|path| Baseline::write(path, &fleet)).transpose()?;
    if let Some(baseline) = written.or(baseline) {
        baseline.apply(&mut fleet);
    }
    output::write(&fleet, &cli.output, out)?;
    let exit = fleet.exit(cli.fail_on.unwrap_or(A::FAIL_ON));
    // The process ends here, and freeing a large cluster's results one by one would only delay it.
    std::mem::forget(fleet);
    Ok(exit)
}
