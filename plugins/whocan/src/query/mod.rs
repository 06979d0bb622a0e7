//! `who-can VERB TYPE`: the bindings that allow a request.

mod expand;

use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::{Table, safe};
use gatehouse_common::state::StateArgs;
use gatehouse_model::Lookup;
use gatehouse_rbac::{Binding, MASTERS, Rbac, Rule, Subject};
use itertools::Itertools;
use serde::Serialize;

use crate::load;
use crate::question::Question;
use crate::report::{Format, Limits, Reference};

pub const EXAMPLES: &str = "Examples:
  # Who can read Secrets in the namespace shop, and by which rule?
  kubectl who-can get secrets -n shop -o wide

  # Who can exec into Pods anywhere, and which workloads have that right?
  kubectl who-can create pods --subresource exec -A --expand

  # Who can read the server's metrics?
  kubectl who-can get /metrics

  # The same questions of a chart, with no cluster
  helm template ./chart | kubectl who-can delete deploy/web -f -

Exit codes: 0 a complete answer or yes, 1 no, 2 an error, 3 a part of the cluster could not be read";

#[derive(Debug, clap::Args)]
#[group(id = "query")]
pub struct Args {
    /// get, list, watch, create, update, patch, delete, bind, escalate, impersonate, approve or another verb
    #[arg(required = true)]
    verb: Option<String>,
    /// A resource type as kubectl takes it, perhaps with one object's name, or a non-resource URL
    #[arg(required = true, value_name = "TYPE[/NAME]|URL")]
    target: Option<String>,
    /// A subresource, such as log, exec or scale
    #[arg(long, value_name = "NAME")]
    subresource: Option<String>,
    /// Also list the ServiceAccounts behind the subjects, and the workloads that run as each
    #[arg(long)]
    expand: bool,
    /// Output format; wide adds the role and the rule [default: table]
    #[arg(long, short, value_enum)]
    output: Option<Layout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Layout {
    Table,
    Wide,
    Json,
    Yaml,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    question: &'a Question,
    role_bindings: Vec<Match<'a>>,
    cluster_role_bindings: Vec<Match<'a>>,
    /// Bindings whose roles could not be read.
    undecided: Vec<Match<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service_accounts: Option<Vec<expand::Account>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Match<'a> {
    #[serde(skip)]
    binding: &'a Binding,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    role_ref: Reference<'a>,
    subjects: Vec<Reference<'a>>,
    rules: Vec<&'a Rule>,
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let words = [&args.verb, &args.target, &args.subresource].map(Option::as_deref);
    let mut state = load::open_in_scope(flags)?;
    state.check_namespace(flags)?;
    let mut rbac = load::index(&mut state)?;
    let question = Question::parse(&rbac, words, state.scope())?;
    let scope = question.namespace.as_deref();
    load::also(&mut state, &mut rbac, &Rbac::needs_of(scope))?;
    let in_scope = || rbac.bindings_under(scope);
    let mut limits = Limits { gaps: rbac.gaps(scope, in_scope()), assumptions: load::assumptions(&rbac, in_scope()) };
    let found = in_scope().filter_map(|binding| Match::of(&rbac, binding, &question));
    let (cluster_role_bindings, role_bindings): (Vec<_>, Vec<_>) =
        found.partition(|found| found.binding.is_cluster_wide());
    let subjects = || cluster_role_bindings.iter().chain(&role_bindings).flat_map(|found| &found.binding.subjects);
    limits.assumptions.extend(load::taken_to_exist(&rbac, role_bindings.iter().map(|found| found.binding), subjects()));
    if !subjects().contains(&Subject::group(MASTERS)) {
        limits.assumptions.push(format!("the group {MASTERS} is allowed everything, with or without a binding"));
    }
    let service_accounts = args.expand.then(|| expand::accounts(&mut state, subjects(), &mut limits)).transpose()?;
    let unread = in_scope().filter(|binding| matches!(rbac.role_of(binding), Lookup::Unknown(_)));
    let undecided = unread.map(|binding| Match::new(binding, Vec::new())).collect();
    let answer = Answer { question: &question, role_bindings, cluster_role_bindings, undecided, service_accounts };
    let format = match args.output {
        Some(Layout::Json) => Format::Json,
        Some(Layout::Yaml) => Format::Yaml,
        _ => Format::Table,
    };
    let (wide, partial) = (args.output == Some(Layout::Wide), !limits.gaps.is_empty());
    limits.write(out, format, "WhoCan", &answer, |out| answer.write(out, wide, partial))
}

impl<'a> Match<'a> {
    fn of(rbac: &'a Rbac, binding: &'a Binding, question: &Question) -> Option<Self> {
        let rules = rbac.rules_of(binding).iter().filter(|rule| question.is_allowed_by(rule)).collect_vec();
        (!rules.is_empty() && !binding.subjects.is_empty()).then(|| Self::new(binding, rules))
    }

