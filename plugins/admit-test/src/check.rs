//! `admit-test -f`: would these objects get in?

use std::path::PathBuf;

use gatehouse_admission::{Intent, Options};
use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::findings::Choice;
use gatehouse_common::state::StateArgs;

use crate::judge::{self, Answer, Question};
use crate::output::{self, Format, Report};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The objects to test: a file, a folder or -; may be repeated
    #[arg(long = "filename", short = 'f', value_name = "PATH", required_unless_present = "kustomize")]
    files: Vec<PathBuf>,
    /// Test what this kustomization renders
    #[arg(long, short = 'k', value_name = "DIR", conflicts_with = "files")]
    kustomize: Option<PathBuf>,
    /// Accepted as in kubectl: folders are always read recursively
    #[arg(long, short = 'R', hide = true)]
    recursive: bool,
    /// Test deleting the objects rather than applying them
    #[arg(long)]
    delete: bool,
    /// Do not follow workloads to their Pods
    #[arg(long)]
    no_pods: bool,
    /// Dry-run each workload's Pod as its controller, which needs the right to impersonate it
    #[arg(long, conflicts_with = "no_pods")]
    as_controller: bool,
    /// Take it that this webhook admits and changes nothing where it cannot be called; may be repeated
    #[arg(long, value_name = "NAME")]
    assume_webhook: Vec<String>,
    /// Simulate the Vault Agent Injector even if the state does not hold it
    #[arg(long)]
    vault: bool,
    /// The output format; argocd gives the ignoreDifferences entries for what admission changes
    #[arg(long, short = 'o', value_name = "FORMAT", value_parser = Choice::<Format>::parser(), default_value = "text")]
    output: Choice<Format>,
    /// Print the objects as they would be stored; verdicts go to stderr
    #[arg(long, conflicts_with = "output")]
    print: bool,
    /// Also show API defaults and routine changes, such as the token volume
    #[arg(long)]
    show_defaults: bool,
    /// Trace every gate, and say why each policy did not match
    #[arg(long, short = 'v')]
    verbose: bool,
}

pub fn run(args: &Args, source: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let objects = match &args.kustomize {
        Some(folder) => gatehouse_manifest::kustomize(folder)?,
        None => gatehouse_manifest::read(&args.files)?,
    };
    let mut state = judge::open(source)?;
    let options = Options {
        user: source.connection.impersonated(),
        namespace: state.namespace().to_owned(),
        intent: if args.delete { Intent::Delete } else { Intent::Apply },
        assume_webhooks: args.assume_webhook.clone(),
        vault: args.vault,
        explain: args.verbose,
        pods: !args.no_pods,
        ..Options::default()
    };
    let answers = judge::judge(&mut state, Question { objects: &objects, options, as_controller: args.as_controller })?;
    let report = Report { answers: &answers, verbose: args.verbose, show_defaults: args.show_defaults };
    if args.print {
        output::print_objects(out, &report)?;
    } else {
        output::write(out, args.output, &report)?;
    }
    Ok(answers.iter().map(Answer::exit).collect())
}
