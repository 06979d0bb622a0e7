//! The CEL libraries that Kyverno adds to Kubernetes'. A function is one line in a table.

mod data;
mod image;
mod math;

use gatehouse_cel::{Call, Env, Error, Function as F, Result, Type as T, Value, opaque};

/// What `resource.ToGVR` gives.
#[derive(Debug, PartialEq)]
pub struct Gvr {
    pub api_version: String,
    pub plural: String,
}

opaque!(Gvr, GVR, "resource.GVR");

const S: T = T::String;
const HTTP: T = T::Named("http.Context");

/// A namespaced policy's look-ups name no namespace.
pub fn env(namespaced: bool) -> Env {
    let libraries =
        [data::FUNCTIONS, image::FUNCTIONS, math::FUNCTIONS, OUTSIDE, if namespaced { OWN_NAMESPACE } else { CLUSTER }];
    libraries.into_iter().fold(gatehouse_cel_policy::env(), Env::library).variable("exceptions").bind_macro()
}

pub const GENERATOR: &[F] =
    &[F::host("generator.Apply", &[S, T::List], T::Bool), F::host("generator.Apply", &[T::List], T::Bool)];

const CLUSTER: &[F] = &[
    F::host("resource.Get", &[S, S, S, S], T::Map),
    F::host("resource.Get", &[GVR, S, S], T::Map),
    F::host("resource.List", &[S, S, S], T::Map),
    F::host("resource.List", &[S, S, S, T::Map], T::Map),
    F::host("resource.List", &[GVR, S], T::Map),
    F::host("resource.List", &[GVR, S, T::Map], T::Map),
];

const OWN_NAMESPACE: &[F] = &[
    F::host("resource.Get", &[S, S, S], T::Map),
    F::host("resource.Get", &[GVR, S], T::Map),
    F::host("resource.List", &[S, S], T::Map),
    F::host("resource.List", &[S, S, T::Map], T::Map),
    F::host("resource.List", &[GVR], T::Map),
    F::host("resource.List", &[GVR, T::Map], T::Map),
];

const OUTSIDE: &[F] = &[
    F::host("resource.ToGVR", &[S, S], GVR),
    F::host("image.GetMetadata", &[S], T::Any),
    F::global("resource.Post", &[S, S, T::Any], T::Map, |c| beyond(c, "sends a request to the API server")),
    F::global("resource.Post", &[S, S, S, T::Any], T::Map, |c| beyond(c, "sends a request to the API server")),
    F::global("globalContext.Get", &[S], T::Any, global_context),
    F::global("globalContext.Get", &[S, S], T::Any, global_context),
    F::global("http.Get", &[S], T::Any, http),
    F::global("http.Get", &[S, T::Map], T::Any, http),
    F::global("http.Post", &[S, T::Any], T::Any, http),
    F::global("http.Post", &[S, T::Any, T::Map], T::Any, http),
    F::global("http.Client", &[S], HTTP, http),
    F::method("Get", &[HTTP, S], T::Any, http),
    F::method("Get", &[HTTP, S, T::Map], T::Any, http),
    F::method("Post", &[HTTP, S, T::Any], T::Any, http),
    F::method("Post", &[HTTP, S, T::Any, T::Map], T::Any, http),
    F::global("random", &[], S, |c| beyond(c, "gives another text each time")),
    F::global("random", &[S], S, |c| beyond(c, "gives another text each time")),
    F::global("x509.decode", &[S], T::Any, |c| beyond(c, "is not supported")),
];

fn beyond<'a>(call: &Call<'_, 'a>, why: &str) -> Result<Value<'a>> {
    Err(Error::unknown(format!("{}() {why}", call.name)))
}

/// The URL is left out of the reason, since it may hold a token.
fn http<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    beyond(call, "calls a URL, which is never contacted")
}

fn global_context<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    beyond(call, &format!("reads the GlobalContextEntry {}, which only Kyverno holds", call.str(0)))
}
