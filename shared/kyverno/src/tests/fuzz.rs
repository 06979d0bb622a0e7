//! Seeded random policies, and those that go past the limits.

use fastrand::Rng;
use gatehouse_model::{Json, Object, Origin};

use super::*;
use crate::fault::Budget;
use crate::pattern::Pattern;

const QUERY_PARTS: &str = "{{ {{ }} }} { } \\ - $( ) ./ ../ @ . . [ ] [] [*] [? * | || && ! == < , : ' \" ` `1` `-1` `1e308` \
    0 -1 2147483647 & é request request.object spec containers element images length( split( to_string( add( divide( \
    modulo( round( sort_by( truncate( time_parse( random( semver_compare( '1Gi' '1h' '9e99' '' 'a' ";
const PATTERN_PARTS: &str = "* ? | & ! > <= - !- 1 2.5 1Gi 5s é a . ( ) +";
const KEYS: [&str; 14] = [
    "spec",
    "containers",
    "name",
    "(name)",
    "=(spec)",
    "^(containers)",
    "X(a)",
    "<(image)",
    "+(a)",
    "metadata",
    "labels",
    "*",
    "$patch",
    "()",
];

fn text(rng: &mut Rng, parts: &str) -> String {
    let parts: Vec<&str> = parts.split(' ').collect();
    (0..rng.usize(..10)).map(|_| parts[rng.usize(..parts.len())]).collect()
}

fn document(rng: &mut Rng, depth: usize, leaf: &dyn Fn(&mut Rng) -> String) -> Value {
    match rng.usize(..if depth == 0 { 4 } else { 9 }) {
        0 => [Value::Null, json!(true), json!(0), json!(2.5)][rng.usize(..4)].clone(),
        1..4 => leaf(rng).into(),
        4 | 5 => (0..rng.usize(..3)).map(|_| document(rng, depth - 1, leaf)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (KEYS[rng.usize(..KEYS.len())], document(rng, depth - 1, leaf))).collect(),
    }
}

/// `None` if the policy is refused.
fn attempt(mut rule: Value, request: Request) -> Option<Trace> {
    (rule["name"], rule["match"]) = ("r".into(), json!({"resources": {"kinds": ["Pod"], "names": ["*"]}}));
    let policy = json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": {"rules": [rule]}});
    let mut state = Snapshot::default();
    state.insert(Object::from_value(&policy, Origin::BuiltIn));
    let trace = trace(&state, request, Mode::Admission);
    trace.steps[0].rule.is_some().then_some(trace)
}

#[test]
fn any_text_is_refused_or_gives_one_step() {
    let (mut rng, mut ran) = (Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let inner = text(&mut rng, QUERY_PARTS);
        let key = if rng.bool() { format!("{{{{{inner}}}}}") } else { inner };
        let rule = json!({"validate": {"deny": {"conditions": [{"key": key, "operator": "AnyIn", "value": text(&mut rng, PATTERN_PARTS)}]}}});
        ran += attempt(rule, pod()).map_or(0, |trace| trace.steps.len());
    }
    assert!((500..3000).contains(&ran), "{ran}");
}

#[test]
fn every_function_takes_any_arguments() {
    let arguments = "`null` `true` `0` `-1` `2.5` `1e308` `-9223372036854775808` '' 'é' '1Gi' '-9e99' '0' '1n' '2562047h' \
        '9999-12-31T23:59:59Z' '2006%' '1.x' '(a|b)*' `[]` `[1,\"a\"]` `{}` request.object.spec.containers &name";
    let (arguments, mut rng): (Vec<&str>, _) = (arguments.split_whitespace().collect(), Rng::with_seed(2));
    for function in crate::jmespath::FUNCTIONS {
        let mut ran = false;
        for round in 0..60 {
            let given: Vec<&str> =
                (0..function.arguments.min(4)).map(|_| arguments[rng.usize(..arguments.len())]).collect();
            let key = format!("{}({})", function.name, given.join(", "));
            let rule = json!({"validate": {"foreach": [{"list": "[`1`]", "context": [{"name": "it", "variable": {"jmesPath": key}}],
                "deny": {"conditions": [{"key": "{{ it }}", "operator": "Equals", "value": round}]}}]}});
            ran |= attempt(rule, pod()).is_some();
        }
        assert!(ran, "{}", function.name);
    }
}

