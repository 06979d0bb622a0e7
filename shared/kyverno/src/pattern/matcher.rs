//! Holds a value against a pattern.

use gatehouse_model::object::MASKED;
use gatehouse_model::selector::wildcard;

use super::{Anchor, Entry, Pattern, Scalar};
use crate::fault::{Budget, Eval, Fault};
use crate::path::Path;
use crate::val::{List, Map, Val};

#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// An anchor's condition did not hold, so the pattern does not apply.
    Skip(String),
    /// `pointer` is in Kyverno's form, `/spec/containers/0/image/`.
    Fail { pointer: String, field: String },
    /// Kyverno calls it an error when a value fails and the key of some anchor was never seen.
    Error(String),
}

struct Miss {
    cause: Cause,
    pointer: String,
    field: String,
    why: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    Value,
    Forbidden,
    TooShort,
    /// An anchor of this very map did not hold, which silences its siblings.
    Anchor,
    /// Anchors further down did not hold.
    AnchorsBelow,
}

type Held = Result<(), Box<Miss>>;

fn miss(cause: Cause, path: &Path<'_>, why: impl FnOnce(&str) -> String) -> Held {
    let pointer = path.pointer() + "/";
    Err(Box::new(Miss { cause, why: why(&pointer), pointer, field: path.field() }))
}

fn skipped(cause: Cause, why: String) -> Held {
    Err(Box::new(Miss { cause, why, pointer: String::new(), field: String::new() }))
}

impl Miss {
    fn is_skip(&self) -> bool {
        matches!(self.cause, Cause::Anchor | Cause::AnchorsBelow)
    }
}

/// How the parts of a list, or the anchors of a map, came out.
#[derive(Default)]
struct Tally {
    applied: bool,
    silenced: bool,
    reasons: Vec<String>,
}

impl Tally {
    fn add(&mut self, held: Held) -> Held {
        match held {
            Ok(()) => self.applied = true,
            Err(miss) if miss.is_skip() => self.reasons.push(miss.why),
            Err(_) if self.silenced => {}
            Err(miss) => return Err(miss),
        }
        Ok(())
    }

    fn finish(self) -> Held {
        let skip = self.silenced || !self.applied && !self.reasons.is_empty();
        if skip { skipped(Cause::AnchorsBelow, self.reasons.join("; ")) } else { Ok(()) }
    }
}

struct Matcher<'p> {
    budget: &'p Budget,
    /// Each conditional and existence anchor that was met, and whether its key was ever there.
    anchors: Vec<(&'p Entry, bool)>,
    fault: Option<Fault>,
}

impl Pattern {
    /// `None` if the value matches.
    pub fn mismatch(&self, value: &Val<'_>, budget: &Budget) -> Eval<Option<Mismatch>> {
        let mut matcher = Matcher { budget, anchors: Vec::new(), fault: None };
        let held = matcher.any(self, value, &Path::default());
        if let Some(fault) = matcher.fault {
            return Err(fault);
        }
        let unseen = || matcher.anchors.iter().any(|(_, seen)| !seen);
        Ok(held.err().map(|miss| match miss.cause {
            Cause::Anchor | Cause::AnchorsBelow => Mismatch::Skip(miss.why),
            Cause::TooShort => Mismatch::Error(miss.why),
            Cause::Value if unseen() => Mismatch::Error(miss.why),
            Cause::Value | Cause::Forbidden => Mismatch::Fail { pointer: miss.pointer, field: miss.field },
        }))
    }
}

impl<'p> Matcher<'p> {
    fn any(&mut self, pattern: &'p Pattern, value: &Val<'_>, path: &Path<'_>) -> Held {
        if let Err(fault) = self.budget.spend(1) {
            self.fault = Some(fault);
            return Ok(());
        }
        match (pattern, value) {
            (Pattern::Scalar(scalar), _) => self.scalar(scalar, value, path),
            (Pattern::Map(entries), Val::Map(map)) => self.map(entries, map, path),
            (Pattern::List(patterns), Val::List(items)) => self.list(patterns, items, path),
            (Pattern::Map(_), _) => miss(Cause::Value, path, |at| {
                let found = value.go_type();
                format!(
                    "pattern and resource have different structures. Path: {at}. Expected map[string]interface {{}}, found {found}"
                )
            }),
            (Pattern::List(_), _) => miss(Cause::Value, path, |at| {
                format!("validation rule failed at path {at}, resource does not satisfy the expected overlay pattern")
            }),
        }
    }

