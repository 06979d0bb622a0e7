//! The read-only cluster client. Every call blocks; [`side_by_side`] runs many at once.

mod args;
mod client;
mod credential;
mod discovery;
mod dry_run;
mod error;
mod exec;
mod kubeconfig;
mod list;
mod oidc;
mod proxy;
mod read_only;
mod review;
mod secret;
#[cfg(test)]
mod tests;
mod tls;
mod transport;

pub use args::ConnectionArgs;
pub use client::{Client, Reply, side_by_side};
pub use credential::{Credential, CredentialSource, token_claims};
pub use dry_run::{Change, DryRun};
pub use error::Error;
pub use kubeconfig::Target;
pub use review::{Decision, TokenReview};
pub use secret::strip_copies;
