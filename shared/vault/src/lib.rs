//! The Vault Agent Injector: what it would add to a Pod, where it would refuse, and where it would silently do nothing.

mod agent;
mod annotations;
mod config;
mod container;
mod defaults;
mod inject;
mod install;
mod mistakes;
mod secrets;
mod stage;
#[cfg(test)]
mod tests;

pub use inject::{asks_for_agent, missing_agent};
pub use install::Install;
pub use stage::VaultInjector;
