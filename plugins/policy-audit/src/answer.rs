//! What every command gives for one cluster. Formats, baselines and the exit code are worked out from this alone.

pub use gatehouse_common::render::findings::{Wanted, all, problems};
use gatehouse_model::{Finding, Severity};
use serde::Serialize;

use crate::output::Page;
use crate::readiness::PolicyReadiness;
use crate::results::Results;

/// Says whether a baseline accepts the failure with this fingerprint, at this severity.
pub type Known<'a> = &'a dyn Fn(&str, Severity) -> bool;

pub trait Answer: Send + Sync {
    /// The `kind` of its JSON document.
    const KIND: &'static str;
    /// The default of `--fail-on`.
    const FAIL_ON: Severity = Severity::Info;

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding>;

    /// Why the answer may be incomplete.
    fn gaps(&self) -> &[String];

    /// Marks the failures that are `known`.
    fn excuse(&mut self, known: Known<'_>);

    /// The fields of its JSON document, besides `apiVersion`, `kind` and `gaps`.
    fn document(&self) -> impl Serialize;

    /// For a person at a terminal.
    fn text(&self, page: &mut Page);

    /// For the HTML report.
    fn readiness(&self) -> &[PolicyReadiness] {
        &[]
    }

    /// The rows behind its findings, if it has any.
    fn results(&self) -> Option<&Results> {
        None
    }
}
