//! Runs kyverno suites.

use std::path::Path;

use super::case::{Options, Suite};

pub fn run(_path: &Path, _options: &Options) -> anyhow::Result<Suite> {
    anyhow::bail!("not written yet")
}
