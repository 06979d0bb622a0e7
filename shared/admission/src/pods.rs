//! The Pods of workloads.

use gatehouse_model::{Object, Snapshot};

use crate::{Admission, Chain};

impl Chain {
    /// The next Pod of an existing workload, or a bare Pod made again: with mutations, and not counted against quota.
    pub fn next_pod(&self, _workload: &Object, _state: &Snapshot) -> Option<Admission> {
        None
    }
}
