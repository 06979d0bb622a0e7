//! Tab completion, through kubectl and for the binaries themselves.

mod candidates;
mod install;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, ValueEnum, value_parser};
use clap_complete::Shell;

use super::{Exit, Output};
pub use candidates::answer;

pub const NAME: &str = "completion";

/// The hidden first argument with which a `kubectl_complete-*` script asks for candidates.
const ASK: &str = "__complete";

/// Each plugin as it is typed, and its binary.
const PLUGINS: [(&str, &str); 3] =
    [("who-can", "kubectl-whocan"), ("admit-test", "kubectl-admit-test"), ("policy-audit", "kubectl-policy-audit")];

pub fn command() -> Command {
    let shells = Shell::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    let what = Arg::new("what")
        .value_name("WHAT")
        .required(true)
        .value_parser([clap::builder::PossibleValue::new("install")].into_iter().chain(shells).collect::<Vec<_>>())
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

pub fn run(mut plugin: Command, matches: &ArgMatches, out: &mut Output) -> Result<Exit> {
    let name = plugin.get_name().to_owned();
    let binary = PLUGINS.iter().find(|(typed, _)| *typed == name).map_or(name.as_str(), |(_, binary)| binary);
    match matches.get_one::<String>("what").and_then(|what| what.parse::<Shell>().ok()) {
        // clap_complete's bash generator panics on a name with a hyphen.
        Some(Shell::Bash) => out.write_all(include_str!("script.bash").replace("BINARY", binary).as_bytes())?,
        Some(shell) => {
            // The generator panics when a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut plugin, binary, &mut script);
            out.write_all(&script)?;
        }
        None => install::run(&name, binary, matches.get_one::<PathBuf>("dir").cloned(), out)?,
    }
    Ok(Exit::Yes)
}
