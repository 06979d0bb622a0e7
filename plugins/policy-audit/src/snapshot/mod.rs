//! Saves what all three plugins need to one file for `--from`.

mod values;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::ensure;
use gatehouse_admission::Options;
use gatehouse_common::program::{Exit, note, warn};
use gatehouse_common::render::count;
use gatehouse_common::state::{self, State};
use gatehouse_model::{GroupKind, Need, kinds};

use self::values::Needed;
use crate::observed::Observed;
use crate::{doctor, estate, readiness, summary};

/// What admission and the doctor may look up about an object that is not in the cluster yet.
const CONSULTED: [GroupKind; 14] = [
    kinds::CONFIG_MAP,
    kinds::CRD,
    kinds::ENDPOINT_SLICE,
    kinds::INGRESS,
    kinds::INGRESS_CLASS,
    kinds::LIMIT_RANGE,
    kinds::PERSISTENT_VOLUME_CLAIM,
    kinds::POD_DISRUPTION_BUDGET,
    kinds::PRIORITY_CLASS,
    kinds::RESOURCE_QUOTA,
    kinds::RUNTIME_CLASS,
    kinds::SERVICE,
    kinds::SERVICE_CIDR,
    kinds::STORAGE_CLASS,
];

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// The file to write, readable by its owner alone
    pub file: PathBuf,
    /// Keep container env values and all ConfigMap data. Secret data is never kept
    #[arg(long)]
    pub keep_values: bool,
}

pub fn run(state: &mut State, args: &Args) -> anyhow::Result<Exit> {
    ensure!(state.client().is_some(), "a snapshot is taken of a live cluster, not of --from or --offline");
    let chain = estate::compile(state, &Options::default())?;
    let mut wanted = BTreeSet::from(CONSULTED);
    wanted.extend(summary::reports::KINDS);
    wanted.extend(gatehouse_gatekeeper::constraint_kinds(state.snapshot().discovery()));
    wanted.extend(estate::kinds_matched(state.snapshot(), chain.policies().flat_map(|policy| &policy.rules)));
    wanted.extend(values::parameters(state.snapshot()).map(|(kind, _)| kind));
    state.load(&wanted.into_iter().map(Need::all).chain(gatehouse_rbac::Chains::needs()).collect::<Vec<_>>())?;
    // Only running the policies and the checks shows what else they look up.
    readiness::evaluate(state, "", &readiness::Args::default())?;
    doctor::run(state, "", &doctor::Args::default())?;

    let mut snapshot = state.base().clone();
    snapshot.insert(Observed::of(state).to_object());
    let needed = Needed::by(&chain, state.snapshot());
    state::save(&args.file, &snapshot, |object, value| args.keep_values || needed.includes(object, value))?;
    note(format_args!("saved {} to {}", count(state.base().objects().count(), "object"), args.file.display()));
    let gaps = estate::gaps(&snapshot);
    gaps.iter().for_each(warn);
    Ok(Exit::of(false, !gaps.is_empty()))
}
