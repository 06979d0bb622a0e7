//! The Kubernetes CEL environment.
//!
//! ```text
//! let program = Env::kubernetes().variable("self").compile("self.replicas <= 5")?;
//! let inputs = [("self", &json)];
//! let holds = program.test(&Scope::new(&inputs))?;
//! ```
//!
//! The `cel` crate parses, and we evaluate its syntax tree. Its interpreter needs each object converted to its own
//! values and copies them in comprehensions, has no third result beside a value and an error, and differs from cel-go
//! on optionals, `has` and regular expressions. Ours reads the JSON where it lies.

mod collections;
mod compile;
mod env;
mod error;
mod eval;
mod function;
pub mod library;
mod operators;
pub mod regex;
mod scope;
#[cfg(test)]
mod tests;
mod trail;
mod tree;
mod value;

pub use collections::{Key, List, Map};
pub use env::{Env, Program};
pub use error::{CompileError, Error, NO_OVERLOAD, Result};
pub use function::{Call, Function};
pub use scope::{Inputs, Layered, Scope, Variables};
pub use value::{Opaque, Text, Type, Value};
