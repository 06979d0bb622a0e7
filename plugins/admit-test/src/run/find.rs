//! Finds suite files and tells their dialects apart.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use gatehouse_model::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Native,
    Kyverno,
    Gator,
}

/// The file name (less `.yaml`) and the API group of each dialect.
const DIALECTS: [(Dialect, &str, &str); 3] = [
    (Dialect::Native, "admit-test", "gatehouse/"),
    (Dialect::Kyverno, "kyverno-test", "cli.kyverno.io/"),
    (Dialect::Gator, "suite", "test.gatekeeper.sh/"),
];

/// In a folder a suite is known by its name. A file that is named on its own may be called anything.
pub fn suites(paths: &[PathBuf]) -> anyhow::Result<Vec<(PathBuf, Dialect)>> {
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        if path.is_dir() {
            for file in gatehouse_manifest::list_files(path)? {
                match by_name(&file) {
                    // Other tools have a suite.yaml too.
                    Some(Dialect::Gator) if by_content(&file)? != Some(Dialect::Gator) => {}
                    dialect => found.extend(dialect.map(|dialect| (file, dialect))),
                }
            }
        } else {
            let dialect = by_content(path)?.or(by_name(path));
            found.push((path.clone(), dialect.with_context(|| format!("{} is not a test suite", path.display()))?));
        }
        if found.len() == before {
            bail!("{} holds no admit-test.yaml, kyverno-test.yaml or gator suite.yaml", path.display());
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// `admit-test.yaml` and `web.admit-test.yaml` both count.
fn by_name(path: &Path) -> Option<Dialect> {
    let stem = path.file_stem()?.to_str()?.rsplit('.').next()?;
    DIALECTS.iter().find(|(_, name, _)| *name == stem).map(|(dialect, ..)| *dialect)
}

fn by_content(path: &Path) -> anyhow::Result<Option<Dialect>> {
    let documents = gatehouse_manifest::read_documents(path)?;
    let api_version = documents.first().map_or("", |document| document.value["apiVersion"].text());
    Ok(DIALECTS.iter().find(|(.., group)| api_version.starts_with(group)).map(|(dialect, ..)| *dialect))
}
