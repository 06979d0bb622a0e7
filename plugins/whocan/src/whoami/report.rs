//! The answer, and how it is shown.

use std::io::{self, Write};

use gatehouse_common::cluster::Client;
use gatehouse_common::program::Exit;
use gatehouse_common::render::{API_VERSION, Cell, Table, Tone};
use gatehouse_model::UserInfo;
use jiff::Timestamp;
use serde::Serialize;

use super::causes::{self, relative};
use super::details::Details;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    api_version: &'static str,
    kind: &'static str,
    pub context: Option<String>,
    pub server: Option<String>,
    /// Null unless the server said.
    authenticated: Option<bool>,
    /// As the server sees it.
    user: Option<UserInfo>,
    impersonating: bool,
    credentials: Vec<Details>,
    /// Faults that are certain.
    problems: Vec<String>,
    /// Guesses at a refusal that no problem explains, the most likely first.
    likely_causes: Vec<String>,
    /// Why the server could not be asked.
    gaps: Vec<String>,
}

impl Report {
    pub fn new(credentials: Vec<Details>) -> Self {
        Self { api_version: API_VERSION, kind: "WhoAmI", credentials, ..Self::default() }
    }

    pub fn connected(&mut self, client: &Client) {
        self.context.clone_from(&client.target().context);
        self.server = Some(client.target().server.clone());
        self.impersonating = client.impersonation().is_some();
    }

    pub fn accept(&mut self, user: UserInfo) {
        (self.authenticated, self.user) = (Some(true), Some(user));
    }

    pub fn refuse(&mut self, reason: Option<String>) {
        self.authenticated = Some(false);
        self.problems.extend(reason.map(|reason| format!("the server says: {reason}")));
    }

    pub fn unasked(&mut self, reason: &str) {
        self.gaps.push(reason.into());
    }

    pub fn explained(mut self, now: Timestamp) -> Self {
        let own: Vec<_> = self.credentials.iter().filter_map(|details| causes::certain(details, now)).collect();
        if self.authenticated == Some(false) && own.is_empty() {
            self.likely_causes = self.credentials.iter().flat_map(causes::likely).collect();
        }
        self.problems.splice(..0, own);
        if self.server.is_none() && self.problems.is_empty() && self.credentials.iter().all(|it| it.subject.is_none()) {
            self.unasked("the token says nothing of its owner; add --review to ask the server");
        }
        self
    }

    pub fn exit(&self) -> Exit {
        Exit::of(!self.authenticated.unwrap_or(self.problems.is_empty()), !self.gaps.is_empty())
    }

    pub fn write(&self, out: &mut impl Write, now: Timestamp) -> io::Result<()> {
        let mut table = Table::new(["ATTRIBUTE", "VALUE"]);
        let mut toned = |name: &str, value: &str, tone| {
            if !value.is_empty() {
                table.row([Cell::from(name), Cell::new(value, tone)]);
            }
        };
        match (&self.user, self.authenticated) {
            (Some(user), _) => {
                let how = if self.impersonating { " (impersonated)" } else { "" };
                toned("Username", &format!("{}{how}", user.username), Tone::Bold);
                toned("UID", &user.uid, Tone::Plain);
                toned("Groups", &user.groups.join(", "), Tone::Plain);
                for (key, values) in &user.extra {
                    toned("Extra", &format!("{key}={}", values.join(", ")), Tone::Plain);
                }
            }
            (None, Some(_)) => toned("Username", "none: the server does not accept the credential", Tone::Bad),
            (None, None) => {}
        }
        toned("Context", self.context.as_deref().unwrap_or_default(), Tone::Plain);
        toned("Server", self.server.as_deref().unwrap_or_default(), Tone::Plain);
        for (name, value) in self.credentials.iter().flat_map(|details| self.rows(details, now)) {
            toned(name, &value.unwrap_or_default(), Tone::Plain);
        }
        if self.server.is_none() && self.gaps.is_empty() {
            toned("Verified", "no; add --review to ask the server", Tone::Dim);
        }
        self.problems.iter().for_each(|problem| toned("Problem", problem, Tone::Bad));
        for (index, cause) in self.likely_causes.iter().enumerate() {
            toned(if index == 0 { "Likely cause" } else { "Or" }, cause, Tone::Warn);
        }
        self.gaps.iter().for_each(|gap| toned("Unknown", gap, Tone::Warn));
        table.write(out)
    }

    fn rows(&self, details: &Details, now: Timestamp) -> [(&'static str, Option<String>); 9] {
        let source = details.source.as_ref().map(|source| format!(", from {source}")).unwrap_or_default();
        let time = |time: Timestamp| format!("{time:.0} ({})", relative(time, now));
        let endless = details.subject.is_some().then(|| "never".to_owned());
        let bound: Vec<_> = details.bound_to.iter().map(ToString::to_string).collect();
        // What the server has confirmed is not said twice.
        let user = self.user.as_ref();
        let subject = details.subject.clone().filter(|name| user.is_none_or(|user| user.username != *name));
        let new_groups = user.is_none_or(|user| details.groups.iter().any(|group| !user.groups.contains(group)));
        [
            ("Credential", Some(format!("{}{source}", details.kind.describe()))),
            ("  Subject", subject),
            ("  Email", details.email.clone()),
            ("  Groups", new_groups.then(|| details.groups.join(", "))),
            ("  Issuer", details.issuer.clone()),
            ("  Audience", Some(details.audiences.join(", "))),
            ("  Valid from", details.valid_from.map(time)),
            ("  Expires", details.expires.map(time).or(endless)),
            ("  Bound to", Some(bound.join(", "))),
        ]
    }
}
