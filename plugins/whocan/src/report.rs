//! What the commands' outputs share: the formats, the head of each document, and its common parts.

use std::fmt::Display;

use gatehouse_common::program::{Exit, Output, note, warn};
use gatehouse_common::render;
use gatehouse_model::kinds::RBAC_GROUP;
use gatehouse_model::{Access, Object, UserInfo};
use gatehouse_rbac::{Grant, RoleRef, Rule, Subject, SubjectKind};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Yaml,
}

/// What limits an answer.
#[derive(Debug, Default, Serialize)]
pub struct Limits {
    /// What could not be seen. The answer may be incomplete.
    pub gaps: Vec<String>,
    pub assumptions: Vec<String>,
}

impl Limits {
    /// Says them on stderr, and gives the exit code of a listing.
    pub fn tell(&self) -> Exit {
        tell_some(&self.assumptions, note);
        tell_some(&self.gaps, warn);
        Exit::of(false, !self.gaps.is_empty())
    }

    /// Writes `body` as a document of this kind, or has `text` write it for people.
    pub fn write<T: Serialize>(
        &self,
        out: &mut Output,
        format: Format,
        kind: &'static str,
        body: &T,
        text: impl FnOnce(&mut Output) -> std::io::Result<()>,
    ) -> anyhow::Result<Exit> {
        let document = Document { api_version: render::API_VERSION, kind, limits: self, body };
        match format {
            Format::Table => text(out)?,
            Format::Json => render::json(out, &document)?,
            Format::Yaml => render::yaml(out, &document)?,
        }
        // On a terminal the warnings belong under the answer, where they are seen.
        std::io::Write::flush(out)?;
        Ok(self.tell())
    }
}

fn tell_some(messages: &[String], say: fn(String)) {
    const MOST: usize = 10;
    messages.iter().take(MOST).for_each(|message| say(render::safe(message).into_owned()));
    if messages.len() > MOST {
        say(format!("and {} more like these, which -o json lists", messages.len() - MOST));
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a, T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    limits: &'a Limits,
    #[serde(flatten)]
    body: &'a T,
}

/// A subject or an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Name<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub namespace: &'a str,
}

impl Name<'_> {
    /// `shop/web`, or the bare name.
    pub fn qualified(&self) -> String {
        if self.namespace.is_empty() { self.name.into() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

impl<'a> From<&'a Subject> for Name<'a> {
    fn from(subject: &'a Subject) -> Self {
        Self { kind: subject.kind.as_str(), name: &subject.name, namespace: &subject.namespace }
    }
}

impl<'a> From<&'a Object> for Name<'a> {
    fn from(object: &'a Object) -> Self {
        Self { kind: object.kind(), name: object.name(), namespace: object.namespace() }
    }
}

impl<'a> From<&'a RoleRef> for Name<'a> {
    fn from(role: &'a RoleRef) -> Self {
        Self { kind: role.kind.as_str(), name: &role.name, namespace: "" }
    }
}

/// A subject or role as a binding writes it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    api_group: Option<&'static str>,
    #[serde(flatten)]
    name: Name<'a>,
}

impl<'a> From<&'a Subject> for Reference<'a> {
    fn from(subject: &'a Subject) -> Self {
        Self { api_group: (subject.kind != SubjectKind::ServiceAccount).then_some(RBAC_GROUP), name: subject.into() }
    }
}

impl<'a> From<&'a RoleRef> for Reference<'a> {
    fn from(role: &'a RoleRef) -> Self {
        Self { api_group: Some(RBAC_GROUP), name: role.into() }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GrantOut<'a> {
    binding: Name<'a>,
    role_ref: Name<'a>,
    rule: &'a Rule,
}

impl<'a> From<&Grant<'a>> for GrantOut<'a> {
    fn from(&Grant { binding, rule }: &Grant<'a>) -> Self {
        Self { binding: (&binding.object).into(), role_ref: (&binding.role_ref).into(), rule }
    }
}

#[derive(Debug, Serialize)]
pub struct UserOut<'a> {
    username: &'a str,
    groups: &'a [String],
}

impl<'a> From<&'a UserInfo> for UserOut<'a> {
    fn from(user: &'a UserInfo) -> Self {
        Self { username: &user.username, groups: &user.groups }
    }
}

/// `deployments.apps/scale`, or the URL.
pub fn resource_name(&Access { group, resource, subresource, path, .. }: &Access<'_>) -> String {
    let (dot, slash) = (if group.is_empty() { "" } else { "." }, if subresource.is_empty() { "" } else { "/" });
    format!("{path}{resource}{dot}{group}{slash}{subresource}")
}

/// A list that is made as it is written, so that a large answer is never held whole.
pub struct Lazy<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Lazy<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// A value that is written as its text.
pub struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}
