//! The Vault Agent Injector.

mod install;
mod stage;

pub use install::Install;
pub use stage::{VaultInjector, asks_for_agent, missing_agent};
