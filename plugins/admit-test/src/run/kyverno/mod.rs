//! Runs a `kyverno-test.yaml`, and fails the cases that Kyverno's CLI passes without having checked anything.

mod compare;
mod evaluate;
mod judge;
mod spec;
mod world;

use std::path::Path;

use gatehouse_manifest::{locate, read_documents};
use gatehouse_model::finding::Status;

use self::compare::Files;
use self::judge::Judge;
use self::spec::Test;
use self::world::World;
use super::case::{Case, Options, Suite};

/// Finding a result's line reads the file again, so only this many of those that do not pass get one.
const MAX_LOCATED: usize = 200;

pub fn run(path: &Path, options: &Options) -> anyhow::Result<Suite> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut suite = Suite { path: path.to_owned(), ..Suite::default() };
    let mut located = 0;
    for document in read_documents(path)? {
        let origin = document.origin.clone();
        let test = Test::read(document)?;
        if suite.name.is_empty() {
            suite.name = test.name().into();
        }
        let world = World::load(&test, folder)?;
        let evaluated = evaluate::all(&world)?;
        let judge = Judge::new(&world, &evaluated, Files::read(&test, folder)?, options);
        for (index, expected) in test.results.iter().enumerate() {
            let cases = judge.cases(expected);
            let wanted = cases.iter().any(|case| case.status != Status::Pass) && located < MAX_LOCATED;
            located += usize::from(wanted);
            let line = wanted.then(|| locate(&origin, &format!("results[{index}]"))).flatten();
            suite.cases.extend(cases.into_iter().map(|case| Case { line, ..case }));
        }
        suite.cases.extend((0..test.checks.len()).map(|index| Case {
            name: format!("checks[{index}]"),
            policy: String::new(),
            rule: String::new(),
            resource: String::new(),
            status: Status::Unknown,
            message: "checks, which are assertion trees, are not evaluated: state them as results".into(),
            line: locate(&origin, &format!("checks[{index}]")),
        }));
    }
    Ok(suite)
}
