//! Valid objects, changed one field at a time, get the server's verdict.

use std::collections::HashMap;

use gatehouse_admission::{Admission, Chain, Options, is_beyond_dry_run, simulate};
use gatehouse_common::state::from_objects;
use gatehouse_model::{Json, Object, Operation, Origin, Request, Snapshot, Verdict};
use gatehouse_testkit::{ControlPlane, eventually};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::oracle::{assert_none, collection, create, documents, install, stream};

const NAMESPACE: &str = "spoilt";

/// Where the two are known to differ. A dry-run lets any node port pass, though creating the Service fails.
const APART: [&str; 2] = [".nodePort = -1", ".nodePort = 200000"];

/// Each way to spoil one value. Null takes it out.
fn slips(value: &Value, texts: &[&str]) -> Vec<Value> {
    let mut slips = vec![Value::Null];
    match value {
        Value::String(_) => slips.extend(texts.iter().copied().map(Value::from)),
        Value::Number(_) => slips.extend([-1, 0, 5000, 200_000].map(Value::from)),
        Value::Bool(is_set) => slips.push((!is_set).into()),
        Value::Array(items) => slips.push(items.iter().chain(items.first()).cloned().collect()),
        Value::Object(fields) => {
            slips.push(json!({}));
            if let Some(text) = fields.values().next().filter(|_| fields.values().all(Value::is_string)) {
                let with_key = |key: &str| fields.clone().into_iter().chain([(key.into(), text.clone())]).collect();
                slips.extend(["A b%", "secrets", "a/b/c"].map(with_key));
            }
        }
        Value::Null => {}
    }
    slips
}

/// The fields that the samples have at each path. Each is tried in the others, to meet the rules between fields.
#[derive(Default)]
struct Grafts(HashMap<String, Vec<(String, Value)>>);

impl Grafts {
    fn collect(&mut self, value: &Value, path: &str) {
        value.items().iter().for_each(|item| self.collect(item, path));
        for (name, field) in value.entries() {
            let (known, graft) = (self.0.entry(path.into()).or_default(), (name.clone(), field.clone()));
            known.extend((!known.contains(&graft)).then_some(graft));
            self.collect(field, &format!("{path}.{name}"));
        }
    }

    /// The value with each slip and each graft in turn, anywhere in it, and what was done.
    fn changes(&self, value: &Value, path: &str, texts: &[&str]) -> Vec<(String, Value)> {
        let with = |name: &str, field: Value| {
            let mut fields = value.as_object().unwrap().clone();
            fields.insert(name.into(), field);
            fields.into_iter().filter(|(_, field)| !field.is_null()).collect::<Value>()
        };
        let mut all: Vec<_> = slips(value, texts).into_iter().map(|slip| (format!("{path} = {slip}"), slip)).collect();
        for (name, field) in self.0.get(path).filter(|_| value.is_object()).into_iter().flatten() {
            all.extend(
                (value[name] != *field).then(|| (format!("{path}.{name} = {field}"), with(name, field.clone()))),
            );
        }
        for (name, field) in value.entries() {
            all.extend(
                self.changes(field, &format!("{path}.{name}"), texts)
                    .into_iter()
                    .map(|(how, it)| (how, with(name, it))),
            );
        }
        for (index, item) in value.items().iter().enumerate() {
            all.extend(self.changes(item, path, texts).into_iter().map(|(how, changed)| {
                let mut items = value.items().to_vec();
                items.splice(index..=index, Some(changed).filter(|it| !it.is_null()));
                (how, items.into())
            }));
        }
        all
    }
}

/// The verdict and its reasons.
type Said = (Verdict, Vec<String>);

fn said(admission: &Admission) -> Said {
    // `misleads.rs` tries what a dry-run skips with real writes.
    let reasons =
        admission.trace.steps.iter().filter(|step| step.verdict() != Verdict::Admitted && !is_beyond_dry_run(step));
    (Verdict::of(reasons.clone()), reasons.map(|step| step.message.clone()).collect())
}

/// A file that kubectl would refuse, or a policy that does not compile, is an error rather than a denial.
fn created(object: &Value, state: &Snapshot) -> Said {
    let options = Options { pods: false, ..Options::default() };
    let objects = gatehouse_manifest::parse("sample", object.to_string()).map_err(|error| error.to_string());
    let answers =
        objects.and_then(|objects| simulate(&objects, state, &options).map_err(|errors| errors[0].to_string()));
    answers.map_or_else(|error| (Verdict::Denied, vec![error]), |answers| said(&answers[0].admission))
}

/// How the server's dry-run differs. Nothing is stored, so it never calls a webhook that a change has moved.
fn disagreement(
    plane: &ControlPlane,
    method: &str,
    path: &str,
    object: &Value,
    (verdict, reasons): Said,
) -> Option<String> {
    let (code, answer) = plane.request(method, &format!("{path}?dryRun=All&fieldValidation=Strict"), object);
    let expected = if code < 300 { Verdict::Admitted } else { Verdict::Denied };
    (verdict != expected).then(|| format!("{verdict:?} {reasons:?}, but the server says {}", answer["message"]))
}

