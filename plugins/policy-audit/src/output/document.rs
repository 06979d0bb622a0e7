//! The envelope of `-o json` and `-o yaml`.

use gatehouse_common::render::API_VERSION;
use serde::{Serialize, Serializer};

use crate::answer::Answer;
use crate::fleet::Fleet;

/// A list that is made as it is written.
pub struct Sequence<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Sequence<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a, Body> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a str>,
    /// Why the cluster could not be audited.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(flatten)]
    body: Option<Body>,
    gaps: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Document<One> {
    One(One),
    Several { api_version: &'static str, kind: &'static str, contexts: Vec<One>, gaps: Vec<String> },
}

pub fn of<A: Answer>(fleet: &Fleet<A>) -> impl Serialize {
    let envelopes = fleet.members.iter().map(|member| Envelope {
        api_version: API_VERSION,
        kind: A::KIND,
        context: member.context.as_deref().filter(|_| fleet.several),
        error: member.answer.as_ref().err().map(String::as_str),
        body: member.answer.as_ref().ok().map(Answer::document),
        gaps: member.answer.as_ref().map_or_else(std::slice::from_ref, Answer::gaps),
    });
    let mut contexts: Vec<_> = envelopes.collect();
    match contexts.pop_if(|_| !fleet.several) {
        Some(only) => Document::One(only),
        None => Document::Several { api_version: API_VERSION, kind: "Contexts", contexts, gaps: fleet.gaps() },
    }
}
