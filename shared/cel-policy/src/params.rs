//! The objects that a policy reads as `params`.

use std::borrow::Cow;

use gatehouse_cel::{Error, Result};
use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{ApiResource, GroupKind, LabelSelector, Object, Origin, Provenance, Snapshot, kinds};
use gatehouse_schema::Schema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ParamRef {
    pub name: String,
    pub namespace: String,
    pub selector: Option<LabelSelector>,
    parameter_not_found_action: NotFound,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
enum NotFound {
    Allow,
    #[default]
    Deny,
}

impl ParamKind {
    /// Plain files may hold parameters without their CRD.
    pub fn resource(&self, state: &Snapshot) -> Result<ApiResource> {
        let Self { api_version, kind } = self;
        let (group, version) = split_api_version(api_version);
        if let Some(served) = state.discovery().find(api_version, kind) {
            return Ok(ApiResource::clone(served));
        }
        match state.seen(&GroupKind::new(group, kind), "").next() {
            Some(held) => Ok(ApiResource::guess(api_version, kind, !held.namespace().is_empty())),
            None if state.provenance() == Provenance::Files => {
                Err(Error::unknown(format!("the files hold no {kind}, which it takes as parameters")))
            }
            None if state.discovery().broken_groups.iter().any(|broken| broken == group) => {
                Err(Error::unknown(format!("the API group {group} of its parameters is not answering")))
            }
            None => Err(Error::failed(format!(
                "failed to find resource referenced by paramKind: '{group}/{version}, Kind={kind}'"
            ))),
        }
    }

    /// The policy runs once for each. `namespace` is the request's.
    pub fn collect<'s>(
        &self,
        reference: &ParamRef,
        namespace: &str,
        state: &'s Snapshot,
    ) -> Result<Vec<Cow<'s, Value>>> {
        let resource = self.resource(state)?;
        let namespace = match (resource.namespaced, reference.namespace.as_str()) {
            (true, "") if namespace.is_empty() => {
                return Err(Error::failed(
                    "cannot use namespaced paramRef in policy binding that matches cluster-scoped resources",
                ));
            }
            (true, "") => namespace,
            (true, given) | (false, given @ "") => given,
            (false, _) => {
                return Err(Error::failed("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"));
            }
        };
        let found = reference.find(&resource.group_kind(), namespace, state).map_err(Error::Unknown)?;
        if found.is_empty() && reference.parameter_not_found_action == NotFound::Deny {
            return Err(Error::failed("no params found for policy binding with `Deny` parameterNotFoundAction"));
        }
        // The server would have given a custom resource from a file its CRD's defaults.
        let has_crd = state.held(&kinds::CRD, "", &resource.qualified()).is_some();
        let stored = |object: &'s Object| {
            let mut json = Cow::Borrowed(object.json());
            if has_crd && matches!(object.origin(), Origin::File { .. }) {
                Schema::of(state, &resource).apply_defaults(json.to_mut());
            }
            json
        };
        Ok(found.into_iter().map(stored).collect())
    }
}

impl ParamRef {
    fn find<'s>(
        &self,
        kind: &GroupKind,
        namespace: &str,
        state: &'s Snapshot,
    ) -> std::result::Result<Vec<&'s Object>, String> {
        let names = match &self.selector {
            None => vec![self.name.as_str()],
            Some(selector) => {
                let mut listed = state.list(kind, namespace)?;
                // The server's order is arbitrary, and the Kyverno CLI's is that of the files.
                listed.sort_by_key(|object| match object.origin() {
                    Origin::File { file, line, .. } => Some((&file.name, *line)),
                    _ => None,
                });
                listed.into_iter().filter(|object| selector.matches(object.labels())).map(Object::name).collect()
            }
        };
        names.into_iter().filter_map(|name| state.content(kind, namespace, name).known().transpose()).collect()
    }
}
