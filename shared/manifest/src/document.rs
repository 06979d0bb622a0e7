//! Splits a file into documents, and reads those that are not Kubernetes objects.

use std::path::Path;
use std::sync::Arc;

use gatehouse_model::{Origin, SourceFile};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, json, yaml};

/// One YAML or JSON document of any shape.
#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    pub origin: Origin,
}

impl Document {
    /// A typed view. A wrong type, or an unknown field under `deny_unknown_fields`, is reported at its line.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_path_to_error::deserialize(&self.value)
            .map_err(|error| self.error(error.path().to_string().trim_matches('.'), error.inner()))
    }

    /// An error at the line of a field such as `cases[2].expect`.
    pub fn error(&self, field: &str, message: impl std::fmt::Display) -> Error {
        Error::at(&self.origin, field, message)
    }
}

/// Every document that is not empty. `name` is what errors call the text.
pub fn documents(name: &str, text: impl Into<String>) -> Result<Vec<Document>, Error> {
    let file = Arc::new(SourceFile { name: name.to_owned(), text: text.into() });
    load(&file, &Whole)
}

/// Every document of one file, or of stdin for `-`.
pub fn read_documents(path: impl AsRef<Path>) -> Result<Vec<Document>, Error> {
    documents(&crate::files::name_of(path.as_ref()), crate::read_text(path)?)
}

/// What becomes of each document as soon as it is read, so that only one tree a thread is alive at a time.
pub(crate) trait Sink: Sync {
    type Item: Send;

    /// Whether the entries of a top-level `items` list go to [`Sink::item`] one by one, leaving the list empty.
    const SPLITS_LISTS: bool;

    fn item(&self, item: Document) -> Result<Self::Item, Error>;

    fn document(&self, document: Document, items: Vec<Self::Item>) -> Result<Vec<Self::Item>, Error>;
}

struct Whole;

impl Sink for Whole {
    type Item = Document;
    const SPLITS_LISTS: bool = false;

    fn item(&self, item: Document) -> Result<Document, Error> {
        Ok(item)
    }

    fn document(&self, document: Document, _: Vec<Document>) -> Result<Vec<Document>, Error> {
        Ok(vec![document])
    }
}

/// A stretch of a file.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub file: &'a Arc<SourceFile>,
    pub text: &'a str,
    pub line: usize,
    pub offset: usize,
}

impl<'a> Piece<'a> {
    /// The piece for `text`, a slice of the same file that starts no earlier than this one.
    pub fn later(&self, text: &'a str) -> Self {
        let offset = text.as_ptr().addr() - self.file.text.as_ptr().addr();
        let line = self.line + memchr::memchr_iter(b'\n', &self.file.text.as_bytes()[self.offset..offset]).count();
        Self { file: self.file, text, line, offset }
    }

    /// `line` counts from 1 within the piece.
    pub fn error(&self, line: usize, message: impl ToString) -> Error {
        Error::new(&self.file.name, Some(self.line + line.saturating_sub(1)), message)
    }

    /// `line` and `offset` are within the piece.
    pub fn origin(&self, line: usize, offset: usize) -> Origin {
        Origin::File { file: self.file.clone(), line: self.line + line - 1, offset: self.offset + offset }
    }
}

/// As in kubectl, text that starts with a brace is a stream of JSON if it can be, and YAML otherwise.
pub(crate) fn load<S: Sink>(file: &Arc<SourceFile>, sink: &S) -> Result<Vec<S::Item>, Error> {
    let whole = Piece { file, text: file.text.trim_start_matches('\u{feff}'), line: 1, offset: 0 };
    let whole = whole.later(whole.text);
    let as_yaml = || each(&yaml::split(whole)?, |piece| yaml::load(*piece, sink));
    let Some(inside) = whole.text.trim_start().strip_prefix('{') else { return as_yaml() };
    match json::split(whole) {
        Ok(pieces) => each(&pieces, |piece| json::load(*piece, sink)),
        Err(error) if inside.trim_start().starts_with('"') && !whole.text.contains("\n---") => as_yaml().or(Err(error)),
        Err(_) => as_yaml(),
    }
}

/// Works on all cores and keeps the order. Of several errors the first is given, so that runs agree.
pub(crate) fn each<T: Sync, U: Send>(
    inputs: &[T],
    work: impl Fn(&T) -> Result<Vec<U>, Error> + Sync,
) -> Result<Vec<U>, Error> {
    if let [only] = inputs {
        return work(only);
    }
    let join = |mut done: Vec<U>, next: Result<Vec<U>, Error>| {
        done.append(&mut next?);
        Ok(done)
    };
    let runs: Vec<_> = inputs.par_iter().try_fold(Vec::new, |done, input| join(done, work(input))).collect();
    runs.into_iter().try_fold(Vec::new(), join)
}
