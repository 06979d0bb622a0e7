//! Sends one request to the server as a dry-run, and reads the reply.

use anyhow::bail;
use gatehouse_common::cluster::{Change, Client, DryRun, Error, Reply};
use gatehouse_model::{Json, Operation, Outcome, Request, Source, Step};
use serde_json::Value;

use crate::explain::{self, Stage};

/// For what the server says without naming a gate.
pub const SERVER: Source = Source::Plugin("Server");

#[derive(Clone)]
pub struct Heard {
    pub word: Word,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub enum Word {
    /// With the object as it would be stored, where the server sends that.
    Admitted(Option<Value>),
    /// With a step for each invalid field, where that is the cause.
    Refused(Box<Step>, Vec<Step>),
    /// No verdict, and why.
    Silent(String),
}

/// `request.object` is what is sent: on update, the stored object with the change applied.
pub fn dry_run(client: &Client, request: &Request) -> anyhow::Result<Heard> {
    let mut stale = None;
    let change = match request.operation {
        Operation::Delete => Change::Delete,
        // `kubectl apply` patches, so that is the right to test. An empty patch still passes through admission.
        Operation::Update => {
            let mut patch = merge_patch(&request.old_object, &request.object);
            // With it, a dump of an object that has moved on since would never reach admission.
            stale = patch.get_mut("metadata").and_then(|metadata| metadata.as_object_mut()?.remove("resourceVersion"));
            Change::MergePatch(patch)
        }
        Operation::Create | Operation::Connect => Change::Create(request.object.clone()),
    };
    let mut reply = send(client, request, change);
    // The caller could not see that the object exists.
    if reply.as_ref().is_ok_and(already_exists) {
        reply = send(client, request, Change::Apply(request.object.clone()));
    }
    let mut heard = read(reply, request)?;
    // kubectl does set that.
    heard.warnings.retain(|warning| !warning.contains("set propagationPolicy=Background"));
    let outdated = "metadata.resourceVersion is out of date: remove it, or kubectl apply will report a conflict";
    heard.warnings.extend(stale.filter(|version| !version.is_null()).map(|_| outdated.into()));
    Ok(heard)
}

/// A controller's Pod is always new. If its name is taken, as a StatefulSet's is, admission was passed all the same.
pub fn dry_run_pod(client: &Client, request: &Request) -> anyhow::Result<Heard> {
    match send(client, request, Change::Create(request.object.clone())) {
        Ok(reply) if already_exists(&reply) => {
            // Only under a free name does the server show what admission made of it.
            let mut twin = request.object.clone();
            (twin["metadata"]["name"], twin["metadata"]["generateName"]) = ("".into(), request.name.clone().into());
            let stored = send(client, request, Change::Create(twin)).ok().filter(Reply::is_success).map(|mut reply| {
                for key in ["name", "generateName"] {
                    *reply.body.at_mut(&["metadata", key]) = request.object["metadata"][key].clone();
                }
                reply.body
            });
            Ok(Heard { word: Word::Admitted(stored), warnings: reply.warnings })
        }
        reply => read(reply, request),
    }
}

fn send(client: &Client, request: &Request, change: Change) -> Result<Reply, Error> {
    let (resource, namespace, name) = (request.resource.clone(), request.namespace.clone(), request.name.clone());
    client.dry_run(&DryRun { resource, namespace, name, change, user: None })
}

fn already_exists(reply: &Reply) -> bool {
    reply.code == 409 && reply.body["reason"] == "AlreadyExists"
}

fn read(reply: Result<Reply, Error>, request: &Request) -> anyhow::Result<Heard> {
    let reply = match reply {
        Ok(reply) => reply,
        Err(error) => return Ok(Heard { word: Word::Silent(error.to_string()), warnings: Vec::new() }),
    };
    let word = if reply.is_success() {
        Word::Admitted((request.operation != Operation::Delete).then_some(reply.body))
    } else {
        refusal(&reply)?
    };
    Ok(Heard { word, warnings: reply.warnings })
}

/// The status code does not give the gate: a webhook may choose any. The text does.
fn refusal(reply: &Reply) -> anyhow::Result<Word> {
    let message = reply.message();
    let error = || Error::Status { code: reply.code, message: message.to_owned() };
    // Some words mean one thing in answer to a write and another to a read, so they are framed as kubectl frames them.
    let framed = format!("Error from server: error when creating \"STDIN\": {message}");
    let diagnosis = explain::classify(&framed).into_iter().find(|diagnosis| diagnosis.stage != Stage::Connection);
    let source = diagnosis.as_ref().map(|diagnosis| diagnosis.source.clone());
    if source == Some(Source::Authorization) && message.contains("cannot impersonate") {
        bail!("cannot act as that user: {message}");
    }
    // The webhook would be called for the real request, and may well admit it.
    if message.ends_with("does not support dry run") {
        return Ok(Word::Silent(message.to_owned()));
    }
    let from_the_server = reply.body["kind"] == "Status";
    let source = match (source, reply.code) {
        (None | Some(Source::Authentication), 401) => bail!(error()),
        (Some(source), _) if from_the_server => source,
        (None, 400 | 403 | 404 | 413 | 422) if from_the_server => SERVER,
        _ => return Ok(Word::Silent(error().to_string())),
    };
    let mut step = Step::deny(source, message);
    step.field = Some(reply.body["details"]["causes"][0]["field"].text().to_owned()).filter(|field| !field.is_empty());
    if let Some(diagnosis) = diagnosis {
        (step.policy, step.rule, step.field) = (diagnosis.policy, diagnosis.rule, step.field.or(diagnosis.field));
        step.outcome = if diagnosis.malfunction { Outcome::Error } else { Outcome::Fail };
        step.fix = Some(diagnosis.fix);
    }
    let causes = reply.body["details"]["causes"].items().iter();
    let fields = causes.filter(|cause| step.source == Source::Validation && cause["field"].is_string()).map(|cause| {
        let field = cause["field"].text();
        Step { message: format!("{field}: {}", cause["message"].text()), ..step.clone() }.field(field)
    });
    let fields = fields.collect();
    Ok(Word::Refused(Box::new(step), fields))
}

/// The JSON merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect()
}
