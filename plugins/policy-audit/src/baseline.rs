//! Findings that were accepted, so that only new ones fail.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, ensure};
use gatehouse_common::program::note;
use gatehouse_common::render::{self, SHARED, count};
use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, Severity};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::answer::Answer;
use crate::fleet::{Fleet, Member};
use crate::results::is_failure;

/// Of the file and of its fingerprints, which users keep in their repositories.
const FORMAT: &str = "gatehouse/v1";
const KIND: &str = "Baseline";

/// Made of what is wrong and where, and never of a message, a generated name or a line.
pub fn fingerprint(parts: &[&str]) -> String {
    let digest =
        parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0])).finalize();
    format!("{:016x}", digest[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
}

/// How the formats that list findings show a known one.
pub fn excused(finding: Finding) -> Finding {
    Finding { status: Status::Skip, message: format!("in the baseline: {}", finding.message), ..finding }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    api_version: String,
    kind: String,
    /// The kind of the command's JSON document.
    of: String,
    findings: BTreeSet<Entry>,
}

/// The id and the object are only for whoever reviews the file.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    /// Without one, the entry holds in any cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    context: Option<String>,
    #[serde(default)]
    id: String,
    #[serde(default)]
    object: String,
    fingerprint: String,
    /// The gravest that is accepted: a certificate that was about to expire is news once it has. Without one, any is.
    severity: Option<Severity>,
}

impl Baseline {
    pub fn read(path: &Path, of: &str) -> anyhow::Result<Self> {
        let (documents, name) = (gatehouse_manifest::read_documents(path)?, path.display());
        let document =
            documents.first().with_context(|| format!("{name} is empty; --write-baseline makes a baseline"))?;
        let (version, kind) = (&document.value["apiVersion"], &document.value["kind"]);
        ensure!(kind == KIND, "{name} is not a baseline; --write-baseline makes one");
        ensure!(version == FORMAT, "{name}: the baseline's format is {version}, and this Gatehouse reads {FORMAT}");
        let baseline: Self = document.parse()?;
        ensure!(
            baseline.of == of,
            "{name} is a baseline for {}, not for {}",
            baseline.of.to_lowercase(),
            of.to_lowercase()
        );
        Ok(baseline)
    }

    pub fn write<A: Answer>(path: &Path, fleet: &Fleet<A>) -> anyhow::Result<Self> {
        let entry = |finding: Finding| {
            Some(Entry {
                fingerprint: finding.fingerprint?,
                context: finding.context,
                id: finding.id,
                severity: Some(finding.severity),
                object: finding.object.to_string(),
            })
        };
        let findings = fleet.findings(is_failure).filter_map(entry).collect();
        let baseline = Self { api_version: FORMAT.into(), kind: KIND.into(), of: A::KIND.into(), findings };
        render::write_file(path, SHARED, |out| Ok(render::json(out, &baseline)?))?;
        note(format_args!("wrote {} to {}", count(baseline.findings.len(), "finding"), path.display()));
        Ok(baseline)
    }

    pub fn apply<A: Answer>(&self, fleet: &mut Fleet<A>) {
        let excused = std::cell::Cell::new(0);
        for Member { context, answer } in &mut fleet.members {
            let Ok(answer) = answer else { continue };
            let here = self.findings.iter().filter(|entry| entry.context.is_none() || entry.context == *context);
            let mut known = foldhash::HashMap::<&str, Severity>::default();
            for entry in here {
                let gravest = known.entry(&entry.fingerprint).or_insert(Severity::Info);
                *gravest = entry.severity.unwrap_or(Severity::Critical).max(*gravest);
            }
            answer.excuse(&|fingerprint, severity| {
                let is_known = known.get(fingerprint).is_some_and(|gravest| severity <= *gravest);
                excused.set(excused.get() + usize::from(is_known));
                is_known
            });
        }
        fleet.excused = excused.get();
    }
}
