//! The Pod Security Standards, and the admission plugin that applies them by Namespace label.

mod checks;
mod labels;
mod pod;
mod stage;
mod standard;
mod tightening;
mod violation;

pub use checks::{CHECKS, Check, check, checks};
pub use labels::{LABEL_PREFIX, NamespacePolicy};
pub use stage::PodSecurity;
pub use standard::{Level, Standard, Version};
pub use violation::{Container, Offence, Violation};
