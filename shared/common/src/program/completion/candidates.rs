//! kubectl's completion protocol: given the words typed, one candidate a line, then a directive.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, Args, Command, FromArgMatches};
use gatehouse_model::{ApiResource, Need, kinds};

use crate::program::{Exit, Output};
use crate::render::safe;
use crate::state::{State, StateArgs, default_cluster};

const OFFER_FILES: &str = ":0";
const NO_FILES: &str = ":4";

/// A slow cluster must not hang the prompt.
const PATIENCE: Duration = Duration::from_secs(2);

const VERBS: [&str; 16] = [
    "approve",
    "attest",
    "bind",
    "create",
    "delete",
    "deletecollection",
    "escalate",
    "get",
    "impersonate",
    "list",
    "patch",
    "proxy",
    "sign",
    "update",
    "use",
    "watch",
];

/// Where the finished words have led.
struct Line<'a> {
    command: &'a Command,
    positionals: Vec<&'a str>,
    /// Each flag with its value, as `--long=value`.
    flags: Vec<String>,
    /// The flag whose value is being typed.
    open: Option<&'a Arg>,
}

pub fn answer(mut plugin: Command, words: &[String], out: &mut Output) -> Result<Exit> {
    plugin.build();
    let (typing, finished) = words.split_last().map_or(("", words), |(last, finished)| (last, finished));
    let mut line = Line { command: &plugin, positionals: Vec::new(), flags: Vec::new(), open: None };
    finished.iter().for_each(|word| line.advance(word));
    // The shell's script puts `--flag=` back before each candidate.
    let attached = typing.split_once('=').and_then(|(flag, value)| Some((line.flag(flag)?, value)));
    let (arg, typing) = attached.map_or((line.open, typing), |(flag, value)| (Some(flag), value));
    let mut candidates = BTreeSet::new();
    let arg = match arg {
        None if typing.starts_with('-') => {
            let flags = line.command.get_arguments().filter(|flag| !flag.is_hide_set());
            candidates
                .extend(flags.filter_map(|flag| Some(described(format!("--{}", flag.get_long()?), flag.get_help()))));
            None
        }
        None => {
            let commands = line.command.get_subcommands().filter(|c| line.positionals.is_empty() && !c.is_hide_set());
            candidates.extend(commands.map(|command| described(command.get_name().to_owned(), command.get_about())));
            line.command.get_positionals().nth(line.positionals.len()).or_else(|| line.repeating_positional())
        }
        flag => flag,
    };
    candidates.extend(arg.into_iter().flat_map(|arg| line.values(arg)).map(|value| safe(&value).into_owned()));
    for candidate in candidates.iter().filter(|candidate| candidate.starts_with(typing)) {
        writeln!(out, "{candidate}")?;
    }
    let takes_a_path = arg.is_some_and(|arg| ["PATH", "FILE", "DIR"].iter().any(|name| value_name(arg).contains(name)));
    writeln!(out, "{}", if takes_a_path { OFFER_FILES } else { NO_FILES })?;
    Ok(Exit::Yes)
}

impl<'a> Line<'a> {
    fn advance(&mut self, word: &'a str) {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if let Some(flag) = self.open.take() {
            self.record(flag, Some(word));
        } else if let Some(flag) = self.flag(name) {
            if attached.is_none() && flag.get_action().takes_values() && !flag.is_require_equals_set() {
                self.open = Some(flag);
            } else {
                self.record(flag, attached);
            }
        } else if let Some(command) = self.command.find_subcommand(word).filter(|_| self.positionals.is_empty()) {
            self.command = command;
        } else if !word.starts_with('-') {
            self.positionals.push(word);
        }
    }

    fn flag(&self, word: &str) -> Option<&'a Arg> {
        self.command.get_arguments().find(|flag| match word.strip_prefix("--") {
            Some(long) => flag.get_long() == Some(long),
            None => flag.get_short().is_some_and(|short| word == format!("-{short}")),
        })
    }

    fn record(&mut self, flag: &Arg, value: Option<&str>) {
        // Reading stdin would wait on the terminal.
        if let Some(long) = flag.get_long().filter(|_| value != Some("-")) {
            self.flags.push(format!("--{long}{}", value.map(|value| format!("={value}")).unwrap_or_default()));
        }
    }

    fn repeating_positional(&self) -> Option<&'a Arg> {
        self.command.get_positionals().find(|arg| matches!(arg.get_action(), clap::ArgAction::Append))
    }

    fn values(&self, arg: &Arg) -> Vec<String> {
        let name = value_name(arg);
        match arg.get_long() {
            Some("context") => self.state_args().connection.all_contexts().unwrap_or_default(),
            Some("namespace") => self.namespaces().unwrap_or_default(),
            Some("subresource") => self.resources(|resource| {
                let typed = self.positionals.last().and_then(|word| word.split(['/', '.']).next()).unwrap_or_default();
                let is_typed = resource.plural == typed
                    || resource.singular == typed
                    || resource.short_names.iter().any(|short| short == typed);
                resource.subresources.iter().filter(|_| is_typed).map(|subresource| subresource.name.clone()).collect()
            }),
            _ if name == "VERB" => VERBS.map(str::to_owned).to_vec(),
            _ if name.starts_with("TYPE") => self.resources(|resource| vec![resource.qualified()]),
            _ => {
                let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
                values.map(|value| value.get_name().to_owned()).collect()
            }
        }
    }

    /// The cluster that the flags typed so far choose.
    fn state_args(&self) -> StateArgs {
        let command = StateArgs::augment_args(Command::new("")).no_binary_name(true).args_override_self(true);
        let is_known =
            |flag: &&String| command.get_arguments().any(|arg| arg.get_long() == flag[2..].split('=').next());
        let matches = command.clone().try_get_matches_from(self.flags.iter().filter(is_known));
        let mut args = matches.and_then(|matches| StateArgs::from_arg_matches(&matches)).unwrap_or_default().as_self();
        args.connection.request_timeout = Some(PATIENCE);
        args
    }

    fn namespaces(&self) -> Result<Vec<String>> {
        let state = State::open_loading(&self.state_args(), &[Need::all(kinds::NAMESPACE)])?;
        Ok(state.snapshot().seen(&kinds::NAMESPACE, "").map(|namespace| namespace.name().to_owned()).collect())
    }

    /// With no cluster at hand, the built-in resources are still worth offering.
    fn resources(&self, names: impl Fn(&ApiResource) -> Vec<String>) -> Vec<String> {
        let snapshot =
            State::open(&self.state_args()).map_or_else(|_| default_cluster(), |state| state.snapshot().clone());
        snapshot.discovery().resources().iter().flat_map(|resource| names(resource)).collect()
    }
}

fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

fn described(word: String, help: Option<&clap::builder::StyledStr>) -> String {
    help.map_or(word.clone(), |help| format!("{word}\t{}", safe(&help.to_string())))
}
