//! The `ignoreDifferences` entries that keep Argo CD from undoing what admission changes.

use std::io::{self, Write};

use gatehouse_common::render;
use gatehouse_model::Verdict;
use gatehouse_model::kinds::split_api_version;
use serde::Serialize;
use serde_json::Value;

use super::Report;
use crate::changes::{self, Change, Segment};
use crate::judge::Answer;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    ignore_differences: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    group: &'a str,
    kind: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    json_pointers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    jq_path_expressions: Vec<String>,
}

pub fn write(out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
    let stored = report.answers.iter().filter(|answer| answer.own.verdict() != Verdict::Denied);
    render::yaml(out, &Document { ignore_differences: stored.filter_map(entry).collect() })
}

/// Argo CD compares only what it applies, so a workload's Pods need no entry.
fn entry(answer: &Answer) -> Option<Entry<'_>> {
    let mut changes = changes::of(&answer.own, false);
    changes.retain(|change| !change.is_routine());
    // A pointer would go stale when a list is reordered, so named items are selected by name.
    let named = |change: &&Change<'_>| change.path.iter().any(|segment| matches!(segment, Segment::Item(_, Some(_))));
    let (by_name, by_place): (Vec<_>, Vec<_>) = changes.iter().partition(named);
    (!changes.is_empty()).then(|| Entry {
        group: split_api_version(&answer.id.api_version).0,
        kind: &answer.id.kind,
        name: &answer.id.name,
        namespace: &answer.id.namespace,
        json_pointers: by_place.into_iter().map(Change::pointer).collect(),
        jq_path_expressions: by_name.into_iter().map(jq_path).collect(),
    })
}

fn jq_path(change: &Change<'_>) -> String {
    let step = |segment: &Segment<'_>| match *segment {
        Segment::Key(key) if key.chars().all(|c| c.is_ascii_alphabetic()) => format!(".{key}"),
        Segment::Key(key) => format!(".{}", Value::from(key)),
        Segment::Item(_, Some(name)) => format!("[]? | select(.name == {}) | ", Value::from(name)),
        Segment::Item(index, None) => format!("[{index}]"),
    };
    change.path.iter().map(step).collect::<String>().trim_end_matches(" | ").to_owned()
}
