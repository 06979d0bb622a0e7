//! What every plugin's `main` does.

mod errors;
mod exit;
pub(crate) mod interrupt;
mod output;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::Context;

pub use errors::{InputErrors, describe, note, warn};
pub use exit::Exit;
pub use output::Output;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Parses the arguments, runs the command and reports its error. `name` is as typed after `kubectl`: `who-can`.
pub fn main<A: clap::Parser>(name: &'static str, run: impl FnOnce(A, &mut Output) -> anyhow::Result<Exit>) -> ExitCode {
    let mut command = A::command().name(name).bin_name(format!("kubectl {name}")).version(env!("CARGO_PKG_VERSION"));
    let mut out = Output::default();
    let work = AssertUnwindSafe(|| {
        let matches = command.get_matches_mut();
        let args = A::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
        interrupt::watch();
        run(args, &mut out)
    });
    let outcome = catch_unwind(work).unwrap_or_else(|_| Err(anyhow::anyhow!("this is a bug in kubectl {name}")));
    let flushed = out.flush().context("cannot write the output");
    let exit = outcome.and_then(|exit| flushed.map(|()| exit)).unwrap_or_else(|error| {
        errors::report(&error);
        Exit::Failed
    });
    ExitCode::from(exit.code())
}
