//! Files in place of a cluster.

use std::path::PathBuf;

use anyhow::bail;
use gatehouse_model::selector::NAME_LABEL;
use gatehouse_model::{ApiResource, Discovery, Json, Object, Snapshot, kinds};

use super::{Source, default_cluster, saved};

/// Plain files go on top of the snapshot among them, or else of the default cluster.
pub(super) fn open(paths: &[PathBuf], namespace: &str) -> anyhow::Result<(Source, Snapshot)> {
    let (files, others): (Vec<_>, Vec<_>) = paths.iter().partition(|path| saved::is_snapshot_file(path));
    let (documents, objects): (Vec<_>, Vec<_>) =
        gatehouse_manifest::read(others)?.into_iter().partition(saved::is_snapshot);
    let saved = match (&files[..], &documents[..]) {
        ([], []) => None,
        ([path], []) => Some(saved::read(path.display(), &gatehouse_manifest::read_text(path)?)?),
        ([], [document]) => Some(saved::read(document.origin(), saved::text_of(document)?)?),
        _ => bail!("--from takes only one snapshot"),
    };
    let (source, mut snapshot) = match saved {
        Some((snapshot, gaps)) => (Source::Saved(gaps), snapshot),
        None => (Source::Files, default_cluster()),
    };
    snapshot.extend(placed(objects, snapshot.discovery(), namespace));
    Ok((source, snapshot))
}

/// The default cluster after these objects were applied in `namespace`.
pub fn from_objects(objects: Vec<Object>, namespace: &str) -> Snapshot {
    let mut snapshot = default_cluster();
    snapshot.extend(placed(objects, snapshot.discovery(), namespace));
    snapshot
}

/// The objects with the namespaces and names under which a server would store them.
pub(super) fn placed(objects: Vec<Object>, discovery: &Discovery, namespace: &str) -> Vec<Object> {
    let crds = objects.iter().filter(|object| object.is(&kinds::CRD));
    let own: Discovery = crds.flat_map(|crd| ApiResource::from_crd(crd.json())).collect();
    let place = |(index, object): (usize, &Object)| {
        let defined_here = own.named(object.kind()).iter().any(|resource| resource.group == object.group());
        completed(in_scope(object, if defined_here { &own } else { discovery }, namespace), index)
    };
    objects.iter().enumerate().map(place).collect()
}

/// Drops a cluster-scoped object's namespace, and gives a namespaced one `namespace` if it has none.
pub fn in_scope(object: &Object, discovery: &Discovery, namespace: &str) -> Object {
    let served = discovery.named(object.kind()).iter().find(|resource| resource.group == object.group());
    match served.map(|resource| resource.namespaced).or_else(|| is_namespaced(object.group(), object.kind())) {
        Some(false) => object.in_namespace(""),
        Some(true) if object.namespace().is_empty() => object.in_namespace(namespace),
        _ => object.clone(),
    }
}

/// The scopes of the policy engines' kinds, whose CRDs rarely come with the policies.
fn is_namespaced(group: &str, kind: &str) -> Option<bool> {
    match group {
        "kyverno.io" | "wgpolicyk8s.io" | "openreports.io" => {
            Some(!kind.starts_with("Cluster") && !kind.starts_with("Global"))
        }
        "policies.kyverno.io" => Some(kind.starts_with("Namespaced") || kind == "PolicyException"),
        "config.gatekeeper.sh" | "status.gatekeeper.sh" => Some(true),
        _ => group.ends_with(".gatekeeper.sh").then_some(false),
    }
}

/// Adds what the server would: a Namespace's name label, and a name of its own for each `generateName`.
fn completed(object: Object, index: usize) -> Object {
    let unlabelled = object.is(&kinds::NAMESPACE) && object.labels().get(NAME_LABEL).is_none_or(|v| v != object.name());
    if !unlabelled && !object.name().is_empty() {
        return object;
    }
    let mut value = object.to_value();
    if let ("", Some(prefix)) = (object.name(), value["metadata"]["generateName"].as_str()) {
        *value.at_mut(&["metadata", "name"]) = format!("{prefix}{index:05}").into();
    }
    if unlabelled {
        *value.at_mut(&["metadata", "labels", NAME_LABEL]) = value["metadata"]["name"].clone();
    }
    Object::from_value(&value, object.origin().clone())
}

#[cfg(test)]
mod tests {
    use gatehouse_model::Origin;
    use serde_json::{Value, json};

    use super::*;

    fn object(api_version: &str, kind: &str, metadata: Value) -> Object {
        Object::from_value(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), Origin::Cluster)
    }

    #[test]
    fn objects_get_the_scope_of_their_kind() {
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "widgets.example.com"},
            "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
                     "versions": [{"name": "v1"}]}});
        let objects = vec![
            object("rbac.authorization.k8s.io/v1", "ClusterRole", json!({"name": "a", "namespace": "helm"})),
            object("rbac.authorization.k8s.io/v1", "Role", json!({"name": "a"})),
            object("rbac.authorization.k8s.io/v1", "Role", json!({"name": "a", "namespace": "own"})),
            object("kyverno.io/v1", "ClusterPolicy", json!({"name": "a", "namespace": "helm"})),
            object("kyverno.io/v1", "Policy", json!({"name": "a"})),
            object("example.com/v1", "Widget", json!({"name": "a"})),
            Object::from_value(&crd, Origin::Cluster),
        ];
        let placed = placed(objects, default_cluster().discovery(), "shop");
        let namespaces: Vec<_> = placed.iter().map(Object::namespace).collect();
        assert_eq!(namespaces, ["", "shop", "own", "", "shop", "shop", ""]);
    }

    #[test]
    fn a_namespace_in_a_file_replaces_the_built_in_one() {
        let own = object("v1", "Namespace", json!({"name": "default", "labels": {"team": "a"}}));
        let snapshot = from_objects(vec![own], "default");
        let labels = snapshot.held(&kinds::NAMESPACE, "", "default").unwrap().labels();
        assert_eq!((labels["team"].as_str(), labels[NAME_LABEL].as_str()), ("a", "default"));
    }

    #[test]
    fn objects_with_one_generate_name_stay_apart() {
        let job = object("batch/v1", "Job", json!({"generateName": "migrate-"}));
        assert_eq!(from_objects(vec![job.clone(), job], "default").seen(&kinds::JOB, "").count(), 2);
    }
}
