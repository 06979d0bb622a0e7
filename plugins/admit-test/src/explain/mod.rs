//! `explain`: which gate an error came from, why, and what to run next.

mod diagnosis;
mod gates;
mod messages;
mod pattern;
#[cfg(test)]
mod tests;
mod view;

use std::io::IsTerminal;

use anyhow::{Result, bail};
use gatehouse_common::program::{self, Exit, Output};
use gatehouse_common::render;
use serde::Serialize;

pub use diagnosis::{Diagnosis, Stage};

const EXAMPLES: &str = "\
Examples:
  kubectl apply -f app.yaml 2>&1 | kubectl admit-test explain
  helm upgrade web ./chart 2>&1 | kubectl admit-test explain
  kubectl get events -n shop -o json | kubectl admit-test explain
  kubectl admit-test explain 'pods \"web\" is forbidden: no PriorityClass with name gold was found'

Exit codes: 0 explained, 2 no text, 3 an error that is not known here.";

/// Say which gate an error came from, why, and what to run next
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(id = "explain-args")]
pub struct Args {
    /// Text from kubectl or Helm, an event or a Status body [default: stdin]
    #[arg(value_name = "ERROR")]
    text: Vec<String>,

    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Explanation {
    api_version: &'static str,
    diagnoses: Vec<Diagnosis>,
    /// The lines at which errors start that no pattern knows. Their text is left out, since it could hold anything.
    unrecognized_lines: Vec<usize>,
}

/// What the text says, in its order and without repeats. Empty when none of it is known.
pub fn classify(text: &str) -> Vec<Diagnosis> {
    explain(text).diagnoses
}

pub fn run(args: Args, out: &mut Output) -> Result<Exit> {
    let text = match args.text.join(" ") {
        none if none.is_empty() && std::io::stdin().is_terminal() => none,
        stdin if stdin.is_empty() || stdin == "-" => gatehouse_manifest::read_text("-")?,
        text => text,
    };
    if text.trim().is_empty() {
        bail!("no error to explain: pass it as an argument, or pipe it in with 2>&1, since errors go to stderr");
    }
    let explanation = explain(&text);
    match args.output {
        Format::Text => view::write(out, &explanation.diagnoses)?,
        Format::Json => render::json(out, &explanation)?,
        Format::Yaml => render::yaml(out, &explanation)?,
    }
    if explanation.diagnoses.is_empty() {
        program::warn(
            "this is not a connection, authentication, authorization, admission or validation error known here",
        );
    } else if let [first, ..] = explanation.unrecognized_lines[..] {
        let errors = render::count(explanation.unrecognized_lines.len(), "error");
        program::warn(format!("{errors} not explained, starting at line {first}"));
    } else {
        return Ok(Exit::Yes);
    }
    Ok(Exit::Undecided)
}

fn explain(text: &str) -> Explanation {
    let (mut diagnoses, mut unrecognized_lines) = (Vec::new(), Vec::new());
    for message in messages::split(text) {
        let found = gates::diagnose(&message);
        if found.is_empty() && message.is_error() {
            unrecognized_lines.push(message.line);
        }
        diagnoses.extend(found);
    }
    // A terminal, a chat or Terraform may have broken one message over lines.
    if diagnoses.is_empty() && text.len() < 16 << 10 {
        let words: Vec<_> = text.split_whitespace().filter(|word| !["│", ">", "|"].contains(word)).collect();
        diagnoses = messages::split(&words.join(" ")).iter().flat_map(gates::diagnose).collect();
        unrecognized_lines.retain(|_| diagnoses.is_empty());
    }
    let mut seen = std::collections::HashSet::new();
    diagnoses.retain(|diagnosis| seen.insert(diagnosis.clone()));
    Explanation { api_version: render::API_VERSION, diagnoses, unrecognized_lines }
}
