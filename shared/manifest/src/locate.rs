//! Finds the line of a field by reading its object again, so that no positions need be kept.

use gatehouse_model::Origin;
use granit_parser::{Event, Parser};

/// The line of a field, or of its nearest parent that is written out. `None` for an object that is not from a file.
///
/// `field` is as in `spec.containers[0].image`. A key may hold dots, bare or in brackets, and `/spec/containers/0`
/// works too.
pub fn locate(origin: &Origin, field: &str) -> Option<usize> {
    let Origin::File { file, line, offset } = origin else { return None };
    let Some((before, text)) = file.text.split_at_checked(*offset).filter(|_| !field.is_empty()) else {
        return Some(*line);
    };
    // An item of a List starts in mid-line, and its first key must line up with the rest.
    let indent = if text.starts_with('{') { 0 } else { before.bytes().rev().take_while(|b| b" -".contains(b)).count() };
    let mut options = crate::yaml::options();
    options.emit_unresolved_aliases = true;
    let parser = Parser::new_from_iter_with_options(std::iter::repeat_n(' ', indent).chain(text.chars()), options);
    let mut events = parser.map_while(Result::ok).map(|(event, span)| (event, span.start.line()));
    let mut best = Best { unmatched: field.len(), line: 1 };
    if let Some((root, _)) = events.find(|(event, _)| event.is_node()) {
        walk(&mut events, &root, Some(field), &mut best);
    }
    Some(line + best.line - 1)
}

/// `file:line` for a field, or what else the origin is.
pub fn position(origin: &Origin, field: Option<&str>) -> String {
    match (origin, locate(origin, field.unwrap_or_default())) {
        (Origin::File { file, .. }, Some(line)) => format!("{}:{line}", file.name),
        _ => origin.to_string(),
    }
}

struct Best {
    unmatched: usize,
    line: usize,
}

/// Consumes the node that `start` opens. `path` is what is left to find inside it, if it is on the way.
fn walk<'a>(
    events: &mut impl Iterator<Item = (Event<'a>, usize)>,
    start: &Event<'a>,
    path: Option<&str>,
    best: &mut Best,
) -> Option<()> {
    let is_map = matches!(start, Event::MappingStart { .. });
    if !is_map && !matches!(start, Event::SequenceStart { .. }) {
        return Some(());
    }
    for index in 0_usize.. {
        let (mut event, line) = events.next()?;
        if !event.is_node() {
            break;
        }
        let rest = path.and_then(|path| match is_map {
            true => after(path, event.scalar()?.0),
            false => after(path, &index.to_string()),
        });
        // Of two equal keys, the later is the one in force.
        if let Some(rest) = rest.filter(|rest| rest.len() <= best.unmatched) {
            *best = Best { unmatched: rest.len(), line };
        }
        if is_map {
            walk(events, &event, None, best)?;
            event = events.next()?.0;
        }
        walk(events, &event, rest, best)?;
    }
    Some(())
}

/// The rest of the path, if its first step is `key`.
fn after<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    if let Some(inside) = path.strip_prefix('[') {
        return inside
            .trim_start_matches(['"', '\''])
            .strip_prefix(key)?
            .trim_start_matches(['"', '\''])
            .strip_prefix(']');
    }
    let rest = path.strip_prefix(['.', '/']).unwrap_or(path).strip_prefix(key)?;
    (rest.is_empty() || rest.starts_with(['.', '/', '['])).then_some(rest)
}
