//! A kind of error, described as data: the text that marks it, and what to say about it.

use std::collections::BTreeMap;

use gatehouse_common::render;
use gatehouse_model::Source;

use super::{Diagnosis, Stage};

/// What is known about an error, by name. Those named like a field of [`Diagnosis`] fill it.
#[derive(Clone, Debug, Default)]
pub struct Facts(BTreeMap<&'static str, String>);

/// Longer text is cut, since a fact may be repeated in each diagnosis of its message.
const LONGEST_NAME: usize = 1024;

impl Facts {
    /// Empty when it is not known.
    pub fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub fn with(mut self, key: &'static str, value: &str) -> Self {
        let value = value.trim();
        let limit = if matches!(key, "body" | "message" | "rest") { value.len() } else { LONGEST_NAME };
        self.0.insert(key, value[..value.floor_char_boundary(limit)].to_owned());
        self
    }

    pub fn take(&mut self, key: &str) -> String {
        self.0.remove(key).unwrap_or_default()
    }

    /// These facts, and those that the template captures from the text.
    pub fn matching(&self, template: &'static str, text: &str) -> Option<Self> {
        Some(self.clone().adding(find(template, text)?))
    }

    /// As [`Facts::matching`], unchanged if the template does not match.
    pub fn learning(self, template: &'static str, text: &str) -> Self {
        match find(template, text) {
            Some(found) => self.adding(found),
            None => self,
        }
    }

    pub fn adding(self, found: Match<'_>) -> Self {
        found.captures.into_iter().fold(self, |facts, (key, value)| facts.with(key, value))
    }

    /// An unknown fact becomes its name in capitals, for the user to fill in.
    fn fill(&self, template: &str) -> String {
        let mut parts = template.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (key, literal) in parts.filter_map(|part| part.split_once('}')) {
            text += &self.known(key).unwrap_or_else(|| key.to_uppercase());
            text += literal;
        }
        text
    }

    fn known(&self, key: &str) -> Option<String> {
        Some(self.get(key)).filter(|value| !value.is_empty()).map(str::to_owned)
    }

    /// Each word is quoted after it is filled in. A command in which a name would be read as a flag is left out.
    fn command(&self, template: &str) -> Option<String> {
        let unscoped = self.get("namespace").is_empty().then(|| template.replace(" -n {namespace}", ""));
        let words = unscoped
            .as_deref()
            .unwrap_or(template)
            .split(' ')
            .map(|word| Some(self.fill(word)).filter(|filled| word.starts_with('-') || !filled.starts_with('-')));
        words.collect::<Option<Vec<_>>>().map(render::command)
    }
}

pub struct Match<'a> {
    pub start: usize,
    captures: Vec<(&'static str, &'a str)>,
}

/// A template is tried at this many places, so that the time stays linear in the text.
const ATTEMPTS: usize = 16;

/// Matches a template such as `exceeded quota: {policy}, requested: {requested}`.
///
/// A capture ends at the next literal or with its line, and holds no quote if it is between quotes. `{body}` may span
/// lines. A capture that starts the template is one word.
pub fn find<'a>(template: &'static str, text: &'a str) -> Option<Match<'a>> {
    let (word, template) = match template.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((key, rest)) => (Some(key), rest),
        None => (None, template),
    };
    let head = template.split('{').next()?;
    text.match_indices(head).take(ATTEMPTS).find_map(|(at, _)| {
        let start = if word.is_some() { text[..at].trim_end_matches(is_in_word).len() } else { at };
        let mut captures = Vec::from_iter(word.map(|key| (key, &text[start..at])));
        let (mut before, mut rest) = (head, &text[at + head.len()..]);
        for (key, literal) in template.split('{').skip(1).filter_map(|part| part.split_once('}')) {
            let reach = if key == "body" { rest } else { rest.lines().next().unwrap_or_default() };
            let end = if literal.is_empty() { reach.len() } else { reach.find(literal)? };
            if before.ends_with('"') && literal.starts_with('"') && rest[..end].contains('"') {
                return None;
            }
            captures.push((key, &rest[..end]));
            (before, rest) = (literal, &rest[end + literal.len()..]);
        }
        Some(Match { start, captures })
    })
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || "-._/".contains(c)
}

