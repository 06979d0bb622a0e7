//! `sa`: all about one ServiceAccount.

use std::io::{self, Write};

use gatehouse_common::program::{Exit, Output};
use gatehouse_common::render::{Tone, paint, safe};
use gatehouse_common::state::StateArgs;
use gatehouse_model::{Json, Lookup, Need, Object, Provenance, Snapshot, kinds, suggest};
use gatehouse_rbac::{Inventory, Rbac, Subject, SubjectKind, Workload};
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use crate::identity::{self, Identity};
use crate::load;
use crate::report::{Format, Limits};
use crate::rights::{self, Right};

const EXAMPLES: &str = "Examples:
  # What is the ServiceAccount web in shop, what may it do, and what runs as it?
  kubectl who-can sa web -n shop

  # Which workloads run as default because they name no account?
  kubectl who-can sa shop/default

Exit codes: 0 a complete answer, 1 there is no such account, 2 an error, 3 a part could not be read";

/// Describe a ServiceAccount: its identity, rights, workloads, tokens and Secrets
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// NAME, NAMESPACE/NAME or system:serviceaccount:NAMESPACE:NAME
    name: String,
    /// Output format
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
}

/// Fields that are null are unknown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    namespace: &'a str,
    name: &'a str,
    exists: Option<bool>,
    username: &'a str,
    groups: &'a [String],
    automount_token: Option<bool>,
    workloads: Vec<WorkloadOut<'a>>,
    token_secrets: Vec<String>,
    image_pull_secrets: Option<Vec<SecretOut<'a>>>,
    mountable_secrets: Option<Vec<SecretOut<'a>>>,
    enforce_mountable_secrets: Option<bool>,
    rights: Vec<Right<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadOut<'a> {
    kind: &'a str,
    name: &'a str,
    mounts_token: bool,
}

#[derive(Serialize)]
struct SecretOut<'a> {
    name: &'a str,
    exists: Option<bool>,
}

pub fn run(args: &Args, flags: &StateArgs, out: &mut Output) -> anyhow::Result<Exit> {
    let mut state = load::open(flags, &Rbac::needs(""))?;
    let account = identity::spelt_out(&args.name, state.namespace()).filter(|s| s.kind == SubjectKind::ServiceAccount);
    let account = account.unwrap_or_else(|| {
        let (namespace, name) = args.name.split_once('/').unwrap_or((state.namespace(), &args.name));
        Subject::service_account(namespace, name)
    });
    let Subject { namespace, name, .. } = &account;
    anyhow::ensure!(!namespace.is_empty() && !name.is_empty(), "{:?} does not name a ServiceAccount", args.name);
    let mut needs = Inventory::needs(namespace);
    needs.retain(|need| need.kind != kinds::SERVICE_ACCOUNT);
    needs.push(Need::new(&kinds::SECRET, namespace, None));
    state.load(&[&needs[..], &[Need::new(&kinds::SERVICE_ACCOUNT, namespace, None)]].concat())?;
    // Whoever may not list them may still get this one.
    state.load(&[Need::new(&kinds::SERVICE_ACCOUNT, namespace, Some(name))])?;
    let rbac = load::index(&mut state)?;

    let (snapshot, identity) = (rbac.state(), Identity { user: account.identity(), is_caller: false });
    let inventory = Inventory(snapshot);
    let (rights, mut limits) = rights::held(&rbac, &identity, "");
    limits.gaps.extend(inventory.gaps(&needs));
    let found = snapshot.get(&kinds::SERVICE_ACCOUNT, namespace, name);
    let exists = existence(&found, &account, snapshot, &mut limits);
    let object = found.found().map(Object::json);
    let mut workloads = inventory.workloads(namespace);
    workloads.retain(|workload| workload.account == account && !workload.owned);
    let tokens = inventory.token_secrets(namespace).into_iter().filter(|secret| secret.account == account);
    let secrets = |field| object.map(|object| secrets(snapshot, namespace, &object[field]));
    let enforced = |object: &Value| {
        let annotation = object["metadata"]["annotations"]["kubernetes.io/enforce-mountable-secrets"].text();
        matches!(annotation, "1" | "t" | "T" | "true" | "True" | "TRUE")
    };
    let answer = Answer {
        namespace,
        name,
        exists,
        username: &identity.user.username,
        groups: &identity.user.groups,
        automount_token: object.map(|object| object["automountServiceAccountToken"] != false),
        workloads: workloads.iter().map(WorkloadOut::of).collect(),
        token_secrets: tokens.map(|secret| secret.object.name().into()).collect(),
        image_pull_secrets: secrets("imagePullSecrets"),
        mountable_secrets: secrets("secrets"),
        enforce_mountable_secrets: object.map(enforced),
        rights,
    };
    let exit = limits
        .write(out, args.output, "ServiceAccountReport", &answer, |out| answer.write(out, &inventory, &limits))?;
    Ok(exit.max(Exit::of(exists == Some(false), false)))
}

