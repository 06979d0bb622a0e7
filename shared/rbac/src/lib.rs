//! The RBAC matcher, its index and the escalation graph.
//!
//! [`Rule::allows`] is the only matcher. [`Rbac`] indexes a snapshot's roles and bindings and answers through it, in
//! both directions. [`Chains`] finds who can gain a power that they do not hold.

mod aggregate;
mod chains;
mod index;
mod inventory;
mod objects;
mod rule;
mod subject;
mod write_check;

pub use chains::{Chains, Cut, Gain, Link, Step, StepKind, Target};
pub use index::{Grant, Rbac};
pub use inventory::{Inventory, TokenSecret, Workload};
pub use objects::{Binding, Role, RoleKind, RoleRef};
pub use rule::Rule;
pub use subject::{MASTERS, Subject, SubjectKind};
pub use write_check::WriteCheck;
