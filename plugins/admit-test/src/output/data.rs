//! The document of `-o json` and `-o yaml`.

use gatehouse_common::render::API_VERSION;
use gatehouse_model::{Action, Effect, ObjectRef, Operation, Origin, Outcome, Source, Verdict};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::Report;
use crate::changes;
use crate::judge::{Answer, Basis, Judgement};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    api_version: &'static str,
    kind: &'static str,
    requests: Vec<Request<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_simulated: Option<&'static str>,
}

#[derive(Serialize)]
struct Request<'a> {
    object: &'a ObjectRef,
    #[serde(flatten)]
    place: Option<Place<'a>>,
    unchanged: bool,
    #[serde(flatten)]
    judged: Judged<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pods: Option<Pods<'a>>,
}

#[derive(Serialize)]
struct Pods<'a> {
    replicas: i64,
    #[serde(flatten)]
    judged: Judged<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Judged<'a> {
    operation: Operation,
    user: &'a str,
    verdict: Verdict,
    basis: Basis,
    #[serde(skip_serializing_if = "Option::is_none")]
    server_message: Option<&'a str>,
    steps: Vec<Step<'a>>,
    changes: Vec<Change<'a>>,
    effects: Vec<Value>,
    assumptions: &'a [String],
    notes: &'a [String],
    result: &'a Value,
}

#[derive(Serialize)]
struct Step<'a> {
    source: &'a Source,
    outcome: Outcome,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    /// The refusal that the server returns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    first: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    #[serde(flatten)]
    place: Option<Place<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a str>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
}

#[derive(Serialize)]
struct Change<'a> {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<&'a Value>,
}

pub fn document<'a>(report: &Report<'a>) -> Document<'a> {
    let simulated = report.answers.iter().flat_map(Answer::judgements).any(|judged| judged.basis == Basis::Simulated);
    Document {
        api_version: API_VERSION,
        kind: "AdmissionReport",
        requests: report.answers.par_iter().map(|answer| request(answer, report.show_defaults)).collect(),
        not_simulated: simulated.then_some(gatehouse_admission::NOT_SIMULATED),
    }
}

fn request(answer: &Answer, defaults: bool) -> Request<'_> {
    let origin = answer.input.origin();
    let pods = answer.pods.as_ref();
    Request {
        object: &answer.id,
        place: place(origin, ""),
        unchanged: answer.unchanged,
        judged: judged(&answer.own, origin, defaults),
        pods: pods.map(|pods| Pods { replicas: pods.replicas, judged: judged(&pods.judgement, origin, defaults) }),
    }
}

fn judged<'a>(judgement: &'a Judgement, origin: &'a Origin, defaults: bool) -> Judged<'a> {
    let steps = judgement.marked_steps().map(|(step, first)| Step {
        source: &step.source,
        outcome: step.outcome,
        message: &step.message,
        policy: step.policy.as_deref(),
        rule: step.rule.as_deref(),
        action: step.action,
        first,
        field: step.field.as_deref(),
        place: match step.outcome {
            Outcome::Pass | Outcome::Skip => None,
            _ => place(origin, step.field.as_deref().unwrap_or_default()),
        },
        fix: step.fix.as_deref(),
    });
    let changes = changes::of(judgement, defaults).into_iter();
    Judged {
        operation: judgement.operation,
        user: &judgement.user,
        verdict: judgement.verdict(),
        basis: judgement.basis,
        server_message: judgement.server_message.as_deref(),
        steps: steps.collect(),
        changes: changes.map(|c| Change { path: c.pointer(), before: c.before, after: c.after }).collect(),
        effects: judgement.effects.iter().map(effect).collect(),
        assumptions: if judgement.basis == Basis::Simulated { &judgement.assumptions } else { &[] },
        notes: &judgement.notes,
        result: &judgement.result,
    }
}

fn place<'a>(origin: &'a Origin, field: &str) -> Option<Place<'a>> {
    let Origin::File { file, .. } = origin else { return None };
    Some(Place { file: &file.name, line: gatehouse_manifest::locate(origin, field)? })
}

fn effect(effect: &Effect) -> Value {
    match effect {
        Effect::Generates { policy, rule, object, synchronize } => {
            json!({"type": "generates", "policy": policy, "rule": rule, "object": object, "synchronize": synchronize})
        }
        Effect::MutatesExisting { policy, rule, object } => {
            json!({"type": "mutatesExisting", "policy": policy, "rule": rule, "object": object})
        }
        Effect::VaultSecrets { role, auth_path, service_account, files } => {
            let files =
                files.iter().map(|f| json!({"file": f.file, "vaultPath": f.vault_path, "template": f.template}));
            json!({
                "type": "vaultSecrets", "role": role, "authPath": auth_path, "serviceAccount": service_account,
                "files": files.collect::<Value>(),
            })
        }
    }
}
