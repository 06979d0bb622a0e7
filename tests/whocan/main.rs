//! End-to-end tests that drive the built plugin.

#![allow(clippy::unwrap_used)]

mod access;
mod connections;
mod faults;
mod files;
mod release;
mod whoami;
