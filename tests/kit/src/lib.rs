//! The test control plane, and mocks for webhooks and faults.

// A helper that cannot do its job should fail the test that called it.
#![allow(clippy::unwrap_used)]

mod plane;
pub mod proxy;
mod run;
pub mod webhook;

pub use plane::ControlPlane;
pub use run::{Run, eventually, plugin, project_root, run, run_with_input};

#[allow(deprecated, reason = "the plugins use ring too")]
fn crypto() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