    fn scalar(&mut self, scalar: &Scalar, value: &Val<'_>, path: &Path<'_>) -> Held {
        let mut matches = |value: &Val<'_>| {
            if value.as_str() == Some(MASKED) && scalar.written.as_str() != Some("*") {
                self.fault = Some(Fault::masked());
            }
            let paid = self.budget.match_texts(&scalar.written, value);
            paid.map_err(|fault| self.fault = Some(fault)).is_err() || scalar.matches(value)
        };
        if if let Val::List(items) = value { items.iter().all(|item| matches(&item)) } else { matches(value) } {
            return Ok(());
        }
        miss(Cause::Value, path, |at| {
            format!("resource value '{value}' does not match '{}' at path {at}", scalar.written)
        })
    }

    fn list(&mut self, patterns: &'p [Pattern], items: &List<'_>, path: &Path<'_>) -> Held {
        let mut tally = Tally::default();
        match patterns.first() {
            None => return miss(Cause::Value, path, |_| "pattern Array empty".into()),
            Some(Pattern::Scalar(scalar)) => return self.scalar(scalar, &Val::List(items.clone()), path),
            Some(each @ Pattern::Map(_)) => {
                for (index, item) in items.iter().enumerate() {
                    tally.add(self.any(each, &item, &path.index(index)))?;
                }
            }
            Some(Pattern::List(_)) if items.len() < patterns.len() => {
                return miss(Cause::TooShort, path, |_| "validate Array failed, array length mismatch".into());
            }
            Some(Pattern::List(_)) => {
                for (index, (pattern, item)) in patterns.iter().zip(items.iter()).enumerate() {
                    tally.add(self.any(pattern, &item, &path.index(index)))?;
                }
            }
        }
        tally.finish()
    }

    fn map(&mut self, entries: &'p [Entry], map: &Map<'_>, path: &Path<'_>) -> Held {
        let (guards, rest) = entries.split_at(entries.iter().take_while(|entry| entry.is_guard()).count());
        for entry in guards.iter().filter(|entry| matches!(entry.anchor, Some(Anchor::Condition | Anchor::Existence))) {
            let there =
                map.get(&entry.key).is_some() || entry.wild && map.iter().any(|(key, _)| wildcard(&entry.key, &key));
            match self.anchors.iter_mut().find(|(known, _)| known.anchor == entry.anchor && known.key == entry.key) {
                Some((_, seen)) => *seen |= there,
                None => self.anchors.push((entry, there)),
            }
        }
        let mut tally = Tally::default();
        for entry in guards {
            let held = self.entry(entry, map, path);
            tally.silenced |= held.as_ref().is_err_and(|miss| miss.cause == Cause::Anchor);
            tally.add(held)?;
        }
        tally.finish()?;
        rest.iter().try_for_each(|entry| self.entry(entry, map, path))
    }

    /// Where several keys fit a wildcard, Kyverno checks one at random. We check them all.
    fn entry(&mut self, entry: &'p Entry, map: &Map<'_>, path: &Path<'_>) -> Held {
        if entry.wild {
            let mut fitting = map.iter().filter(|(key, _)| wildcard(&entry.key, key)).peekable();
            if fitting.peek().is_some() {
                let mut tally = Tally::default();
                fitting.try_for_each(|(key, value)| tally.add(self.keyed(entry, &key, Some(value), path)))?;
                return tally.finish().or_else(|miss| skipped(Cause::Anchor, miss.why));
            }
        }
        self.keyed(entry, &entry.key, map.get(&entry.key), path)
    }

    fn keyed(&mut self, entry: &'p Entry, key: &str, value: Option<Val<'_>>, parent: &Path<'_>) -> Held {
        let (pattern, path) = (&entry.value, &parent.key(key));
        let unmet = |kind: &str, why: &str| skipped(Cause::Anchor, format!("{kind} anchor mismatch: {why}"));
        match (entry.anchor, value) {
            (None, value) if matches!(pattern, Pattern::Scalar(scalar) if scalar.written.as_str() == Some("*")) => {
                let there = value.is_some_and(|value| !value.is_null());
                if there { Ok(()) } else { miss(Cause::Value, parent, |at| format!("{at}/{key} not found")) }
            }
            (None, value) => self.any(pattern, &value.unwrap_or_default(), path),
            (Some(Anchor::Condition), None) => {
                unmet("conditional", "conditional anchor key doesn't exist in the resource")
            }
            (Some(_), None) => Ok(()),
            (Some(Anchor::Condition), Some(value)) => {
                self.any(pattern, &value, path).or_else(|miss| unmet("conditional", &miss.why))
            }
            (Some(Anchor::Global), Some(value)) => {
                self.any(pattern, &value, path).or_else(|miss| unmet("global", &miss.why))
            }
            (Some(Anchor::Negation), Some(_)) => {
                miss(Cause::Forbidden, path, |at| format!("negation anchor matched in resource: {at} is not allowed"))
            }
            (Some(Anchor::Existence), Some(value)) => {
                let exists = match (pattern, &value) {
                    (Pattern::List(patterns), Val::List(items)) => patterns.iter().all(|pattern| {
                        matches!(pattern, Pattern::Map(_))
                            && items.iter().any(|item| self.any(pattern, &item, path).is_ok())
                    }),
                    _ => false,
                };
                if exists {
                    Ok(())
                } else {
                    miss(Cause::Value, path, |at| format!("existence anchor validation failed at path {at}"))
                }
            }
            (Some(Anchor::Equality | Anchor::Add), Some(value)) => self.any(pattern, &value, path),
        }
    }
}
