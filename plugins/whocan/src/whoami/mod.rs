//! `whoami`: who the server takes you for, and how your credential works.

mod causes;
mod details;
mod report;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use gatehouse_common::cluster::{Client, Error};
use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render;
use gatehouse_common::state::StateArgs;
use jiff::Timestamp;

use crate::report::Format;
use details::Details;
use report::Report;

const EXAMPLES: &str = "Examples:
  # Who am I here, and when does my credential end?
  kubectl who-can whoami

  # What does this token say? Nothing is sent anywhere
  kubectl who-can whoami --token-file /var/run/secrets/kubernetes.io/serviceaccount/token

  # Does the cluster accept it?
  kubectl create token web | kubectl who-can whoami --token-file - --review";

/// Show who the server takes you for and how your credential works, or why it is refused
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Decode the token in this file, or - for stdin, without contacting a server
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Also ask the server whether it accepts that token
    #[arg(long, requires = "token_file")]
    review: bool,
    /// Ask whether the token is good for this audience, such as vault, rather than for the API server
    #[arg(long, value_name = "NAME", requires = "review")]
    audience: Vec<String>,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: &Args, state: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    ensure!(
        state.is_live() || (args.token_file.is_some() && !args.review),
        "whoami asks a live cluster; without one, it can only decode a token with --token-file"
    );
    let now = Timestamp::now();
    let (report, failure) = match &args.token_file {
        Some(path) => {
            let text = gatehouse_manifest::read_text(path)?;
            let token = text.trim();
            ensure!(!token.is_empty(), "{} is empty", path.display());
            let mut report = Report::new(vec![Details::of_token(token)]);
            let failure = if args.review { review(&mut report, token, args, state).err() } else { None };
            (report, failure)
        }
        None => {
            let client = Client::connect(&state.connection)?;
            let mut report = Report::new(Details::of_credential(client.credential()));
            report.connected(&client);
            let failure = ask(&mut report, &client).err().map(Into::into);
            (report, failure)
        }
    };
    let report = report.explained(now);
    match args.output {
        Format::Table => report.write(out, now)?,
        Format::Json => render::json(out, &report)?,
        Format::Yaml => render::yaml(out, &report)?,
    }
    // What the credential says of itself is worth having even when the server cannot be asked.
    out.flush()?;
    failure.map_or(Ok(report.exit()), Err)
}

fn ask(report: &mut Report, client: &Client) -> Result<(), Error> {
    let is_self = client.impersonation().is_none();
    let names_anonymous = |error: &Error| error.is_forbidden() && error.to_string().contains(r#""system:anonymous""#);
    match client.whoami() {
        Ok(user) if is_self && user.username == "system:anonymous" => report.refuse(None),
        Ok(user) => report.accept(user),
        Err(error) if error.is_unauthorized() || (is_self && names_anonymous(&error)) => report.refuse(None),
        Err(error) if error.code() == Some(404) => {
            report.unasked("the server does not say who its callers are, which Kubernetes does from 1.28");
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

fn review(report: &mut Report, token: &str, args: &Args, state: &StateArgs) -> anyhow::Result<()> {
    let client = Client::connect(&state.connection)?;
    report.server = Some(client.target().server.clone());
    report.context.clone_from(&client.target().context);
    let verdict = match client.token_review(token, &args.audience) {
        // Few may review tokens, but anyone may log in with one.
        Err(error) if (error.is_forbidden() || error.is_unauthorized()) && args.audience.is_empty() => {
            ensure!(client.target().server.starts_with("https:"), "could not review the token: {error}");
            return Ok(ask(report, &Client::with_token(&state.connection, token)?)?);
        }
        verdict => verdict.context("could not review the token")?,
    };
    if verdict.authenticated {
        report.accept(verdict.user);
    } else {
        let reason = verdict.error.replace(token, "(the token)");
        report.refuse(Some(reason).filter(|reason| !reason.is_empty()));
    }
    Ok(())
}
