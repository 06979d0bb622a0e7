//! End-to-end tests that drive the built plugin.

#![allow(clippy::unwrap_used)]

mod cel_policies;
mod chain;
mod docs;
mod explain;
mod gatekeeper;
mod kyverno;
mod live;
mod pod_security;
mod secrets;
mod suites;
mod vault;