#[test]
fn any_pattern_or_patch_gives_one_step() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..1000 {
        let mut request = pod();
        let leaf = |rng: &mut Rng| text(rng, PATTERN_PARTS);
        if rng.bool() {
            request.object["spec"] = document(&mut rng, 3, &leaf);
        }
        let written = json!({"spec": document(&mut rng, 3, &leaf)});
        let path = text(&mut rng, "/ / /spec /containers /0 /-1 /- /-9 /99999999999999999999 ~1 é");
        let patch = json!([{"op": (["add", "remove", "copy", "move"][rng.usize(..4)]), "path": path, "from": "/spec", "value": 1}]);
        let rules = [
            json!({"validate": {"pattern": written}}),
            json!({"mutate": {"patchStrategicMerge": written}}),
            json!({"mutate": {"patchesJson6902": patch.to_string()}}),
        ];
        for trace in rules.into_iter().filter_map(|rule| attempt(rule, request.clone())) {
            assert_ne!(said(&trace).0, Outcome::Unknown, "{written} {patch}");
        }
    }
}

#[test]
fn a_plain_object_matches_itself_and_a_value_is_equal_or_not() {
    let (mut rng, budget) = (Rng::with_seed(4), Budget::default());
    let holds =
        |pattern: &Value, value: &Value| Pattern::new(&pattern.into()).mismatch(&value.into(), &budget) == Ok(None);
    for _ in 0..2000 {
        let (value, word) = (Value::from(text(&mut rng, PATTERN_PARTS)), format!("a{}", text(&mut rng, "a b * ?")));
        let object = json!({"spec": {"text": value, "list": [{"number": rng.i32(..)}]}});
        assert!(holds(&object, &object), "{object}");
        if value.text() != format!("!{word}") {
            assert_ne!(
                holds(&word.as_str().into(), &value),
                holds(&format!("!{word}").into(), &value),
                "{word} {value}"
            );
        }
    }
}

#[test]
fn what_grows_without_end_stops_at_a_limit() {
    let mut looping = pod();
    looping.object["metadata"]["annotations"] =
        json!({"a": "x{{ request.object.metadata.annotations.a }}", "long": "a".repeat(200_000)});
    let cases = [
        ("x{{ request.object.metadata.annotations.a }}".to_owned(), "variables within variables"),
        (format!("{{{{ to_string(request{}) }}}}", " | [@, @]".repeat(40)), "evaluation steps"),
        (format!("{{{{ 'aa'{} }}}}", " | replace_all(@, 'a', @)".repeat(9)), "bytes in one text"),
        (
            "{{ request.object.metadata.annotations.long | pattern_match(join('', ['*', @, 'b']), join('', [@, @])) }}"
                .into(),
            "evaluation steps",
        ),
    ];
    for (text, limit) in cases {
        let trace = admit(&policy("", &showing(&text)), looping.clone());
        assert!(said(&trace).0 == Outcome::Unknown && said(&trace).1.ends_with(limit), "{text}: {}", said(&trace).1);
    }
    let doubling: Value =
        (0..60).map(|index| json!({"op": "copy", "from": "/spec", "path": format!("/spec/{index}")})).collect();
    let trace = attempt(json!({"mutate": {"patchesJson6902": doubling.to_string()}}), pod()).unwrap();
    assert_eq!(said(&trace).0, Outcome::Unknown);
}

#[test]
fn a_query_too_deep_to_parse_is_refused() {
    for query in ["a[*].".repeat(5000) + "a", "(".repeat(5000), "!".repeat(5000) + "a", "a.".repeat(5000) + "a"] {
        assert!(crate::jmespath::Query::parse(&query).is_err());
    }
}
