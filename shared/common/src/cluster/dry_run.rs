//! Writes that the server judges and does not store.

use std::sync::Arc;

use gatehouse_model::{ApiResource, UserInfo};
use http::Method;
use serde_json::Value;

use super::client::{Call, JSON, is_path_segment, resource_path};
use super::{Client, Error, Reply, side_by_side};

#[derive(Clone, Debug)]
pub enum Change {
    Create(Value),
    /// Server-side apply, taking over fields that others manage. It creates the object if there is none.
    Apply(Value),
    /// Replaces the whole object.
    Update(Value),
    MergePatch(Value),
    /// What client-side `kubectl apply` sends for a built-in kind.
    StrategicMergePatch(Value),
    Delete,
}

#[derive(Clone, Debug)]
pub struct DryRun {
    pub resource: Arc<ApiResource>,
    /// Ignored for a cluster-scoped resource.
    pub namespace: String,
    /// Ignored on create, where the object names itself.
    pub name: String,
    pub change: Change,
    /// Whom to impersonate for this request alone.
    pub user: Option<UserInfo>,
}

impl Client {
    /// A refusal is a [`Reply`] too. An error means that the server gave no verdict.
    pub fn dry_run(&self, request: &DryRun) -> Result<Reply, Error> {
        // As kubectl's own field manager, an apply also removes the fields that an earlier `kubectl apply` set.
        const WRITE: &str = "dryRun=All&fieldValidation=Strict&fieldManager=kubectl";
        let (method, content_type, object) = match &request.change {
            Change::Create(object) => (Method::POST, JSON, Some(object)),
            Change::Apply(object) => (Method::PATCH, "application/apply-patch+yaml", Some(object)),
            Change::Update(object) => (Method::PUT, JSON, Some(object)),
            Change::MergePatch(patch) => (Method::PATCH, "application/merge-patch+json", Some(patch)),
            Change::StrategicMergePatch(patch) => {
                (Method::PATCH, "application/strategic-merge-patch+json", Some(patch))
            }
            Change::Delete => (Method::DELETE, JSON, None),
        };
        let query = match request.change {
            Change::Apply(_) => format!("{WRITE}&force=true"),
            Change::Delete => "dryRun=All".into(),
            _ => WRITE.into(),
        };
        let name = (method != Method::POST).then_some(request.name.as_str());
        let namespace = request.resource.namespaced.then_some(request.namespace.as_str());
        if let Some(invalid) = name.into_iter().chain(namespace).find(|name| !is_path_segment(name)) {
            return Err(Error::NotSent(format!("{invalid:?} is not a valid name")));
        }
        let path = format!("{}?{query}", resource_path(&request.resource, &request.namespace, name.unwrap_or("")));
        let body = object.map(Value::to_string).unwrap_or_default().into();
        let client = request.user.as_ref().map_or_else(|| self.clone(), |user| self.impersonating(user));
        Reply::of(&client.send(&Call { method, content_type, body, ..Call::get(&path, JSON) })?)
    }

    /// Side by side, with the replies in the order of the requests.
    pub fn dry_run_all(&self, requests: &[DryRun]) -> Vec<Result<Reply, Error>> {
        side_by_side(requests, |request| self.dry_run(request))
    }
}
