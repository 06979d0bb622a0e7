//! Tab completion, through kubectl and for the binaries themselves.

mod candidates;
mod install;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command, value_parser};

use super::{Exit, Output};
pub use candidates::answer;

pub const NAME: &str = "completion";

/// The hidden first argument with which a `kubectl_complete-*` script asks for candidates.
const ASK: &str = "__complete";

/// Each plugin as it is typed, and its binary.
const PLUGINS: [(&str, &str); 3] =
    [("who-can", "kubectl-whocan"), ("admit-test", "kubectl-admit-test"), ("policy-audit", "kubectl-policy-audit")];

/// Each shell's script asks `BINARY` for candidates, as kubectl's hooks do.
const SCRIPTS: [(&str, &str); 4] = [
    ("bash", include_str!("script.bash")),
    ("zsh", include_str!("script.zsh")),
    ("fish", include_str!("script.fish")),
    ("powershell", include_str!("script.ps1")),
];

pub fn command() -> Command {
    let what = Arg::new("what")
        .value_name("WHAT")
        .required(true)
        .value_parser(PossibleValuesParser::new(["install"].into_iter().chain(SCRIPTS.map(|(shell, _)| shell))))
        .help("Install completion for all three plugins, or print a shell's script for this binary");
    let dir = Arg::new("dir")
        .long("dir")
        .value_name("DIR")
        .value_parser(value_parser!(PathBuf))
        .help("A folder on PATH for kubectl's completion hooks [default: the one that holds the plugin]");
    Command::new(NAME).about("Set up tab completion").args([what, dir])
}

/// The words typed so far, if this run is a request for candidates.
pub fn requested() -> Option<Vec<String>> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    (words.next()? == ASK).then(|| words.collect())
}

pub fn run(name: &str, matches: &ArgMatches, out: &mut Output) -> Result<Exit> {
    let binary = PLUGINS.iter().find(|(typed, _)| *typed == name).map_or(name, |(_, binary)| binary);
    let what = matches.get_one::<String>("what");
    match SCRIPTS.iter().find(|(shell, _)| what.is_some_and(|what| what == shell)) {
        Some((_, script)) => out.write_all(script.replace("BINARY", binary).as_bytes())?,
        None => install::run(name, binary, matches.get_one::<PathBuf>("dir").cloned(), out)?,
    }
    Ok(Exit::Yes)
}