    fn new(binding: &'a Binding, rules: Vec<&'a Rule>) -> Self {
        Self {
            binding,
            name: binding.name(),
            namespace: binding.namespace(),
            role_ref: (&binding.role_ref).into(),
            subjects: binding.subjects.iter().map_into().collect(),
            rules,
        }
    }
}

impl Answer<'_> {
    fn write(&self, out: &mut Output, wide: bool, partial: bool) -> io::Result<()> {
        if self.question.path.is_empty() {
            self.write_table(out, "RoleBinding", &self.role_bindings, wide, partial)?;
            writeln!(out)?;
        }
        self.write_table(out, "ClusterRoleBinding", &self.cluster_role_bindings, wide, partial)?;
        self.write_undecided(out)?;
        self.service_accounts.as_ref().map_or(Ok(()), |accounts| expand::write(out, accounts))
    }

    fn write_undecided(&self, out: &mut Output) -> io::Result<()> {
        let mut table = Table::new(["BINDING", "ROLE", "NAMESPACE", "SUBJECT", "TYPE", "SA-NAMESPACE"]);
        for Match { binding, name, namespace, .. } in &self.undecided {
            let role = binding.role_ref.to_string();
            for subject in &binding.subjects {
                table.row([*name, &role, namespace, &subject.name, subject.kind.as_str(), &subject.namespace]);
            }
        }
        if table.is_empty() {
            return Ok(());
        }
        writeln!(out, "\nThese may allow it too; their roles could not be read:")?;
        table.write(out)
    }

    fn write_table(
        &self,
        out: &mut Output,
        kind: &str,
        found: &[Match<'_>],
        wide: bool,
        partial: bool,
    ) -> io::Result<()> {
        if found.is_empty() {
            let question = self.question.to_string();
            let question = safe(&question);
            return match partial {
                true => {
                    writeln!(out, "Unknown who may {question} through {kind}s: none among those that could be read")
                }
                false => writeln!(out, "No subjects found with permissions to {question} assigned through {kind}s"),
            };
        }
        let shown = [true, wide, kind == "RoleBinding", true, true, true, wide];
        let columns = |cells: [&str; 7]| {
            cells.into_iter().zip(shown).filter(|(_, shown)| *shown).map(|(cell, _)| cell.to_owned()).collect_vec()
        };
        let mut table =
            Table::new(columns([&kind.to_uppercase(), "ROLE", "NAMESPACE", "SUBJECT", "TYPE", "SA-NAMESPACE", "RULE"]));
        for Match { binding, name, namespace, rules, .. } in found {
            let (role, rules) = (binding.role_ref.to_string(), rules.iter().filter(|_| wide).join("; "));
            for subject in &binding.subjects {
                table.row(columns([
                    name,
                    &role,
                    namespace,
                    &subject.name,
                    subject.kind.as_str(),
                    &subject.namespace,
                    &rules,
                ]));
            }
        }
        table.write(out)
    }
}
