//! Runs `admit-test.yaml`: whole requests through the whole chain, offline or against the cluster.

mod coverage;
mod expect;
mod format;

use std::path::Path;

use anyhow::Context;
use gatehouse_admission::{Chain, Intent};
use gatehouse_common::program::InputErrors;
use gatehouse_common::state::StateArgs;
use gatehouse_manifest::Document;
use gatehouse_model::finding::Status;
use gatehouse_model::{Json, Object, UserInfo};

use super::case::{Case, Options, Suite};
use super::report::Ran;
use crate::judge::{self, Question};
use crate::secrets::Secrets;
use coverage::Coverage;
use format::{API_VERSION, File, Operation};

/// Offline, `source`'s own `--from` and `--with` go on top of the suite's state.
pub fn run(path: &Path, options: &Options, source: &StateArgs, live: bool) -> anyhow::Result<Ran> {
    let (document, file) = read(path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    let paths: Vec<_> = file.state.iter().map(|state| folder.join(state)).chain(source.from.iter().cloned()).collect();
    let mut state = judge::open(&if live { source.clone() } else { source.for_files(&paths) })?;
    let base = gatehouse_admission::Options {
        user: source.connection.impersonated(),
        namespace: state.namespace().to_owned(),
        assume_webhooks: file.assume_webhooks.clone(),
        vault: file.vault,
        explain: true,
        ..Default::default()
    };
    let chain = Chain::compile(state.snapshot(), &base).map_err(InputErrors)?;

    let (mut cases, mut coverage) = (Vec::new(), Coverage::default());
    for (index, case) in file.cases.iter().enumerate() {
        let field = format!("cases[{index}]");
        let objects = objects(case, folder, &document, &field)?;
        let resource = objects.last().map(|object| object.name().to_owned()).unwrap_or_default();
        let denier = case.expect.denied_by.as_ref();
        let policy = denier.and_then(|gate| gate.policy.clone()).unwrap_or_default();
        let rule = denier.and_then(|gate| gate.rule.clone()).unwrap_or_default();
        if !options.selector.selects(&policy, &rule, &resource) {
            continue;
        }
        let mut asked = base.clone();
        asked.user = case.user.as_ref().map(|user| UserInfo::impersonated(&user.name, &user.groups)).or(asked.user);
        asked.namespace = case.namespace.clone().unwrap_or(asked.namespace);
        asked.intent = if matches!(case.operation, Operation::Delete) { Intent::Delete } else { Intent::Apply };
        let question = Question { objects: &objects, options: asked, as_controller: false };
        let mut answers = judge::judge_with_secrets(&mut state, question)?;
        let answer = answers.last().context("the case has no object")?;
        answer.judgements().flat_map(|judgement| &judgement.steps).for_each(|step| coverage.record(step));
        let misses = expect::misses(&case.expect, answer, live);
        let status = misses.iter().map(|(status, _)| *status).min().unwrap_or(Status::Pass);
        let mut message = misses.into_iter().map(|(_, message)| message).collect::<Vec<_>>().join("\n");
        if !message.is_empty() {
            Secrets::hide(&mut answers, state.snapshot()).scrub(&mut message, &resource);
        }
        let line = (status != Status::Pass).then(|| gatehouse_manifest::locate(&document.origin, &field)).flatten();
        cases.push(Case { name: case.name.clone(), policy, rule, resource, status, message, line });
    }
    // A cluster holds policies that the suite is not about, and a selection leaves cases out on purpose.
    let whole = !live && cases.len() == file.cases.len();
    let untested = if whole { coverage.untested(chain.policies()) } else { Vec::new() };
    Ok(Ran { suite: Suite { path: path.to_owned(), name: file.name, cases }, untested, error: None })
}

fn read(path: &Path) -> anyhow::Result<(Document, File)> {
    let mut documents = gatehouse_manifest::read_documents(path)?.into_iter();
    let document = documents.next().with_context(|| format!("{} is empty", path.display()))?;
    if let Some(second) = documents.next() {
        return Err(second.error("", "a suite is one document; list the files of its state under `state`").into());
    }
    let version = document.value["apiVersion"].text();
    if version != API_VERSION {
        return Err(document.error("apiVersion", format!("this release reads {API_VERSION}, not {version:?}")).into());
    }
    let file = document.parse()?;
    Ok((document, file))
}

fn objects(case: &format::Case, folder: &Path, suite: &Document, field: &str) -> anyhow::Result<Vec<Object>> {
    match (&case.object, &case.file) {
        (Some(object), None) if object["apiVersion"].is_string() && object["kind"].is_string() => {
            Ok(vec![Object::from_value(object, suite.origin.clone())])
        }
        (Some(_), None) => Err(suite.error(&format!("{field}.object"), "it needs an apiVersion and a kind").into()),
        (None, Some(file)) => Ok(gatehouse_manifest::read([folder.join(file)])?),
        _ => Err(suite.error(field, "give either `object` or `file`").into()),
    }
}