fn existence(found: &Lookup<&Object>, account: &Subject, snapshot: &Snapshot, limits: &mut Limits) -> Option<bool> {
    match found {
        Lookup::Found(_) => return Some(true),
        Lookup::Absent => return Some(false),
        Lookup::Unknown(_) if snapshot.provenance() == Provenance::Files => {
            let hint = suggest::hint(
                &account.name,
                snapshot.seen(&kinds::SERVICE_ACCOUNT, &account.namespace).map(Object::name),
            );
            limits.assumptions.push(format!("{account} is taken to exist, although the files do not hold it{hint}"));
        }
        Lookup::Unknown(reason) => limits.gaps.push(reason.clone()),
    }
    None
}

fn secrets<'a>(snapshot: &Snapshot, namespace: &str, references: &'a Value) -> Vec<SecretOut<'a>> {
    let exists = |name| snapshot.get(&kinds::SECRET, namespace, name).known().ok().map(|found| found.is_some());
    let names = references.items().iter().map(|reference| reference["name"].text());
    names.map(|name| SecretOut { name, exists: exists(name) }).collect()
}

impl<'a> WorkloadOut<'a> {
    fn of(Workload { object, mounts_token, .. }: &'a Workload) -> Self {
        Self { kind: object.kind(), name: object.name(), mounts_token: *mounts_token }
    }
}

impl Answer<'_> {
    fn write(&self, out: &mut Output, inventory: &Inventory<'_>, limits: &Limits) -> io::Result<()> {
        let mut field = |label: &str, values: Vec<String>| {
            let values = if values.is_empty() { vec!["<none>".to_owned()] } else { values };
            let mut lines = [label].into_iter().chain(std::iter::repeat("")).zip(values);
            lines.try_for_each(|(label, value)| writeln!(out, "{label:20}{}", safe(&value)))
        };
        let unseen = if self.exists == Some(false) { "<none>" } else { "unknown" };
        let unless_listed = |kinds: &[_]| {
            let needs = kinds.iter().map(|kind| Need::new(kind, self.namespace, None)).collect_vec();
            (!inventory.gaps(&needs).is_empty()).then(|| "unknown: some could not be listed".to_owned())
        };
        let secrets = |secrets: &Option<Vec<SecretOut<'_>>>| {
            let describe = |&SecretOut { name, exists }: &SecretOut<'_>| match exists {
                Some(true) => name.to_owned(),
                Some(false) => format!("{name} (missing)"),
                None => format!("{name} (not seen)"),
            };
            secrets.as_ref().map_or_else(|| vec![unseen.into()], |secrets| secrets.iter().map(describe).collect())
        };
        let missing = if self.exists == Some(false) { " (does not exist)" } else { "" };
        field("ServiceAccount:", vec![format!("{}/{}{missing}", self.namespace, self.name)])?;
        field("User name:", vec![self.username.into()])?;
        field("Groups:", self.groups.to_vec())?;
        let automount = self.automount_token.map_or(unseen, |on| if on { "yes" } else { "no" });
        field("Automount token:", vec![automount.into()])?;
        let workloads = self.workloads.iter().map(|WorkloadOut { kind, name, mounts_token }| {
            format!("{kind}/{name} ({})", if *mounts_token { "token mounted" } else { "no token" })
        });
        field("Workloads:", workloads.chain(unless_listed(&kinds::WORKLOADS)).collect())?;
        field(
            "Long-lived tokens:",
            self.token_secrets.iter().cloned().chain(unless_listed(&[kinds::SECRET])).collect(),
        )?;
        field("Image pull secrets:", secrets(&self.image_pull_secrets))?;
        field("Mountable secrets:", secrets(&self.mountable_secrets))?;
        if self.enforce_mountable_secrets == Some(true) {
            field("", vec!["enforced by a deprecated annotation, which a projected volume gets past".into()])?;
        }
        writeln!(out, "\n{}", paint("Rights:", Tone::Bold))?;
        rights::write(out, &self.rights, false, limits)
    }
}
