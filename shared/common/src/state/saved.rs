//! The snapshot file: one JSON document with an object on each line.

use std::io::Write;
use std::path::Path;

use anyhow::bail;
use gatehouse_model::{ApiResource, Discovery, Gap, Need, Object, Provenance, Snapshot};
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

pub(super) fn is_snapshot(object: &Object) -> bool {
    object.kind() == KIND && object.group() == GROUP
}

/// The cluster as it was saved, and what could not be read then.
pub(super) fn read(file: &Object) -> anyhow::Result<(Snapshot, Vec<Gap>)> {
    if file.api_version() != API_VERSION {
        let (origin, version) = (file.origin(), file.api_version());
        bail!(
            "{origin}: the snapshot's format is {version}, and this Gatehouse reads {API_VERSION}; upgrade to read it"
        );
    }
    let contents: Contents<'_> = file.view()?;
    let mut discovery = Discovery::from_iter(contents.resources);
    discovery.broken_groups = contents.broken_groups;
    let mut snapshot = Snapshot::new(Provenance::Saved, discovery);
    snapshot.server_version = contents.server_version;
    contents.listed.into_iter().for_each(|part| snapshot.mark_loaded(part));
    for (index, item) in contents.objects.into_iter().enumerate() {
        let object = Object::from_item(item, "", "").ok().filter(|object| !object.kind().is_empty());
        snapshot.insert(object.ok_or_else(|| file.error(Some(&format!("objects[{index}]")), "not a valid object"))?);
    }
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
