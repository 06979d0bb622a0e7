//! What every plugin's `main` does.

mod completion;
mod errors;
mod exit;
pub(crate) mod interrupt;
mod output;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::parser::ValueSource;

pub use errors::{InputErrors, describe, note, warn};
pub use exit::Exit;
pub use output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Parses the arguments, runs the command and reports its error. `name` is as typed after `kubectl`: `who-can`.
pub fn main<A: clap::Parser>(name: &'static str, run: impl FnOnce(A, &mut Output) -> anyhow::Result<Exit>) -> ExitCode {
    let command = A::command().name(name).bin_name(format!("kubectl {name}")).version(env!("CARGO_PKG_VERSION"));
    let mut command = command.subcommand(completion::command());
    let mut out = Output::default();
    let work = AssertUnwindSafe(|| {
        if let Some(words) = completion::requested() {
            return completion::answer(command, &words, &mut out);
        }
        let matches = command.get_matches_mut();
        if let Some(matches) = matches.subcommand_matches(completion::NAME) {
            return completion::run(command.get_name(), matches, &mut out);
        }
        refuse_stray_flags(&command, &matches)?;
        let args = A::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
        interrupt::watch();
        run(args, &mut out)
    });
    let outcome = catch_unwind(work).unwrap_or_else(|_| Err(anyhow::anyhow!("this is a bug in kubectl {name}")));
    let flushed = out.flush();
    let exit = outcome.and_then(|exit| Ok(flushed.map(|()| exit)?)).unwrap_or_else(|error| {
        errors::report(&error);
        Exit::Failed
    });
    ExitCode::from(exit.code())
}

/// A flag of the main job that comes before a subcommand would be accepted and then ignored.
fn refuse_stray_flags(command: &clap::Command, matches: &clap::ArgMatches) -> anyhow::Result<()> {
    let Some(subcommand) = matches.subcommand_name() else { return Ok(()) };
    let typed = |id: &clap::Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
    let own = command.get_arguments().filter(|arg| !arg.is_global_set() && matches.ids().any(|id| id == arg.get_id()));
    match own.filter(|arg| typed(arg.get_id())).find_map(clap::Arg::get_long) {
        Some(flag) => anyhow::bail!("put --{flag} after `{subcommand}`, if it belongs to that command"),
        None => Ok(()),
    }
}
