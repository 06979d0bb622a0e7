//! Objects, cluster state, admission requests and findings, with no I/O.

pub mod allocations;
pub mod discovery;
pub mod finding;
pub mod json;
pub mod kinds;
pub mod object;
pub mod quantity;
pub mod request;
pub mod selector;
pub mod snapshot;
pub mod stage;
pub mod step;
pub mod suggest;
mod text;
pub mod user;
pub mod workload;

pub use discovery::{ApiResource, Discovery};
pub use finding::{Finding, Severity};
pub use json::Json;
pub use kinds::GroupKind;
pub use object::{InputError, Object, ObjectRef, Origin, SourceFile};
pub use quantity::Quantity;
pub use request::{Operation, Request};
pub use selector::{LabelSelector, Labels};
pub use snapshot::{Gap, Lookup, Need, Provenance, Snapshot};
pub use stage::{Context, Effect, Mode, PolicyInfo, RuleInfo, RuleType, Stage, Trace};
pub use step::{Action, Outcome, Source, Step, Verdict};
pub use text::Text;
pub use user::{Access, Authorizer, UserInfo};
