//! Admission policies written in CEL, and the matching they share with webhooks.
//!
//! The stages are [`ValidatingPolicies`], [`MutatingPolicies`] and [`Webhooks`]. Other engines build on their parts:
//!
//! ```text
//! let block = Validations::compile(env().variable("params"), spec, "spec", Keys::POLICY)?;
//! let admission = Admission::new(request, context);
//! let evaluation = block.evaluate(&Layered(&admission, &[("params", params)]), request.subject());
//! ```

mod binding;
mod conditions;
mod inputs;
mod matching;
mod mutating;
mod mutation;
mod params;
mod patch;
mod policy;
mod read;
#[cfg(test)]
mod tests;
mod validating;
mod validations;
mod webhook;

pub use binding::{ValidationAction, implied_binding};
pub use conditions::{MatchConditions, compile_variables};
pub use gatehouse_cel::{Error, Layered};
pub use inputs::{Admission, env};
pub use matching::{FailurePolicy, Match, MatchPolicy, MatchResources, Miss, Rule};
pub use mutating::MutatingPolicies;
pub use mutation::Mutation;
pub use params::{ParamKind, ParamRef};
pub use policy::blame;
pub use read::{Problem, Problems, read};
pub use validating::ValidatingPolicies;
pub use validations::{Evaluation, Failure, Keys, Validations, Violation};
pub use webhook::{Call, ClientConfig, ServiceRef, Webhook, Webhooks};