pub struct Pattern {
    pub id: &'static str,
    pub source: Source,
    /// Any one of these templates marks the error.
    pub texts: &'static [&'static str],
    pub cause: &'static str,
    pub fix: &'static str,
    pub next: &'static [&'static str],
    pub malfunction: bool,
    /// Looks closer, and may give several diagnoses, or none to let another pattern speak.
    pub refine: fn(&Pattern, Facts) -> Vec<Diagnosis>,
}

pub const CONNECTION: Source = Source::Plugin("Connection");

/// Writes a [`Pattern`], with `malfunction` and `refine` optional.
macro_rules! pattern {
    ($id:literal, $source:expr, texts: $texts:expr, cause: $cause:expr, fix: $fix:expr, next: $next:expr
        $(, malfunction: $malfunction:expr)? $(, refine: $refine:expr)? $(,)?) => {
        $crate::explain::pattern::Pattern {
            id: $id,
            source: $source,
            texts: &$texts,
            cause: $cause,
            fix: $fix,
            next: &$next,
            malfunction: pattern!(@either $($malfunction)?; false),
            refine: pattern!(@either $($refine)?; |pattern, facts| vec![pattern.diagnosis(&facts)]),
        }
    };
    (@either $given:expr; $default:expr) => { $given };
    (@either ; $default:expr) => { $default };
}
pub(super) use pattern;

impl Pattern {
    pub fn find<'a>(&self, text: &'a str) -> Option<Match<'a>> {
        self.texts.iter().find_map(|template| find(template, text))
    }

    pub fn diagnosis(&self, facts: &Facts) -> Diagnosis {
        let source = match &self.source {
            Source::Webhook(_) => Source::Webhook(facts.known("webhook").unwrap_or_else(|| "a webhook".to_owned())),
            source => source.clone(),
        };
        let stage = match source {
            Source::Plugin("Connection") => Stage::Connection,
            Source::Authentication => Stage::Authentication,
            Source::Authorization => Stage::Authorization,
            Source::Validation => Stage::Validation,
            _ => Stage::Admission,
        };
        Diagnosis {
            id: self.id,
            stage,
            source,
            warning: facts.known("warning").is_some(),
            malfunction: self.malfunction,
            cause: facts.fill(self.cause),
            message: facts.known("message"),
            user: facts.known("user"),
            verb: facts.known("verb"),
            resource: facts.known("resource"),
            name: facts.known("name"),
            namespace: facts.known("namespace"),
            file: facts.known("file"),
            webhook: facts.known("webhook"),
            policy: facts.known("policy"),
            rule: facts.known("rule"),
            field: facts.known("field"),
            fix: facts.fill(self.fix),
            next: self.next.iter().filter_map(|template| facts.command(template)).collect(),
        }
    }
}

/// The diagnoses of the pattern that matches earliest in the text, and of those the first listed. So whoever speaks
/// is not mistaken for what it quotes: a webhook whose message says "exceeded quota" is still a webhook.
pub fn earliest<'p>(patterns: impl IntoIterator<Item = &'p Pattern>, facts: &Facts, text: &str) -> Vec<Diagnosis> {
    let mut found: Vec<_> = patterns.into_iter().filter_map(|pattern| Some((pattern.find(text)?, pattern))).collect();
    found.sort_by_key(|(found, _)| found.start);
    let mut answers = found.into_iter().map(|(found, pattern)| (pattern.refine)(pattern, facts.clone().adding(found)));
    answers.find(|diagnoses| !diagnoses.is_empty()).unwrap_or_default()
}

/// For `refine`: what one of `patterns` makes of the text, or else what `general` says.
pub fn narrow(general: &Pattern, patterns: &[Pattern], facts: &Facts, text: &str) -> Vec<Diagnosis> {
    let found = earliest(patterns, facts, text);
    if found.is_empty() { vec![general.diagnosis(facts)] } else { found }
}
