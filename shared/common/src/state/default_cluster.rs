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

#[cfg(test)]
mod tests {
    use gatehouse_model::{Json, Need, kinds};
    use gatehouse_testkit::{ControlPlane, eventually};
    use serde_json::Value;

    use super::*;
    use crate::state::{State, StateArgs, saved};

    fn is_aggregated(cluster: &Snapshot) -> bool {
        let admin = cluster.held(&kinds::CLUSTER_ROLE, "", "admin");
        admin.is_some_and(|admin| admin.raw().contains(r#""pods/log""#) && admin.raw().contains(r#""pods/exec""#))
    }

    fn timeless(object: &Object) -> Value {
        let mut value = object.to_value();
        let metadata = value.at_mut(&["metadata"]).as_object_mut().unwrap();
        metadata.retain(|key, _| !matches!(key.as_str(), "uid" | "resourceVersion" | "creationTimestamp"));
        value
    }

    #[test]
    fn holds_what_a_new_cluster_holds() {
        let cluster = default_cluster();
        assert!(is_aggregated(&cluster));
        assert_eq!(cluster.seen(&kinds::NAMESPACE, "").count(), 4);
        assert_eq!(cluster.seen(&kinds::PRIORITY_CLASS, "").count(), 2);
        assert!(cluster.discovery().resolve("deploy").is_some());
    }

    #[test]
    #[ignore = "needs a control plane"]
    fn is_what_is_captured_from_the_test_server() {
        let (plane, mut args) = (ControlPlane::start(&[]), StateArgs::default());
        args.connection.kubeconfig = Some(plane.file("kubeconfig"));
        let kinds = kinds::RBAC.into_iter().chain([kinds::NAMESPACE, kinds::PRIORITY_CLASS]);
        let needs: Vec<_> = kinds.map(Need::all).collect();
        let load = || State::open_loading(&args, &needs).unwrap();
        eventually("role aggregation", || is_aggregated(load().snapshot()));
        let (state, mut captured) = (load(), Vec::new());
        saved::write(&mut captured, state.snapshot(), state.snapshot().objects().map(timeless)).unwrap();
        if std::env::var_os("CAPTURE").is_some() {
            return std::fs::write("src/state/default_cluster.json", captured).unwrap();
        }
        assert!(captured == CAPTURED.as_bytes(), "the server differs from the embedded cluster: capture it again");
    }
}
