//! Everything that a suite brings: policies, requests, and the cluster that they meet in.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use gatehouse_common::state::default_cluster;
use gatehouse_kyverno::{RuleValues, Supplied};
use gatehouse_manifest::{Document, read_documents};
use gatehouse_model::user::BoundRoles;
use gatehouse_model::{
    Access, ApiResource, Authorizer, Json, Need, Object, Origin, Provenance, Request, Snapshot, UserInfo, kinds,
};
use serde_json::{Value, json};

use super::spec::{Requester, Test, ValuesFile, as_go_reads};

pub struct World {
    /// Policies, bindings and exceptions, in the order of their files.
    pub policies: Vec<Object>,
    pub requests: Vec<Request>,
    /// What mutate-existing rules may change, beside the requests' own objects.
    pub targets: Vec<Object>,
    /// The name of the `jsonPayload`, and its content.
    pub payload: Option<(String, Value)>,
    /// What the suite gives as the cluster. What it does not hold is absent.
    pub cluster: Snapshot,
    /// The same with the objects under test, which rules may take as targets, sources and parameters.
    pub with_resources: Snapshot,
    pub supplied: Supplied,
    pub roles: Roles,
}

pub struct Roles(BoundRoles);

impl Authorizer for Roles {
    fn allows(&self, _: &UserInfo, _: &Access<'_>) -> Result<bool, String> {
        Err("a kyverno-test.yaml has no RBAC".into())
    }

    fn bound_roles(&self, _: &UserInfo) -> Result<BoundRoles, String> {
        Ok(self.0.clone())
    }
}

static EMPTY_CLUSTER: LazyLock<Snapshot> = LazyLock::new(|| {
    let discovery = default_cluster().discovery().clone();
    let mut cluster = Snapshot::new(Provenance::Files, discovery.clone());
    discovery.resources().iter().for_each(|resource| cluster.mark_loaded(Need::all(resource.group_kind())));
    cluster
});

pub fn read<'p>(folder: &Path, files: impl IntoIterator<Item = &'p PathBuf>) -> Result<Vec<Object>> {
    Ok(gatehouse_manifest::read(files.into_iter().map(|file| folder.join(file)))?)
}

/// The first document of a file that is not a manifest.
fn side_file(path: PathBuf) -> Result<Document> {
    let mut document =
        read_documents(path)?.into_iter().next().unwrap_or(Document { value: json!({}), origin: Origin::BuiltIn });
    as_go_reads(&mut document.value);
    Ok(document)
}

fn embedded(document: &Document) -> impl Iterator<Item = Object> {
    document.value["spec"]["resources"].items().iter().map(|value| Object::from_value(value, document.origin.clone()))
}

/// Kyverno's CLI puts every object that names no namespace in `default`, even one of a kind that has none.
pub fn in_default(object: &Object) -> Object {
    if object.namespace().is_empty() { object.in_namespace("default") } else { object.clone() }
}

/// The resource of an object's kind. One that no CRD describes is taken to be as the object suggests.
fn serve(cluster: &mut Snapshot, object: &Object) -> Arc<ApiResource> {
    if let Some(known) = cluster.discovery().find(object.api_version(), object.kind()) {
        return known.clone();
    }
    let namespaced = cluster.discovery().preferred(&object.group_kind()).is_none_or(|other| other.namespaced);
    let guessed = ApiResource::guess(object.api_version(), object.kind(), namespaced);
    cluster.discovery_mut().add(guessed.clone());
    cluster.mark_loaded(Need::all(object.group_kind()));
    guessed.into()
}

fn store(cluster: &mut Snapshot, object: &Object) {
    let namespaced = serve(cluster, object).namespaced;
    cluster.insert(if namespaced { in_default(object) } else { object.in_namespace("") });
}

