//! The snapshot file: one JSON document with an object on each line.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use gatehouse_model::{ApiResource, Discovery, Gap, Need, Object, Provenance, Snapshot};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::mask::{Sensitive, masked};
use crate::render;

const GROUP: &str = "gatehouse";
const KIND: &str = "Snapshot";
const API_VERSION: &str = "gatehouse/v1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Contents<'a> {
    pub server_version: Option<String>,
    /// The parts that are complete.
    listed: Vec<Need>,
    gaps: Vec<Gap>,
    broken_groups: Vec<String>,
    pub resources: Vec<ApiResource>,
    #[serde(borrow)]
    pub objects: Vec<&'a RawValue>,
}

/// Writes a file for `--from`, whole or not at all, that only its owner can read. It never holds a Secret's data.
/// Container environment values and ConfigMap data are masked unless `keep` wants them.
pub fn save(path: &Path, snapshot: &Snapshot, keep: impl Fn(&Object, Sensitive<'_>) -> bool) -> anyhow::Result<()> {
    let objects = snapshot.objects().map(|object| masked(object, &keep));
    render::write_file(path, render::PRIVATE, |out| write(out, snapshot, objects))
}

pub(super) fn write(out: &mut dyn Write, of: &Snapshot, objects: impl Iterator<Item = Value>) -> anyhow::Result<()> {
    let version = serde_json::to_string(&of.server_version)?;
    write!(out, r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","serverVersion":{version}"#)?;
    write_list(out, "listed", of.loaded())?;
    write_list(out, "gaps", of.gaps())?;
    write_list(out, "brokenGroups", &of.discovery().broken_groups)?;
    write_list(out, "resources", of.discovery().resources())?;
    write_list(out, "objects", objects)?;
    Ok(writeln!(out, "}}")?)
}

fn write_list(out: &mut dyn Write, key: &str, items: impl IntoIterator<Item: Serialize>) -> anyhow::Result<()> {
    write!(out, ",\n\"{key}\":[")?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &item)?;
    }
    Ok(write!(out, "]")?)
}

/// Whether a file starts as we write snapshots. It can then be read with no tree, in a tenth of the memory.
pub(super) fn is_snapshot_file(path: &Path) -> bool {
    let (mark, mut start) = (format!(r#"{{"apiVersion":"{API_VERSION}","kind":"{KIND}","#), Vec::new());
    // A pipe could not be read again.
    path.is_file()
        && File::open(path).and_then(|file| file.take(mark.len() as u64).read_to_end(&mut start)).is_ok()
        && start == mark.as_bytes()
}

/// The text of a snapshot that came as a manifest: through a pipe, reformatted, or of another version.
pub(super) fn text_of(object: &Object) -> anyhow::Result<&str> {
    let (origin, version) = (object.origin(), object.api_version());
    ensure!(
        version == API_VERSION,
        "{origin}: the snapshot's format is {version}, and this Gatehouse reads {API_VERSION}; upgrade to read it"
    );
    Ok(object.raw())
}

pub(super) fn is_snapshot(object: &Object) -> bool {
    object.kind() == KIND && object.group() == GROUP
}

/// The cluster as it was saved, and what could not be read then.
pub(super) fn read(name: impl Display + Sync, text: &str) -> anyhow::Result<(Snapshot, Vec<Gap>)> {
    let damaged = || format!("{name}: the snapshot is damaged");
    let contents: Contents<'_> = serde_json::from_str(text).with_context(damaged)?;
    let mut discovery = Discovery::from_iter(contents.resources);
    discovery.broken_groups = contents.broken_groups;
    let mut snapshot = Snapshot::new(Provenance::Saved, discovery);
    snapshot.server_version = contents.server_version;
    contents.listed.into_iter().for_each(|part| snapshot.mark_loaded(part));
    let object = |(index, item): (usize, &RawValue)| {
        let object = Object::from_item(item, "", "").ok().filter(|object| !object.kind().is_empty());
        object.with_context(|| format!("{}: objects[{index}] is not an object", damaged()))
    };
    snapshot.extend(contents.objects.into_par_iter().enumerate().map(object).collect::<anyhow::Result<Vec<_>>>()?);
    Ok((snapshot, contents.gaps))
}

/// Records the needs that the file cannot meet.
pub(super) fn note_gaps(snapshot: &mut Snapshot, saved: &[Gap], needs: &[Need]) {
    for need in needs {
        let (discovery, group) = (snapshot.discovery(), &need.kind.group);
        let recorded = saved.iter().find(|gap| gap.need == *need || gap.need == Need::all(need.kind.clone()));
        let reason = match recorded {
            Some(gap) => format!("when the snapshot was taken: {}", gap.reason),
            None if discovery.broken_groups.iter().any(|broken| broken == group) => {
                format!("when the snapshot was taken, the API group {group} was not answering")
            }
            None if discovery.preferred(&need.kind).is_some() => "not in the snapshot".into(),
            None => continue,
        };
        snapshot.add_gap(Gap { need: need.clone(), reason });
    }
}
