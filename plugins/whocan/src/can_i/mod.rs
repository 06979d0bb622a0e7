//! `can-i`: yes or no, and why.

mod list;
mod near;
mod suggestion;

use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::{self, Tone, paint, safe};
use gatehouse_common::state::StateArgs;
use gatehouse_rbac::{Grant, MASTERS, Rbac, Subject};
use itertools::Itertools;
use serde::Serialize;

use crate::identity::Identity;
use crate::judge::{self, Basis, Verdict};
use crate::load;
use crate::question::Question;
use crate::report::{Format, GrantOut, Limits, UserOut};

const EXAMPLES: &str = "Examples:
  # May I create Deployments here? If not, what would it take?
  kubectl who-can can-i create deployments

  # May the ServiceAccount web read a Pod's log?
  kubectl who-can can-i get pods --subresource log -n shop --as system:serviceaccount:shop:web

  # Would dana, who is in the group devs, be allowed after this change?
  kubectl who-can can-i delete secrets -n shop --as dana --as-group devs --with change.yaml

  # Everything that I may do in shop
  kubectl who-can can-i --list -n shop

Exit codes: 0 yes, 1 no, 2 an error, 3 unknown";

/// Say whether a request is allowed, by which rule, or what it lacks
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// get, list, watch, create, update, patch, delete or another verb
    #[arg(required_unless_present = "list")]
    verb: Option<String>,
    /// A resource type as kubectl takes it, perhaps with one object's name, or a non-resource URL
    #[arg(required_unless_present = "list", value_name = "TYPE[/NAME]|URL")]
    target: Option<String>,
    /// A subresource, such as log, exec or scale
    #[arg(long, value_name = "NAME")]
    subresource: Option<String>,
    /// Print nothing; the exit code is the answer
    #[arg(long, short, conflicts_with = "output")]
    quiet: bool,
    /// List every allowed action in the namespace
    #[arg(long, conflicts_with_all = ["verb", "subresource", "quiet"])]
    list: bool,
    /// Leave out the headers of --list
    #[arg(long, requires = "list")]
    no_headers: bool,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
enum AllowedBy {
    #[serde(rename = "RBAC")]
    Rbac,
    #[serde(rename = "system:masters")]
    Masters,
    #[serde(rename = "other")]
    Other,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    question: &'a Question,
    user: UserOut<'a>,
    /// Null when it is unknown.
    allowed: Option<bool>,
    basis: Basis,
    #[serde(skip_serializing_if = "Option::is_none")]
    authorizer: Option<AllowedBy>,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    grants: Vec<GrantOut<'a>>,
    near_misses: Vec<near::Miss<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggestion: Option<suggestion::Suggestion<'a>>,
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let mut state = load::open_in_scope(&flags.as_self())?;
    let identity = Identity::asked(&state, flags)?;
    let mut rbac = load::index(&mut state)?;
    if args.list {
        anyhow::ensure!(!flags.all_namespaces, "--list shows one namespace; `kubectl who-can rights` shows all");
        return list::run(args, &state, &rbac, &identity, out);
    }
    let question =
        Question::parse(&rbac, [&args.verb, &args.target, &args.subresource].map(Option::as_deref), state.scope())?;
    load::also(&mut state, &mut rbac, &Rbac::needs_of(question.namespace.as_deref()))?;
    let mut limits = Limits::default();
    let verdicts = judge::decide(&state, &rbac, &identity, &question.accesses().collect_vec(), &mut limits)?;
    let best = verdicts.into_iter().min_by_key(exit);
    let Some(verdict) = best else { return Ok(Exit::Undecided) };
    if args.quiet {
        return Ok(exit(&verdict));
    }
    let refused = verdict.allowed == Ok(false);
    if refused {
        // The right may be held in another namespace.
        load::also(&mut state, &mut rbac, &Rbac::needs(""))?;
        limits.assumptions.extend(identity.assumption());
        if !rbac.unseen_bindings(Some("")).is_empty() {
            limits.assumptions.push("near misses are looked for only among the bindings that you may read".into());
        }
        let bindings = rbac.bindings_for_in(&identity.user, question.access().namespace);
        limits.assumptions.extend(load::assumptions(&rbac, bindings));
    }
    limits.gaps.extend(verdict.allowed.clone().err());
    let grants = question.accesses().flat_map(|access| rbac.grants(&identity.user, &access)).collect_vec();
    let subject = identity.subject();
    let answer = Answer {
        question: &question,
        user: (&identity.user).into(),
        allowed: verdict.allowed.clone().ok(),
        basis: verdict.basis,
        authorizer: (verdict.allowed == Ok(true)).then(|| allowed_by(&verdict, &identity, &grants)),
        reason: &verdict.reason,
        grants: grants.iter().map_into().collect(),
        near_misses: if refused { near::misses(&rbac, &identity, &question) } else { vec![] },
        // Another authorizer's refusal outranks any role.
        suggestion: (refused && grants.is_empty()).then(|| suggestion::smallest(&rbac, &subject, &question)),
    };
    limits.write(out, args.output, "CanI", &answer, |out| answer.write(out, &identity, &grants))?;
    Ok(exit(&verdict))
}

fn exit(verdict: &Verdict) -> Exit {
    Exit::of(verdict.allowed == Ok(false), verdict.allowed.is_err())
}

/// RBAC always gives its reason, so a server's yes without one is another authorizer's.
fn allowed_by(verdict: &Verdict, identity: &Identity, grants: &[Grant<'_>]) -> AllowedBy {
    match identity.user.groups.iter().any(|group| group == MASTERS) {
        true => AllowedBy::Masters,
        false if !grants.is_empty() || verdict.reason.starts_with("RBAC:") => AllowedBy::Rbac,
        false => AllowedBy::Other,
    }
}

impl Answer<'_> {
    fn write(&self, out: &mut Output, identity: &Identity, grants: &[Grant<'_>]) -> io::Result<()> {
        let (word, tone) = match self.allowed {
            Some(true) => ("yes", Tone::Good),
            Some(false) => ("no", Tone::Bad),
            None => ("unknown", Tone::Warn),
        };
        writeln!(out, "{}", paint(word, tone))?;
        let mut line = |text: String| writeln!(out, "  {}", safe(&text));
        match self.authorizer {
            Some(AllowedBy::Masters) => line(format!("The group {MASTERS} is allowed everything."))?,
            Some(AllowedBy::Other) => {
                line("An authorizer other than RBAC, such as Node or a webhook, allowed it.".into())?
            }
            None if !grants.is_empty() => {
                line("The server refuses it, although RBAC as it was read allows it:".into())?
            }
            _ => {}
        }
        let own = Subject::all_of(&identity.user);
        for Grant { binding, rule } in grants {
            let subject = binding.subjects.iter().find(|subject| own.contains(&subject.canonical()));
            line(format!("{binding} gives {} to {}: {rule}", binding.role_ref, subject.iter().join("")))?;
        }
        if !self.reason.is_empty() && (grants.is_empty() || self.allowed != Some(true)) {
            line(format!("The server says: {}", self.reason))?;
        }
        if self.allowed.is_some() && self.basis == Basis::Simulated {
            line("Simulated from RBAC, not asked of a server.".into())?;
        }
        near::write(out, &self.near_misses)?;
        if let Some(suggestion) = &self.suggestion {
            writeln!(out, "\n{}", paint("# This would allow it:", Tone::Dim))?;
            render::yaml(out, &suggestion.items.0)?;
            writeln!(out, "---")?;
            render::yaml(out, &suggestion.items.1)?;
        }
        Ok(())
    }
}
