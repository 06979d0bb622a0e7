//! OPA Gatekeeper templates and constraints.

mod stage;
pub mod status;

use gatehouse_model::{Discovery, GroupKind};
pub use stage::Gatekeeper;

pub const CONSTRAINT_TEMPLATE: GroupKind = GroupKind::known("templates.gatekeeper.sh", "ConstraintTemplate");
/// Each template makes a kind of its own in this group.
pub const CONSTRAINT_GROUP: &str = "constraints.gatekeeper.sh";

/// The kinds of constraint that a cluster serves.
pub fn constraint_kinds(discovery: &Discovery) -> Vec<GroupKind> {
    let served = discovery.resources().iter().filter(|resource| resource.group == CONSTRAINT_GROUP);
    Vec::from_iter(served.map(|resource| resource.group_kind()).collect::<std::collections::BTreeSet<_>>())
}
