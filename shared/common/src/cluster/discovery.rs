//! Asks the server which resources it serves.

use gatehouse_model::discovery::Subresource;
use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{ApiResource, Discovery, Json};
use serde_json::Value;

use super::client::Call;
use super::{Client, Error, side_by_side};

const ACCEPT: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                      application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// A group, and the resources of one of its versions unless that is broken.
type GroupVersion = (String, Option<Vec<ApiResource>>);

impl Client {
    /// A group that does not answer is recorded as broken, and the rest is still there.
    pub fn discovery(&self) -> Result<Discovery, Error> {
        let mut discovery = Discovery::default();
        for versions in side_by_side(&["/api", "/apis"], |root| self.group_versions(root)) {
            for (group, resources) in versions? {
                match resources {
                    Some(resources) => resources.into_iter().for_each(|resource| discovery.add(resource)),
                    None if discovery.broken_groups.contains(&group) => {}
                    None => discovery.broken_groups.push(group),
                }
            }
        }
        Ok(discovery)
    }

    fn group_versions(&self, root: &str) -> Result<Vec<GroupVersion>, Error> {
        let index: Value = serde_json::from_slice(&self.read(&Call::get(root, ACCEPT))?)?;
        // Some gateways in front of a cluster pass on only the older form, which takes a request for each version.
        let api_versions: Vec<&str> = match index["kind"].text() {
            "APIGroupDiscoveryList" => return Ok(index["items"].items().iter().flat_map(aggregated).collect()),
            "APIVersions" => index["versions"].texts().collect(),
            "APIGroupList" => {
                let versions = index["groups"].items().iter().flat_map(|group| group["versions"].items());
                versions.map(|version| version["groupVersion"].text()).collect()
            }
            _ => return Err(Error::Malformed(format!("{root} is not the index of a Kubernetes API"))),
        };
        Ok(side_by_side(&api_versions, |api_version| {
            let list = self.get_json(&format!("{root}/{api_version}")).ok().filter(|list| list["resources"].is_array());
            (split_api_version(api_version).0.to_owned(), list.map(|list| unaggregated(api_version, &list)))
        }))
    }
}

fn strings(list: &Value) -> Vec<String> {
    list.texts().map(Into::into).collect()
}

fn aggregated(group: &Value) -> impl Iterator<Item = GroupVersion> {
    let name = group["metadata"]["name"].text();
    group["versions"].items().iter().map(move |version| {
        let subresource =
            |entry: &Value| Subresource { name: entry["subresource"].text().into(), verbs: strings(&entry["verbs"]) };
        let resource = |entry: &Value| ApiResource {
            group: name.into(),
            version: version["version"].text().into(),
            kind: entry["responseKind"]["kind"].text().into(),
            plural: entry["resource"].text().into(),
            singular: entry["singularResource"].text().into(),
            namespaced: entry["scope"] == "Namespaced",
            verbs: strings(&entry["verbs"]),
            short_names: strings(&entry["shortNames"]),
            subresources: entry["subresources"].items().iter().map(subresource).collect(),
        };
        let current = version["freshness"] != "Stale";
        (name.to_owned(), current.then(|| version["resources"].items().iter().map(resource).collect()))
    })
}

fn unaggregated(api_version: &str, list: &Value) -> Vec<ApiResource> {
    let entries = list["resources"].items();
    let resource = |entry: &Value| {
        let plural = entry["name"].text();
        let subresource = |other: &Value| {
            let name = other["name"].text().strip_prefix(plural)?.strip_prefix('/')?;
            Some(Subresource { name: name.into(), verbs: strings(&other["verbs"]) })
        };
        ApiResource {
            plural: plural.into(),
            singular: entry["singularName"].text().into(),
            verbs: strings(&entry["verbs"]),
            short_names: strings(&entry["shortNames"]),
            subresources: entries.iter().filter_map(subresource).collect(),
            ..ApiResource::guess(api_version, entry["kind"].text(), entry["namespaced"] == true)
        }
    };
    entries.iter().filter(|entry| !entry["name"].text().contains('/')).map(resource).collect()
}
