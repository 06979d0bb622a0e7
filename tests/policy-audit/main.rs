//! End-to-end tests that drive the built plugin.

#![allow(clippy::unwrap_used)]

mod audit;
mod doctor;
