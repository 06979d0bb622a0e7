//! Builds JSON trees from YAML events, with kubectl's rules for separators, aliases, merges and keys.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::*;
use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};
use serde_json::{Map, Value};

use crate::document::{Piece, Sink};
use crate::scalar::{self, Plain};
use crate::{Document, Error, limits, template};

/// kubectl cuts at every line that starts with `---` before it parses, so documents can be read side by side.
pub fn split(whole: Piece<'_>) -> Result<Vec<Piece<'_>>, Error> {
    let text = whole.text;
    let separators = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|at| at + 1);
    let (mut pieces, mut last, mut start) = (Vec::new(), whole, 0);
    for at in text.starts_with("---").then_some(0).into_iter().chain(separators) {
        last = last.later(&text[start..at]);
        pieces.push(last);
        start = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
        let rest = text[at + 3..start].trim();
        if !rest.is_empty() && !rest.starts_with('#') {
            return Err(last.later(&text[at..]).error(1, "only a comment may follow the document separator ---"));
        }
    }
    pieces.push(last.later(&text[start..]));
    pieces.retain(|piece| !piece.text.is_empty());
    Ok(pieces)
}

pub fn options() -> Options {
    granit_parser::options! { emit_comments: false }
}

pub fn load<S: Sink>(piece: Piece<'_>, sink: &S) -> Result<Vec<S::Item>, Error> {
    refuse_control_characters(piece)?;
    let mut loader = Loader {
        parser: Parser::new_from_str_with_options(piece.text, options()),
        piece,
        sink,
        items: Vec::new(),
        anchors: HashMap::new(),
        size: 0,
        deepest: 0,
        copy_budget: piece.text.len().saturating_mul(limits::ALIAS_RATIO).min(piece.text.len() + limits::ALIAS_BYTES),
    };
    let mut found = None;
    loop {
        match loader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (event, place) if event.is_node() && found.is_some() => {
                let fix =
                    if piece.text.contains("\r---") { "end lines with LF or CRLF" } else { "put a --- line before it" };
                return Err(loader.fail(place, &format!("kubectl would drop this document: {fix}")));
            }
            (event, place) if event.is_node() => found = Some(loader.document(event, place, 0)?),
            _ => {}
        }
    }
    found.filter(|found| !found.value.is_null()).map_or(Ok(Vec::new()), |found| sink.document(found, loader.items))
}

fn refuse_control_characters(piece: Piece<'_>) -> Result<(), Error> {
    let control = |byte: u8| byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n' | b'\r');
    // A fold with no early exit is compiled to vector instructions.
    if !piece.text.bytes().fold(false, |found, byte| found | control(byte)) {
        return Ok(());
    }
    let at = piece.text.bytes().position(control).unwrap_or_default();
    let message = match piece.text.as_bytes()[at] {
        0 => "holds a NUL byte: save it as UTF-8, or as UTF-16 with a byte order mark".to_owned(),
        byte => format!("holds the control character {byte:#04x}, which YAML does not allow"),
    };
    Err(piece.later(&piece.text[at..]).error(1, message))
}

/// Where an event starts in its piece. The parser's own span is too large to pass around.
#[derive(Clone, Copy)]
struct Place {
    line: usize,
    offset: usize,
}

struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

struct Loader<'a, S: Sink> {
    parser: Parser<'a, StrInput<'a>>,
    piece: Piece<'a>,
    sink: &'a S,
    items: Vec<S::Item>,
    anchors: HashMap<usize, Anchored>,
    /// Roughly the bytes of JSON built so far, by which anchors are weighed.
    size: usize,
    /// The deepest level reached inside the innermost anchor, since an alias can add depth.
    deepest: usize,
    copy_budget: usize,
}

/// What a value weighs beside its text.
const NODE_SIZE: usize = 8;

impl<'a, S: Sink> Loader<'a, S> {
    #[inline]
    fn next(&mut self) -> Result<(Event<'a>, Place), Error> {
        match self.parser.next_event() {
            Some(Ok((event, Span { start, .. }))) => {
                Ok((event, Place { line: start.line(), offset: start.byte_offset().unwrap_or_default() }))
            }
            Some(Err(error)) => Err(self.syntax(&error)),
            None => Err(self.piece.error(1, "the document ends too early")),
        }
    }

    #[cold]
    fn syntax(&self, error: &ScanError) -> Error {
        let cause = match error.kind() {
            ErrorKind::RecursionLimitExceeded => limits::too_deep(),
            _ => format!("invalid YAML: {}", error.info()),
        };
        let mut line = error.marker().line();
        // The parser points at the value before a line that is indented with a tab.
        if cause.ends_with("found a tab") {
            let mut after = self.piece.text.lines().skip(line);
            line += after.position(|text| text.trim_start_matches(' ').starts_with('\t')).map_or(0, |index| index + 1);
        }
        template::blame(self.piece, line, &cause)
    }

    #[cold]
    fn fail(&self, place: Place, cause: &str) -> Error {
        template::blame(self.piece, place.line, cause)
    }

