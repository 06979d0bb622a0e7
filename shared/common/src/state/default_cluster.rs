//! What a new cluster holds before anyone touches it.
//!
//! To capture it again from the test control plane: `CAPTURE=1 cargo test -p gatehouse-common captured -- --ignored`.

use std::sync::LazyLock;

use gatehouse_model::{Discovery, Object, Origin, Provenance, Snapshot};

use super::saved::Contents;

const CAPTURED: &str = include_str!("default_cluster.json");

fn contents() -> Contents<'static> {
    serde_json::from_str(CAPTURED).expect("the captured cluster is a snapshot")
}

/// The built-in resources, roles, bindings, Namespaces and PriorityClasses.
pub fn default_cluster() -> Snapshot {
    static CLUSTER: LazyLock<Snapshot> = LazyLock::new(|| {
        let Contents { server_version, resources, objects, .. } = contents();
        let mut snapshot = Snapshot::new(Provenance::Files, resources.into_iter().collect());
        snapshot.server_version = server_version;
        let values = objects.into_iter().filter_map(|object| serde_json::from_str(object.get()).ok());
        snapshot.extend(values.map(|value| Object::from_value(&value, Origin::BuiltIn)));
        snapshot
    });
    CLUSTER.clone()
}

pub(super) fn built_in_discovery() -> &'static Discovery {
    static DISCOVERY: LazyLock<Discovery> = LazyLock::new(|| contents().resources.into_iter().collect());
    &DISCOVERY
}
