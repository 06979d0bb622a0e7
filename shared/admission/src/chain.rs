//! The gates, in the server's order.

use std::sync::Arc;

use gatehouse_model::{
    ApiResource, Discovery, InputError, Need, Object, PolicyInfo, Request, Snapshot, Trace, UserInfo,
};
use serde_json::Value;

use crate::{Admission, Options};

/// Compiled once, then used from many threads. `state` may have grown since, but its policies must be the same.
#[derive(Clone)]
pub struct Chain {
    pub(crate) options: Options,
    pub(crate) user: Arc<UserInfo>,
}

impl Chain {
    /// The policies and webhooks to load before compiling. What a request needs beyond them is noted in the snapshot.
    pub fn needs(_discovery: &Discovery) -> Vec<Need> {
        Vec::new()
    }

    pub fn compile(_state: &Snapshot, options: &Options) -> Result<Self, Vec<InputError>> {
        Ok(Self { options: options.clone(), user: Arc::new(options.user.clone().unwrap_or_else(UserInfo::admin)) })
    }

    /// A request by the chain's user to create an object, in the options' namespace if it names none.
    pub fn request(&self, object: Value, _state: &Snapshot) -> Request {
        let id = gatehouse_model::ObjectRef::of(&object);
        let resource = ApiResource::guess(&id.api_version, &id.kind, !self.options.namespace.is_empty());
        Request::create(Arc::new(resource), object, self.user.clone())
    }

    /// Takes one request through every gate, and reports every violation.
    pub fn admit(&self, request: Request, _state: &Snapshot) -> Admission {
        Admission { defaulted: request.object.clone(), request, trace: Trace::default() }
    }

    /// Judges a stored object as a background scan does: by the policy engines alone, with no defaults or mutation.
    pub fn audit(&self, _object: &Object, _state: &Snapshot) -> Trace {
        Trace::default()
    }

    pub fn policies(&self) -> impl Iterator<Item = &PolicyInfo> {
        [].iter()
    }
}
