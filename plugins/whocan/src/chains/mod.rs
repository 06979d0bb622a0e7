//! `become`: who can gain a power that they do not hold.

mod drawing;
pub mod paths;
pub mod tree;

use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::{count, safe};
use gatehouse_common::state::StateArgs;
use gatehouse_model::kinds;
use gatehouse_rbac::{Chains, Cut, Gain, Link, Rbac, StepKind, Target};
use itertools::Itertools;
use serde::Serialize;

use crate::identity::{self, SUBJECT_HELP};
use crate::load;
use crate::report::{Format, Limits, Name, Text};
use tree::Tree;

const EXAMPLES: &str = "Examples:
  # Who can become cluster-admin, and which one binding would cut the most chains?
  kubectl who-can become

  # Who can act as the ServiceAccount deployer in ci?
  kubectl who-can become sa/ci/deployer

  # Draw the chains that start in shop
  kubectl who-can become -n shop -o dot | dot -Tsvg > chains.svg";

/// Find who can become cluster-admin or another subject, and by which steps
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(default_value = "cluster-admin", help = format!("cluster-admin, or {SUBJECT_HELP}"))]
    target: String,
    /// Also list the control plane's own identities
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Layout,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Layout {
    #[default]
    #[value(alias = "table")]
    Tree,
    Dot,
    Mermaid,
    Json,
    Yaml,
}

#[derive(Serialize)]
struct Answer<'a, P> {
    target: Text<&'a Gain>,
    /// How many of the control plane's identities are left out.
    folded: usize,
    cut: Option<CutOut<'a>>,
    paths: P,
    /// Chains that rest on something unseen.
    undecided: P,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CutOut<'a> {
    binding: Name<'a>,
    subjects: usize,
    is_best: bool,
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let mut state = load::open(flags, &Chains::needs())?;
    state.check_narrowing(flags)?;
    let rbac = load::index(&mut state)?;
    let (target, gain) = match args.target.as_str() {
        "cluster-admin" => (Target::ClusterAdmin, Gain::ClusterAdmin),
        typed => {
            let subject = identity::subject(&rbac, typed, state.namespace())?;
            (Target::Subject(subject.clone()), Gain::Subject(subject))
        }
    };
    let chains = load::Kept::new(Chains::find(&rbac, &target));
    let in_view = |link: &Link<'_>| starts_in(link, flags.narrowed());
    let is_listed = |link: &Link<'_>| in_view(link) && (args.all || !link.is_control_plane());
    let (sure, unsure): (Vec<_>, Vec<_>) =
        chains.links.iter().filter(|link| is_listed(link)).partition(|link| link.unknown.is_none());
    let folded = chains.links.iter().filter(|link| in_view(link)).count() - sure.len() - unsure.len();
    let cut = chains.best_cut(is_listed);

    let mut limits = Limits { gaps: chains.gaps.clone(), assumptions: assumptions(&rbac, &chains, &sure) };
    limits.gaps.extend(unsure.iter().filter_map(|link| link.unknown.clone()).unique());
    let answer = Answer {
        target: Text(&gain),
        folded,
        cut: cut.map(|Cut { binding, subjects, is_best }| CutOut {
            binding: (&binding.object).into(),
            subjects,
            is_best,
        }),
        paths: paths::of(&chains, &sure),
        undecided: paths::of(&chains, &unsure),
    };
    let format = match args.output {
        Layout::Json => Format::Json,
        Layout::Yaml => Format::Yaml,
        _ => Format::Table,
    };
    limits.write(out, format, "Become", &answer, |out| {
        let tree = Tree::new(&chains, is_listed);
        match args.output {
            Layout::Dot => drawing::dot(out, &tree, &gain),
            Layout::Mermaid => drawing::mermaid(out, &tree, &gain),
            _ => {
                tree.write(out, &gain)?;
                summary(out, &gain, [sure.len(), unsure.len(), folded], cut, limits.gaps.is_empty())
            }
        }
    })
}

/// Whether the subject lives in this namespace or has its first grant there. `""` is any.
pub fn starts_in(link: &Link<'_>, namespace: &str) -> bool {
    let mut first_grants = link.steps.iter().take(1).flat_map(|step| &step.grants);
    namespace.is_empty()
        || link.subject.namespace == namespace
        || first_grants.any(|grant| grant.binding.namespace() == namespace)
}

/// What the listed chains take on trust.
fn assumptions(rbac: &Rbac, chains: &Chains<'_>, listed: &[&Link<'_>]) -> Vec<String> {
    let steps = || listed.iter().flat_map(|link| &link.steps);
    let mut assumptions = load::assumptions(rbac, rbac.bindings());
    let passed = listed.iter().filter_map(|link| Some(&chains.links[link.next?].subject));
    assumptions.extend(load::taken_to_exist(
        rbac,
        steps().flat_map(|step| &step.grants).map(|grant| grant.binding),
        passed,
    ));
    let no_node = rbac.state().seen(&kinds::NODE, "").next().is_none();
    if no_node && steps().any(|step| step.kind == StepKind::ControlPlaneNode) {
        assumptions.insert(0, "no Node was seen, so the control plane is taken to run on the cluster's nodes".into());
    }
    assumptions
}

fn summary(out: &mut Output, gain: &Gain, counts: [usize; 3], cut: Option<Cut<'_>>, complete: bool) -> io::Result<()> {
    let ([sure, unsure, folded], gain) = (counts, gain.to_string());
    let seen = if complete { "" } else { "In what could be seen, " };
    write!(out, "\n{seen}{} can become {}", count(sure, "subject"), safe(&gain))?;
    if unsure > 0 {
        write!(out, ", and {unsure} more may")?;
    }
    if folded > 0 {
        write!(out, "; --all adds {folded} of the control plane's own")?;
    }
    writeln!(out, ".")?;
    match cut {
        Some(Cut { subjects: 0, .. }) => {
            writeln!(out, "None of the bindings tried cuts a chain, but not all were tried.")
        }
        Some(Cut { binding, subjects, is_best }) => {
            let rank = if is_best { "No other binding cuts more" } else { "Not every other binding was tried" };
            writeln!(out, "Removing {} leaves {subjects} of them with no chain. {rank}.", safe(&binding.to_string()))
        }
        None if sure > 0 => writeln!(out, "No single binding cuts a chain: each has another way."),
        None => Ok(()),
    }
}
