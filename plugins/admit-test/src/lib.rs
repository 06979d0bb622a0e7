//! Dry-runs Kubernetes objects through authentication, authorization and admission.

mod changes;
mod check;
mod explain;
mod judge;
mod output;
mod run;
mod secrets;

use std::process::ExitCode;

use gatehouse_common::program;
use gatehouse_common::state::StateArgs;

const EXAMPLES: &str = "\
Examples:
  # Would these objects get in, and would their Pods?
  kubectl admit-test -f app.yaml

  # Would they for another user, if this policy were installed?
  kubectl admit-test -f app.yaml --as alice --with policy.yaml

  # The same question of a chart, with no cluster
  helm template web ./chart | kubectl admit-test -f - --from cluster/

  # Run policy tests
  kubectl admit-test run policies/

  # What does this error mean?
  kubectl apply -f app.yaml 2>&1 | kubectl admit-test explain

Exit codes: 0 admitted, 1 denied, 2 could not run, 3 undecided.";

/// Say whether objects would get through authentication, authorization and admission, and why not. Nothing is stored.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, subcommand_negates_reqs = true, arg_required_else_help = true)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    check: check::Args,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run policy tests: admit-test.yaml, kyverno-test.yaml and gator's suite.yaml
    Run(run::Args),
    Explain(explain::Args),
}

pub fn main() -> ExitCode {
    program::main("admit-test", |args: Args, out| match args.command {
        None => check::run(&args.check, &args.state, out),
        Some(Command::Run(run)) => run::run(&run, &args.state, out),
        Some(Command::Explain(explain)) => explain::run(explain, out),
    })
}
