//! Errors, warnings and notes on stderr.

use std::fmt::{self, Display};
use std::io::Write;

use gatehouse_model::{InputError, Origin};

use crate::render::{Tone, paint_stderr, safe_lines};

/// Broken objects as one error: `compile(…).map_err(InputErrors)?`. Each is printed with its field's line.
#[derive(Debug)]
pub struct InputErrors(pub Vec<InputError>);

impl std::error::Error for InputErrors {}

impl Display for InputErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(describe).collect::<Vec<_>>().join("\n"))
    }
}

/// The error's text, with the line of its field in place of the line of its object.
pub fn describe(error: &InputError) -> String {
    let mut error = error.clone();
    let found = gatehouse_manifest::locate(&error.origin, error.field.as_deref().unwrap_or_default());
    if let (Origin::File { line, .. }, Some(found)) = (&mut error.origin, found) {
        *line = found;
    }
    error.to_string()
}

pub fn warn(message: impl Display) {
    say("warning:", Tone::Warn, &message.to_string());
}

pub fn note(message: impl Display) {
    say("note:", Tone::Dim, &message.to_string());
}

pub(super) fn report(error: &anyhow::Error) {
    if let Some(InputErrors(errors)) = error.chain().next().and_then(|top| top.downcast_ref()) {
        return errors.iter().for_each(|error| say("error:", Tone::Bad, &describe(error)));
    }
    let mut text = String::new();
    for cause in error.chain() {
        let cause = cause.downcast_ref().map_or_else(|| cause.to_string(), describe);
        // Many libraries repeat their source in their own message.
        if !text.contains(&cause) {
            text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
        }
    }
    say("error:", Tone::Bad, &text);
}

fn say(label: &str, tone: Tone, message: &str) {
    // There is nowhere to report a closed stderr, and `eprintln!` would panic.
    _ = writeln!(std::io::stderr().lock(), "{} {}", paint_stderr(label, tone), safe_lines(message));
}
