//! Objects with a value of the wrong type anywhere.

use fastrand::Rng;
use gatehouse_admission::{Options, simulate};
use gatehouse_common::state::from_objects;
use gatehouse_model::{Object, Origin, Source, Verdict};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::generate;

/// Replaces one value, more often a deep one.
fn spoil(rng: &mut Rng, value: &mut Value, depth: usize) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| depth > 0 || *key != "apiVersion" && *key != "kind")
            .map(|(_, it)| it)
            .collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && (depth == 0 || rng.u8(..5) > 0) {
        let chosen = rng.usize(..children.len());
        return spoil(rng, children[chosen], depth + 1);
    }
    let junk = [
        json!(null),
        json!("é"),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(0.5),
        json!(true),
        json!([]),
        json!([[], 1]),
        json!({"a": []}),
    ];
    *value = rng.choice(junk).unwrap();
}

#[test]
fn a_wrong_type_anywhere_gets_an_answer() {
    let refused = (0..40).into_par_iter().map(|seed| {
        let (rng, case) = (&mut Rng::with_seed(seed), generate::case(seed, 24));
        let object = |value: &Value| Object::from_value(value, Origin::Cluster);
        let mut spoilt = |value: &Value| {
            let mut value = value.clone();
            spoil(rng, &mut value, 0);
            object(&value)
        };
        // Half of the objects are updates, and the namespace's own configuration is spoilt too.
        let bundle: Vec<Object> = case.objects.iter().chain(&case.state).map(&mut spoilt).collect();
        let held =
            generate::cluster().iter().chain(&case.state).map(object).chain(case.objects.iter().step_by(2).map(spoilt));
        let answers = simulate(&bundle, &from_objects(held.collect(), "default"), &Options::default()).unwrap();
        let denials = answers.iter().filter(|answer| answer.admission.verdict() == Verdict::Denied);
        denials.filter(|answer| answer.admission.first_denial().unwrap().source == Source::Validation).count()
    });
    assert!(refused.sum::<usize>() > 700);
}
