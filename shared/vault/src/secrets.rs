//! The files that the agent would write.

use std::collections::BTreeSet;

use crate::annotations::{Annotations, Refusal, parse_bool};

/// Longest first, since one is a prefix of another.
const SOURCES: [&str; 3] = ["agent-inject-template-file", "agent-inject-template", "agent-inject-secret"];

#[derive(Clone, Debug)]
pub struct Secret {
    /// As the annotations spell it.
    pub name: String,
    pub vault_path: String,
    pub folder: String,
    pub file: String,
    pub template: Template,
    pub error_on_missing_key: bool,
}

#[derive(Clone, Debug)]
pub enum Template {
    /// Every key of the secret, as lines or as JSON.
    Default,
    Inline(String),
    /// A path in the agent's container.
    File(String),
}

/// The names of the files asked for, as the annotations spell them.
pub fn names(annotations: &Annotations) -> BTreeSet<&str> {
    let given = annotations.names().filter(|key| !annotations.text(key).trim().is_empty());
    given
        .filter_map(|key| {
            SOURCES
                .iter()
                .find_map(|source| key.strip_prefix(source)?.strip_prefix('-').filter(|name| !name.is_empty()))
        })
        .collect()
}

pub fn read(annotations: &Annotations) -> Result<Vec<Secret>, Refusal> {
    let secret = |name: &str| {
        let own = |family: &str| annotations.member(family, name);
        let given = |family: &str| own(family).filter(|text| !text.is_empty());
        let inherited = |family: &str| own(family).unwrap_or_else(|| annotations.text(family));
        let folder = inherited("secret-volume-path");
        let file = match given("agent-inject-file") {
            Some(file) => join(folder, file),
            None if parse_bool(inherited("preserve-secret-case")) == Some(true) => format!("{folder}/{name}"),
            None => format!("{folder}/{}", name.to_lowercase()),
        };
        let inline = given("agent-inject-template").map(|text| Template::Inline(text.into()));
        let from_file = given("agent-inject-template-file").map(|path| Template::File(path.into()));
        Ok(Secret {
            name: name.into(),
            vault_path: own("agent-inject-secret").unwrap_or_default().into(),
            folder: folder.into(),
            file,
            template: inline.or(from_file).unwrap_or(Template::Default),
            error_on_missing_key: annotations.flag(&format!("error-on-missing-key-{name}"))?,
        })
    };
    names(annotations).into_iter().map(secret).collect()
}

/// A template's delimiters.
pub fn delimiters<'a>(annotations: &'a Annotations, name: &str) -> (&'a str, &'a str) {
    let given = |family: &str| annotations.member(family, name).filter(|text| !text.is_empty());
    (given("agent-template-left-delim").unwrap_or("{{"), given("agent-template-right-delim").unwrap_or("}}"))
}

/// Joins paths in the container as Go does, whatever our own platform is.
pub fn join(folder: &str, file: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(file.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    format!("{}{}", if folder.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
