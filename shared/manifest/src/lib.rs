//! Reads and writes YAML and JSON as kubectl does.
//!
//! kubectl speaks YAML 1.1: `yes` is true, `0644` is octal and `<<` merges. serde_yaml speaks 1.2 and keeps no lines,
//! so it would both misread manifests and write strings such as `on` bare. Hence a loader and a writer of our own.

mod document;
mod error;
mod files;
mod json;
pub mod limits;
mod locate;
mod objects;
mod scalar;
mod template;
#[cfg(test)]
mod tests;
mod writer;
mod yaml;

pub use document::{Document, documents, read_documents};
pub use error::Error;
pub use files::{kustomize, list_files, read, read_text};
pub use locate::{locate, position};
pub use objects::parse;
pub use writer::{to_yaml, write_yaml};