/// An update must name the latest version, and the server writes a new CRD's status.
fn stored(plane: &ControlPlane, sample: &Value) -> Value {
    let mut stored = create(plane, sample, None).unwrap();
    let path = format!("{}/{}", collection(sample), sample["metadata"]["name"].text());
    eventually("the CRD", || {
        stored = plane.request("GET", &path, &Value::Null).1;
        sample["kind"] != "CustomResourceDefinition" || stored.to_string().contains("InitialNamesAccepted")
    });
    stored
}

/// The samples, and the state that stands for their namespace.
fn samples(plane: &ControlPlane) -> (Vec<Value>, Snapshot) {
    let held = [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": NAMESPACE}}),
        documents(include_str!("widgets.yaml")).remove(0),
    ];
    held.iter().for_each(|object| install(plane, object));
    eventually("the CRD", || plane.request("GET", "/apis/chain.example.com/v1/widgets", &Value::Null).0 == 200);
    let mut samples = documents(include_str!("samples.yaml"))[0].items().to_vec();
    for (index, sample) in samples.iter_mut().enumerate() {
        let metadata = sample.at_mut(&["metadata"]);
        *metadata.at_mut(&["name"]) = metadata["name"].as_str().map_or(format!("sample{index}"), Into::into).into();
        metadata["namespace"] = NAMESPACE.into();
    }
    // Quotas and limits come last, so that they do not judge the others.
    samples.sort_by_key(|sample| matches!(sample["kind"].text(), "LimitRange" | "ResourceQuota"));
    let ranges = plane.request("GET", "/apis/networking.k8s.io/v1/servicecidrs/kubernetes", &Value::Null).1;
    (samples, from_objects(gatehouse_manifest::parse("state", stream(&held) + &stream(&[ranges])).unwrap(), NAMESPACE))
}

/// Each object with each change that leaves these parts of it alone.
fn cases<'a>(objects: &'a [Value], texts: &[&str], kept: &[&str]) -> Vec<(&'a Value, String, Value)> {
    let mut grafts = Grafts::default();
    objects.iter().for_each(|object| grafts.collect(object, object["kind"].text()));
    let changes = |object: &'a Value| {
        let all = grafts.changes(object, object["kind"].text(), texts).into_iter();
        let wanted = all.filter(move |(how, changed)| {
            kept.iter().all(|part| changed.pointer(part) == object.pointer(part))
                && changed["metadata"]["name"].text() != ""
                && !APART.iter().any(|end| how.ends_with(end))
        });
        wanted.map(move |(how, changed)| (object, how, changed))
    };
    objects.iter().flat_map(changes).collect()
}

#[test]
#[ignore = "needs a control plane"]
fn every_change_of_one_field_gets_the_servers_verdict() {
    // The samples are stored in the end, and some hold for the whole cluster.
    let plane = &ControlPlane::start(&["--no-controllers"]);
    let (samples, state) = samples(plane);
    let texts = ["", "A b%", "/a/../b", "*", "object.a", "0", "-1", "0.5", &"a".repeat(64), &"a".repeat(254)];
    let creations = cases(&samples, &texts, &["/apiVersion", "/kind", "/metadata/namespace"]);
    assert!(creations.len() > 10_000);
    let mut found: Vec<String> = creations
        .par_iter()
        .filter_map(|(_, how, object)| {
            disagreement(plane, "POST", &collection(object), object, created(object, &state))
                .map(|it| format!("{how}: {it}"))
        })
        .collect();

    let chain = Chain::compile(&state, &Options::default()).unwrap();
    let mut count = 0;
    // A stored Secret's data is never read, so its updates cannot be judged.
    for of_kind in samples.chunk_by(|a, b| a["kind"] == b["kind"]).filter(|it| it[0]["kind"] != "Secret") {
        let stored: Vec<Value> = of_kind.iter().map(|sample| stored(plane, sample)).collect();
        let updates = cases(&stored, &["b"], &["/apiVersion", "/kind", "/metadata", "/status"]);
        count += updates.len();
        let mut now = state.clone();
        now.extend(stored.iter().map(|it| Object::from_value(it, Origin::Cluster)));
        found.par_extend(updates.par_iter().filter_map(|(old, how, object)| {
            // What is invalid in itself has been tried above.
            (created(object, &state).0 == Verdict::Admitted).then_some(())?;
            let request = chain.request(object.clone(), &state);
            let request = Request { operation: Operation::Update, old_object: (*old).clone(), ..request };
            let path = format!("{}/{}", collection(old), request.name);
            let difference = disagreement(plane, "PUT", &path, object, said(&chain.admit(request, &now)));
            difference.map(|it| format!("{how}: {it}, on update"))
        }));
    }
    assert!(count > 5_000);
    assert_none(&found);
}
