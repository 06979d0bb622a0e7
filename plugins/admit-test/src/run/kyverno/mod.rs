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

pub fn run(path: &Path, options: &Options) -> anyhow::Result<Suite> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut suite = Suite { path: path.to_owned(), ..Suite::default() };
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
            let line = locate(&origin, &format!("results[{index}]"));
            suite.cases.extend(judge.cases(expected).into_iter().map(|case| Case { line, ..case }));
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
