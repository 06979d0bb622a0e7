//! The Vault Agent Injector.
