//! The admission chain and the built-in admission plugins.

mod answer;
mod bundle;
mod chain;
mod masking;
mod options;
mod pods;

pub use answer::{Admission, Pods, Simulated};
pub use bundle::simulate;
pub use chain::Chain;
pub use gatehouse_schema::NOT_SIMULATED;
pub use masking::could_read_env_values;
pub use options::{Intent, Options};