impl World {
    pub fn load(test: &Test, folder: &Path) -> Result<Self> {
        let values = match &test.variables {
            Some(file) => side_file(folder.join(file))?.parse()?,
            None => test.values.clone().unwrap_or_default(),
        };
        let requester: Requester = match &test.userinfo {
            Some(file) => side_file(folder.join(file))?.parse()?,
            None => Requester::default(),
        };
        let mut supplied = supplied(&values, !test.cluster_resources.is_empty());
        let (resources, targets) = (read(folder, &test.resources)?, read(folder, &test.target_resources)?);

        let mut given = Vec::new();
        for file in &test.cluster_resources {
            let document = side_file(folder.join(file))?;
            given.extend(read(folder, &document.value["spec"]["crds"].texts().map(Into::into).collect::<Vec<_>>())?);
            given.extend(embedded(&document));
        }
        if let Some(file) = &test.context {
            let document = side_file(folder.join(file))?;
            given.extend(embedded(&document));
            let images = document.value["spec"]["images"].items().iter();
            supplied.images.extend(images.map(|image| (image["image"].text().to_owned(), image.clone())));
        }
        let sources = test.results.iter().filter_map(|expected| expected.clone_source_resource.as_ref());
        given.extend(read(folder, sources.chain(&test.param_resources))?);
        // The values' word on a Namespace comes last, so it stands.
        let own_namespaces = resources.iter().filter(|object| object.is(&kinds::NAMESPACE)).cloned();
        let given = own_namespaces.chain(given).chain(targets.iter().cloned()).chain(namespaces(&values));
        let mut cluster = EMPTY_CLUSTER.clone();
        given.for_each(|object| store(&mut cluster, &object));

        let (user, mut seen) = (Arc::new(requester.user_info), HashSet::new());
        let resources: Vec<Object> =
            resources.iter().map(in_default).filter(|object| seen.insert(object.id().clone())).collect();
        let requests = resources.iter().map(|object| request(object, &user, &values, &mut cluster)).collect();
        let mut with_resources = cluster.clone();
        resources
            .iter()
            .filter(|object| !object.is(&kinds::NAMESPACE))
            .for_each(|object| store(&mut with_resources, object));
        let payload = test.json_payload.as_ref().map(|file| -> Result<_> {
            let content = read_documents(folder.join(file))?.pop().map(|document| document.value).unwrap_or_default();
            Ok((file.display().to_string(), content))
        });
        Ok(Self {
            policies: read(folder, test.policies.iter().chain(&test.exceptions))?,
            requests,
            targets: targets.iter().map(in_default).collect(),
            payload: payload.transpose()?,
            cluster: if supplied.has_cluster { with_resources.clone() } else { cluster },
            with_resources,
            supplied,
            roles: Roles(BoundRoles { roles: requester.roles, cluster_roles: requester.cluster_roles }),
        })
    }
}

fn request(object: &Object, user: &Arc<UserInfo>, values: &ValuesFile, cluster: &mut Snapshot) -> Request {
    let mut request = Request::create(serve(cluster, object), object.to_value(), user.clone());
    request.namespace = object.namespace().into();
    let own = (object.group(), kinds::split_api_version(object.api_version()).1, object.kind());
    for mapping in &values.subresources {
        let (part, parent) = (&mapping.subresource, &mapping.parent_resource);
        if own == (&part.group, &part.version, &part.kind) {
            let api_version = format!("{}/{}", parent.group, parent.version);
            request.resource = ApiResource::guess(api_version.trim_start_matches('/'), &parent.kind, true).into();
            request.subresource = part.name.rsplit('/').next().unwrap_or_default().into();
        }
    }
    request
}

fn namespaces(values: &ValuesFile) -> impl Iterator<Item = Object> {
    let labelled =
        values.namespace_selector.iter().map(|one| json!({"metadata": {"name": one.name, "labels": one.labels}}));
    labelled.chain(values.namespaces.iter().cloned()).map(|mut namespace| {
        *namespace.at_mut(&["apiVersion"]) = "v1".into();
        namespace["kind"] = "Namespace".into();
        Object::from_value(&namespace, Origin::BuiltIn)
    })
}

fn supplied(values: &ValuesFile, has_cluster: bool) -> Supplied {
    let mut supplied = Supplied { globals: values.global_values.clone(), has_cluster, ..Supplied::default() };
    for policy in &values.policies {
        let own = supplied.policies.entry(policy.name.clone()).or_default();
        for resource in &policy.resources {
            own.resources.entry(resource.name.clone()).or_default().extend(resource.values.clone());
        }
        for rule in &policy.rules {
            let given = || RuleValues { values: rule.values.clone(), foreach: rule.foreach_values.clone() };
            own.rules.entry(rule.name.clone()).or_insert_with(given);
        }
    }
    supplied
}