    fn document(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Document, Error> {
        let origin = self.piece.origin(place.line, place.offset);
        Ok(Document { value: self.node(event, place, depth)?, origin })
    }

    fn node(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Value, Error> {
        let Some(anchor) = event.anchor_id() else { return self.content(event, place, depth) };
        let (size_before, deepest_before) = (self.size, std::mem::replace(&mut self.deepest, depth));
        let value = self.content(event, place, depth)?;
        let (size, height) = (self.size - size_before, self.deepest - depth);
        self.deepest = self.deepest.max(deepest_before);
        self.charge(size, place)?;
        self.anchors.insert(anchor, Anchored { value: value.clone(), size, height });
        Ok(value)
    }

    fn content(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Value, Error> {
        self.size += NODE_SIZE;
        match event {
            Event::Scalar { value, style, tag, .. } => {
                self.size += value.len();
                scalar_value(value, style, tag.as_deref()).map_err(|cause| self.fail(place, cause))
            }
            Event::MappingStart { .. } => {
                self.descend(depth + 1, place)?;
                self.mapping(depth + 1).map(Value::Object)
            }
            Event::SequenceStart { .. } => {
                self.descend(depth + 1, place)?;
                let mut items = Vec::new();
                while let (event, place) = self.next()?
                    && !is_end(&event)
                {
                    items.push(self.node(event, place, depth + 1)?);
                }
                Ok(Value::Array(items))
            }
            other => {
                let anchor = other.alias_id().filter(|anchor| self.anchors.contains_key(anchor));
                let anchor = anchor.ok_or_else(|| self.fail(place, "an alias is inside its own anchor"))?;
                let Anchored { size, height, .. } = self.anchors[&anchor];
                self.descend(depth + height, place)?;
                self.charge(size, place)?;
                self.size += size;
                Ok(self.anchors[&anchor].value.clone())
            }
        }
    }

    /// Of two equal keys the later wins, even when it comes from a merge.
    fn mapping(&mut self, depth: usize) -> Result<Map<String, Value>, Error> {
        let mut map = Map::new();
        while let (key, key_place) = self.next()?
            && !is_end(&key)
        {
            if matches!(key.scalar(), Some(("<<", ScalarStyle::Plain { .. }))) && key.tag().is_none() {
                let (event, place) = self.next()?;
                let merged = self.node(event, place, depth)?;
                merge(&mut map, merged).ok_or_else(|| self.fail(place, "<< needs a map, or a list of maps"))?;
                continue;
            }
            let key = self.key(key, key_place, depth)?;
            let (event, place) = self.next()?;
            let is_list = S::SPLITS_LISTS && depth == 1 && key == "items" && event.anchor_id().is_none();
            let value = match event {
                Event::SequenceStart { .. } if is_list => self.list_items()?,
                event => self.node(event, place, depth)?,
            };
            map.insert(key, value);
        }
        Ok(map)
    }

    fn key(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<String, Error> {
        let float = match event.scalar() {
            Some((text, ScalarStyle::Plain { .. })) if text.starts_with(|c: char| !c.is_alphabetic()) => {
                if let Plain::Float(float) = scalar::resolve(text) {
                    Some(float)
                } else {
                    None
                }
            }
            _ => None,
        };
        match self.node(event, place, depth)? {
            Value::String(text) => Ok(text),
            Value::Bool(flag) => Ok(flag.to_string()),
            Value::Number(number) => Ok(float.map_or_else(|| number.to_string(), scalar::float_key)),
            Value::Null => Err(self.fail(place, "a key is empty or null")),
            _ => Err(self.fail(place, "a map or list is used as a key; quote a value that starts with {{")),
        }
    }

    fn list_items(&mut self) -> Result<Value, Error> {
        self.items.clear();
        while let (event, place) = self.next()?
            && !is_end(&event)
        {
            let item = self.document(event, place, 2)?;
            self.items.push(self.sink.item(item)?);
        }
        Ok(Value::Array(Vec::new()))
    }

    fn descend(&mut self, depth: usize, place: Place) -> Result<(), Error> {
        self.deepest = self.deepest.max(depth);
        if depth > limits::NESTING { Err(self.fail(place, &limits::too_deep())) } else { Ok(()) }
    }

    fn charge(&mut self, size: usize, place: Place) -> Result<(), Error> {
        self.copy_budget = self.copy_budget.checked_sub(size).ok_or_else(|| {
            let (ratio, mebibytes) = (limits::ALIAS_RATIO, limits::ALIAS_BYTES >> 20);
            self.fail(place, &format!("aliases grow the document past the limit of {ratio} times or {mebibytes} MiB"))
        })?;
        Ok(())
    }
}

fn is_end(event: &Event<'_>) -> bool {
    matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
}

/// Of several maps the earlier wins.
fn merge(into: &mut Map<String, Value>, merged: Value) -> Option<()> {
    let maps = if let Value::Array(maps) = merged { maps } else { vec![merged] };
    for map in maps.into_iter().rev() {
        let Value::Object(map) = map else { return None };
        into.extend(map);
    }
    Some(())
}

fn scalar_value(text: Cow<'_, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
    let wanted = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
    let resolved = match wanted.as_deref() {
        None if tag.is_none() && matches!(style, ScalarStyle::Plain { .. }) => scalar::resolve(&text),
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).or(Err("!!binary needs base64"))?;
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        Some(name @ ("null" | "bool" | "int" | "float")) => match (name, scalar::resolve(&text)) {
            (_, resolved @ Plain::Integer(_)) if name == "int" || name == "float" => resolved,
            ("null", resolved @ Plain::Null)
            | ("bool", resolved @ Plain::Bool(_))
            | ("float", resolved @ Plain::Float(_)) => resolved,
            _ => return Err("the value is not of its tag's type"),
        },
        _ => Plain::Text,
    };
    match resolved {
        Plain::Text => Ok(Value::String(text.into_owned())),
        Plain::Null => Ok(Value::Null),
        Plain::Bool(flag) => Ok(Value::Bool(flag)),
        Plain::Integer(number) => Ok(Value::Number(number)),
        Plain::Float(float) => scalar::from_float(float).ok_or(".inf and .nan cannot be sent as JSON; quote the value"),
    }
}
