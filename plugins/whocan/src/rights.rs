//! `rights`: all that one subject may do, and by which binding.

use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::Table;
use gatehouse_common::state::StateArgs;
use gatehouse_model::{Access, Need, kinds};
use gatehouse_rbac::{Binding, MASTERS, Rbac, Rule, Subject};
use itertools::Itertools;
use serde::Serialize;

use crate::identity::{self, Identity, SUBJECT_HELP};
use crate::load;
use crate::report::{Format, Limits, Name, UserOut, resource_name};
use crate::scope::Scopes;

const EXAMPLES: &str = "Examples:
  # What may the ServiceAccount web in shop do, anywhere?
  kubectl who-can rights sa/shop/web

  # What may dana do in shop, given that her credential puts her in devs?
  kubectl who-can rights user/dana --as-group devs -n shop

  # What may I do?
  kubectl who-can rights";

/// List all that a user, group or ServiceAccount may do, and the binding behind each right
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(help = format!("{SUBJECT_HELP} [default: you, or --as]"))]
    subject: Option<String>,
    /// Also show in the table the built-in rights that everyone has, such as reading /version
    #[arg(long)]
    all: bool,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Right<'a> {
    /// Empty for the whole cluster.
    namespace: &'a str,
    /// Less what its binding cannot put in force.
    pub rule: Rule,
    /// None for what `system:masters` has without one.
    binding: Option<Name<'a>>,
    role_ref: Option<Name<'a>>,
    /// The subject that the binding names.
    through: Name<'a>,
    /// Whether Kubernetes gives it to everyone, or to every ServiceAccount.
    pub baseline: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    user: UserOut<'a>,
    rights: Vec<Right<'a>>,
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let mut state = load::open(&flags.as_self(), &Rbac::needs(flags.narrowed()))?;
    state.check_namespace(flags)?;
    let mut rbac = load::index(&mut state)?;
    let identity = match &args.subject {
        Some(typed) => {
            if identity::spelt_out(typed, "").is_none() {
                load::also(&mut state, &mut rbac, &[Need::new(&kinds::SERVICE_ACCOUNT, flags.narrowed(), None)])?;
            }
            Identity::of(&identity::subject(&rbac, typed, state.namespace())?, flags)?
        }
        None => Identity::asked(&state, flags)?,
    };
    let (rights, limits) = held(&rbac, &identity, flags.narrowed());
    let answer = Answer { user: (&identity.user).into(), rights };
    limits.write(out, args.output, "Rights", &answer, |out| write(out, &answer.rights, args.all, &limits))
}

/// The identity's rights in one namespace, or (`""`) anywhere.
pub fn held<'a>(rbac: &'a Rbac, identity: &Identity, namespace: &str) -> (Vec<Right<'a>>, Limits) {
    let user = &identity.user;
    let bindings = if namespace.is_empty() { rbac.bindings_for(user) } else { rbac.bindings_for_in(user, namespace) };
    let (scopes, own) = (Scopes::new(rbac.state().discovery()), Subject::all_of(user));
    let mut rights = vec![];
    for binding in &bindings {
        let through = own.iter().find_map(|own| binding.subjects.iter().find(|named| named.canonical() == *own));
        let Some(through) = through else { continue };
        let baseline = binding.is_built_in() && (through.is_everyone() || through.name == "system:serviceaccounts");
        rights.extend(rbac.rules_of(binding).iter().flat_map(|rule| in_force(&scopes, binding, rule)).map(|rule| {
            Right {
                namespace: binding.namespace(),
                rule,
                binding: Some((&binding.object).into()),
                role_ref: Some((&binding.role_ref).into()),
                through: through.into(),
                baseline,
            }
        }));
    }
    let has_everything = rights.iter().any(|right| right.namespace.is_empty() && right.rule.is_everything());
    if !has_everything && own.contains(&Subject::group(MASTERS)) {
        let through = Name { kind: "Group", name: MASTERS, namespace: "" };
        let right = |rule| Right { namespace: "", rule, binding: None, role_ref: None, through, baseline: false };
        rights.extend(Rule::everything().map(right));
    }
    let mut assumptions = load::assumptions(rbac, bindings.iter().copied());
    assumptions.extend(identity.assumption());
    (rights, Limits { gaps: rbac.gaps(Some(namespace), bindings), assumptions })
}

/// The rule itself, or if some of it can allow no request through this binding, a rule for each resource that remains.
fn in_force(scopes: &Scopes<'_>, binding: &Binding, rule: &Rule) -> Vec<Rule> {
    if rule.permissions().all(|permission| scopes.is_in_force(binding, &permission)) {
        return vec![rule.clone()];
    }
    Rule::joined(rule.permissions().filter(|permission| scopes.is_in_force(binding, permission)))
}

pub fn write(out: &mut Output, rights: &[Right<'_>], all: bool, limits: &Limits) -> io::Result<()> {
    let mut table = Table::new(["NAMESPACE", "VERBS", "RESOURCES", "NAMES", "BINDING", "ROLE", "THROUGH"]);
    let named =
        |name: &Option<Name<'_>>| name.map_or_else(|| "<none>".into(), |name| format!("{}/{}", name.kind, name.name));
    for Right { namespace, rule, binding, role_ref, through, .. } in
        rights.iter().filter(|right| all || !right.baseline)
    {
        let resources =
            rule.permissions().map(|permission: Access<'_>| resource_name(&permission)).unique().collect_vec();
        // A long rule takes several rows, so that it does not widen every other.
        for resources in resources.chunks(3) {
            let namespace = if namespace.is_empty() { "*" } else { namespace };
            let (verbs, names) = (rule.verbs.join(","), rule.resource_names.join(","));
            table.row([
                namespace.into(),
                verbs,
                resources.join(","),
                names,
                named(binding),
                named(role_ref),
                named(&Some(*through)),
            ]);
        }
    }
    match (table.is_empty(), limits.gaps.is_empty()) {
        (false, _) => table.write(out),
        (true, true) => writeln!(out, "No rights beyond those that everyone has"),
        (true, false) => writeln!(out, "Unknown: no rights among the bindings that could be read"),
    }
}
