//! Recognises Helm templates that were not rendered.

use crate::Error;
use crate::document::Piece;

pub const ADVICE: &str =
    "this is an unrendered Helm template: render it first, as in `helm template CHART | kubectl … -f -`";

/// Whether the text holds a Go template action. Kyverno's `{{ request.object }}` is not one.
pub fn has_action(text: &str) -> bool {
    const STARTS: [&str; 16] = [
        ".",
        "$",
        "/*",
        "include ",
        "template ",
        "if ",
        "else",
        "end ",
        "range ",
        "with ",
        "define ",
        "toYaml ",
        "tpl ",
        "default ",
        "required ",
        "printf ",
    ];
    text.split("{{")
        .skip(1)
        .any(|action| action.starts_with("- ") || STARTS.iter().any(|start| action.trim_start().starts_with(start)))
}

/// The error for a fault at a line of a piece. A template action there, or on a bare line before, is the real cause.
pub(crate) fn blame(piece: Piece<'_>, line: usize, cause: &str) -> Error {
    let lines: Vec<&str> = piece.text.lines().take(line).collect();
    // A valid manifest may hold templates for Vault or Prometheus, but only in quotes or in a block scalar.
    let in_a_block = lines.iter().any(|text| text.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']));
    let bare = lines.iter().position(|text| !in_a_block && text.trim_start().starts_with("{{") && has_action(text));
    match bare {
        Some(index) => piece.error(index + 1, ADVICE),
        None if lines.last().is_some_and(|text| has_action(text)) => piece.error(lines.len(), ADVICE),
        None if lines.iter().rev().take(3).any(|text| text.contains('\u{a0}')) => {
            piece.error(lines.len(), format!("{cause}; a no-break space (U+00A0) here or just above is not a space"))
        }
        None => piece.error(line.min(lines.len()), cause),
    }
}
