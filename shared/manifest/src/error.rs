//! A file that cannot be read.

use gatehouse_model::Origin;

/// The message never quotes a value from the file, which could be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Error {
    pub fn new(file: impl ToString, line: Option<usize>, message: impl ToString) -> Self {
        Self { file: file.to_string(), line, message: message.to_string() }
    }

    /// An error at the line of a field. An empty `field` is the whole document.
    pub fn at(origin: &Origin, field: &str, message: impl std::fmt::Display) -> Self {
        let message = if field.is_empty() { message.to_string() } else { format!("{field}: {message}") };
        match origin {
            Origin::File { file, .. } => Self::new(&file.name, crate::locate(origin, field), message),
            other => Self::new(other, None, message),
        }
    }
}
