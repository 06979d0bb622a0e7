//! Who may do what in a Kubernetes cluster, why, and who can escalate.

mod account;
mod can_i;
mod chains;
mod diff;
mod identity;
mod judge;
mod load;
mod matrix;
mod query;
mod question;
mod report;
mod rights;
mod scope;
mod whoami;

use clap::{Args, Subcommand};
use gatehouse_common::program::{self, Exit, Output};
use gatehouse_common::state::StateArgs;

/// Who may do what in a Kubernetes cluster, why, and who can escalate
#[derive(clap::Parser)]
#[command(mut_arg("from", |from| from.short('f')), after_help = query::EXAMPLES)]
#[command(override_usage = "kubectl who-can VERB TYPE[/NAME]|URL [OPTIONS]\n       kubectl who-can COMMAND [OPTIONS]")]
#[command(arg_required_else_help = true, subcommand_negates_reqs = true)]
#[command(args_conflicts_with_subcommands = starts_with_a_verb())]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    query: query::Args,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Subcommand)]
enum Command {
    CanI(can_i::Args),
    Whoami(whoami::Args),
    Rights(rights::Args),
    Matrix(matrix::Args),
    Sa(account::Args),
    Become(chains::Args),
    Diff(diff::Args),
}

pub fn main() -> std::process::ExitCode {
    program::main("who-can", run)
}

fn run(cli: Cli, out: &mut Output) -> anyhow::Result<Exit> {
    let Cli { command, query, state } = &cli;
    let Some(command) = command else { return query::run(query, state, out) };
    match command {
        Command::CanI(args) => can_i::run(args, state, out),
        Command::Whoami(args) => whoami::run(args, state, out),
        Command::Rights(args) => rights::run(args, state, out),
        Command::Matrix(args) => matrix::run(args, state, out),
        Command::Sa(args) => account::run(args, state, out),
        Command::Become(args) => chains::run(args, state, out),
        Command::Diff(args) => diff::run(args, state, out),
    }
}

/// Whether the first word is a verb, so that the `sa` of `who-can get sa` is a type and not the command.
fn starts_with_a_verb() -> bool {
    let options = StateArgs::augment_args(query::Args::augment_args(clap::Command::default()));
    let options = options.mut_arg("from", |from| from.short('f')).disable_help_flag(true).ignore_errors(true);
    let matches = options.try_get_matches().ok();
    let first = matches.as_ref().and_then(|matches| matches.get_one::<String>("verb"));
    first.is_some_and(|word| word != "help" && !Command::has_subcommand(word))
}
