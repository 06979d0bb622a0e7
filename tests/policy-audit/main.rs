//! End-to-end tests that drive the built plugin.

#![allow(clippy::unwrap_used)]

mod exceptions;
mod formats;
mod kit;
mod live;
mod readiness;
mod scan;
mod summary;
