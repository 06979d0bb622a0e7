//! The admission chain and the built-in admission plugins.

mod access;
mod answer;
mod bundle;
mod chain;
mod masking;
mod observed;
mod options;
mod order;
mod plugins;
mod pods;
mod quota;
mod request;
#[cfg(test)]
mod tests;
mod types;

pub use answer::{Admission, Pods, Simulated};
pub use bundle::simulate;
pub use chain::Chain;
pub use gatehouse_schema::NOT_SIMULATED;
pub use masking::could_read_env_values;
pub use observed::Observed;
pub use options::{Intent, Options};
pub use plugins::is_beyond_dry_run;
