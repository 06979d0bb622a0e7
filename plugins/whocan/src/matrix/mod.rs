//! `matrix`: resources by verbs for a subject, or subjects by verbs for a resource.

mod of_resource;
mod of_subject;

use std::collections::BTreeMap;
use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::{Cell, Table, Tone};
use gatehouse_common::state::StateArgs;
use gatehouse_model::{Access, ApiResource};
use gatehouse_rbac::{Binding, Rbac, Subject, SubjectKind};
use serde::Serialize;

use crate::identity::{self, Identity};
use crate::load;
use crate::question::VERBS;
use crate::report::Format;

const EXAMPLES: &str = "Examples:
  # What may I do with each resource in this namespace?
  kubectl who-can matrix

  # The same for a ServiceAccount
  kubectl who-can matrix sa/shop/web -n shop

  # Who may do what with Pods and their subresources?
  kubectl who-can matrix pods -n shop

A cell is yes, no, some (only for certain names), ? (unknown) or - (the resource has no such verb).";

/// Show resources by verbs for a subject, or subjects by verbs for a resource
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A resource type, or user/NAME, group/NAME or sa/NAMESPACE/NAME [default: you, or --as]
    #[arg(value_name = "TYPE[/NAME]|SUBJECT")]
    target: Option<String>,
    /// The columns, such as get,list,escalate [default: the standard verbs]
    #[arg(long, value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    verbs: Vec<String>,
    /// Also show in the table the rows that allow nothing, and the control plane's own identities
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Yes,
    /// Only for certain names.
    Some,
    No,
    Unknown,
}

/// A verb that the resource does not have is left out.
type Marks<'a> = BTreeMap<&'a str, Mark>;

/// A resource or one of its subresources.
struct Part<'a> {
    resource: &'a str,
    group: &'a str,
    subresource: &'a str,
    /// Empty where discovery does not say.
    verbs: &'a [String],
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let mut state = load::open_in_scope(&flags.as_self())?;
    state.check_namespace(flags)?;
    let rbac = load::index(&mut state)?;
    let identity = match args.target.as_deref().map(|typed| (typed, subject(&rbac, typed))) {
        None => Identity::asked(&state, flags)?,
        Some((_, Some(subject))) => Identity::of(&subject, flags)?,
        Some((typed, None)) => {
            let connection = &flags.connection;
            let asks_both = connection.as_user.is_some() || !connection.as_groups.is_empty();
            anyhow::ensure!(!asks_both, "give a resource type or --as, not both");
            return of_resource::run(args, typed, &mut state, rbac, out);
        }
    };
    of_subject::run(args, &identity, &state, &rbac, out)
}

/// `sa/NAME` is the ServiceAccount as an object, and only `sa/NAMESPACE/NAME` is a subject.
fn subject(rbac: &Rbac, typed: &str) -> Option<Subject> {
    let is_whole = |subject: &Subject| subject.kind != SubjectKind::ServiceAccount || !subject.namespace.is_empty();
    let is_type = rbac.state().discovery().resolve(typed.split('/').next()?).is_some();
    let is_bound = !is_type && rbac.subjects().any(|subject| subject.name == typed);
    identity::spelt_out(typed, "")
        .filter(is_whole)
        .or_else(|| is_bound.then(|| identity::subject(rbac, typed, "").ok())?)
}

impl Args {
    fn verbs<'a>(&'a self, special: &[&'a str]) -> Vec<&'a str> {
        if self.verbs.is_empty() { [&VERBS, special].concat() } else { self.verbs.iter().map(String::as_str).collect() }
    }
}

impl<'a> Part<'a> {
    fn all_of(served: &'a ApiResource) -> impl Iterator<Item = Self> {
        let part = |subresource, verbs| Self { resource: &served.plural, group: &served.group, subresource, verbs };
        let subresources = served.subresources.iter().map(move |sub| part(&sub.name, &sub.verbs));
        [part("", &served.verbs)].into_iter().chain(subresources)
    }

    /// Discovery lists only the standard verbs, and special ones are checked on the resource itself.
    fn has(&self, verb: &str) -> bool {
        match VERBS.contains(&verb) {
            true => self.verbs.is_empty() || self.verbs.iter().any(|own| own == verb),
            false => self.subresource.is_empty(),
        }
    }

    fn access(&self, verb: &'a str) -> Access<'a> {
        Access { verb, group: self.group, resource: self.resource, subresource: self.subresource, ..Access::default() }
    }
}

impl Mark {
    /// `bindings` are those of the subject that count for the access.
    fn of(allowed: Option<bool>, rbac: &Rbac, bindings: &[&Binding], access: &Access<'_>) -> Self {
        let mut rules =
            bindings.iter().filter(|binding| binding.reaches(access)).flat_map(|binding| rbac.rules_of(binding));
        match allowed {
            Some(true) => Self::Yes,
            None => Self::Unknown,
            Some(false)
                if access.name.is_empty()
                    && rules.any(|rule| rule.allows_some_name(access) && !rule.resource_names.is_empty()) =>
            {
                Self::Some
            }
            Some(false) => Self::No,
        }
    }
}

fn allows_nothing(marks: &Marks<'_>) -> bool {
    marks.values().all(|&mark| mark == Mark::No)
}

/// Each row has a cell for each of `labels`, and then its marks.
fn write<'a>(
    out: &mut Output,
    labels: &[&str],
    verbs: &[&str],
    rows: impl Iterator<Item = (Vec<String>, &'a Marks<'a>)>,
) -> io::Result<()> {
    let mut table = Table::new(labels.iter().chain(verbs).map(|header| header.to_uppercase()));
    for (labels, marks) in rows {
        let mark = |verb| match marks.get(verb) {
            Some(Mark::Yes) => Cell::new("yes", Tone::Good),
            Some(Mark::Some) => Cell::new("some", Tone::Warn),
            Some(Mark::No) => Cell::new("no", Tone::Dim),
            Some(Mark::Unknown) => Cell::new("?", Tone::Warn),
            None => Cell::new("-", Tone::Dim),
        };
        table.row(labels.into_iter().map(Cell::from).chain(verbs.iter().map(mark)));
    }
    if table.is_empty() {
        writeln!(out, "No rows to show; --all shows those that are left out")
    } else {
        table.write(out)
    }
}
