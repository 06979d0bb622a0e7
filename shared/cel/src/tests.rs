use gatehouse_model::object::MASKED;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::{Env, Error, Scope, Type, Variables};

fn env() -> Env {
    Env::kubernetes().typed_variable("object", Type::Dyn).typed_variable("oldObject", Type::Dyn).lazy_variables()
}

fn test(source: &str, object: &Json) -> Result<bool, Error> {
    let program = env().compile_as(source, Type::Bool).map_err(|_| Error::failed("refused"))?;
    program.test(&Scope::new(&[("object", object), ("oldObject", &Json::Null)]))
}

fn is_unknown(source: &str, object: &Json) -> bool {
    matches!(test(source, object), Err(Error::Unknown(_)))
}

#[test]
fn agrees_with_the_api_server() {
    let pod = serde_json::from_str(include_str!("cases.json")).unwrap();
    let cases = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let wrong = cases.filter_map(|line| {
        let (source, expected) = line.split_once("  => ").unwrap_or((line, "true"));
        let got = test(source, &pod).map_or_else(|error| error.to_string(), |holds| holds.to_string());
        (got != expected).then(|| format!("{line}\n    we gave: {got}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn has_the_list_extension_of_later_servers() {
    for source in [
        "[3, 1].sort() == [1, 3] && [1, 1, 2].distinct() == [1, 2] && [[1], [2]].flatten() == [1, 2]",
        "[1, 2, 3].slice(1, 2) == [2] && [1, 2].reverse() == [2, 1] && lists.range(2) == [0, 1]",
        "['bb', 'a'].sortBy(s, size(s)) == ['a', 'bb']",
    ] {
        assert_eq!(test(source, &Json::Null), Ok(true), "{source}");
    }
}

#[test]
fn a_masked_value_is_unknown_only_where_it_matters() {
    let object = json!({"env": [{"name": "A", "value": MASKED}], "args": [MASKED, "-v"]});
    for source in [
        "object.env[0].value == 'x'",
        "object.env.all(e, e.?value.orValue('') != 'x')",
        "object.env == [{'name': 'A', 'value': 'x'}]",
        "'x' in object.args",
        "object.args.join() == ''",
        "object.nope == 1 || object.args[0] == 'x'",
    ] {
        assert!(is_unknown(source, &object), "{source}");
    }
    for source in ["has(object.env[0].value)", "object.args.exists(a, a == '-v')", "object.args[0] == 'x' || true"] {
        assert_eq!(test(source, &object), Ok(true), "{source}");
    }
}

#[test]
fn runaway_expressions_stop_as_unknown() {
    let object = json!({"items": (0..2000).collect::<Vec<_>>()});
    let doubling = |step: &str| format!("[object.items]{}", format!(".map(x, {step})").repeat(60));
    for source in [
        "object.items.all(a, object.items.all(b, object.items.all(c, true))) || true".into(),
        format!("{}.size() == 1", doubling("x + x")),
        format!("{0} == {0}", doubling("[x, x]")),
        format!("['a']{}.size() == 1", ".map(s, s + s)".repeat(60)),
    ] {
        assert!(is_unknown(&source, &object), "{source}");
    }
    assert_eq!(test("object.items.all(a, a >= 0)", &object), Ok(true));
}

#[test]
fn deep_expressions_run_or_are_refused() {
    let sum = |terms| format!("{} > 0", vec!["1"; terms].join(" + "));
    assert_eq!(test(&sum(80), &Json::Null), Ok(true));
    for source in [
        sum(20_000),
        format!("{}true{}", "[".repeat(5000), "]".repeat(5000)),
        format!("object{} == 1", ".a".repeat(40_000)),
    ] {
        assert_eq!(test(&source, &Json::Null), Err(Error::failed("refused")));
    }
}

#[test]
fn variables_are_lazy_and_see_only_earlier_ones() {
    let (mut env, mut variables) = (env(), Variables::default());
    for (name, source) in [("broken", "object.nope"), ("one", "1"), ("two", "variables.one + 1")] {
        variables.define(&mut env, name, source).unwrap();
    }
    let (fine, broken) = (env.compile("variables.two == 2").unwrap(), env.compile("variables.broken").unwrap());
    let inputs = [("object", &json!({}))];
    let scope = Scope::with_variables(&inputs, &variables);
    assert_eq!(fine.test(&scope), Ok(true));
    assert_eq!(
        broken.test(&scope),
        Err(Error::failed("composited variable \"broken\" fails to evaluate: no such key: nope"))
    );
    let error = variables.define(&mut env, "three", "variables.three + variables.tow").unwrap_err();
    assert_eq!(error.0, "undefined field 'three' in variables");
}

#[test]
fn a_long_chain_of_variables_stays_within_the_stack() {
    for wrapping in [1, 40] {
        let (mut env, mut variables) = (env(), Variables::default());
        variables.define(&mut env, "v0", "true").unwrap();
        for number in 1..300 {
            let source = format!("{}variables.v{}{}", "[1].all(x, ".repeat(wrapping), number - 1, ")".repeat(wrapping));
            variables.define(&mut env, &format!("v{number}"), &source).unwrap();
        }
        let (near, far) = (env.compile("variables.v3").unwrap(), env.compile("variables.v299").unwrap());
        let inputs = [("object", &Json::Null)];
        let scope = Scope::with_variables(&inputs, &variables);
        std::assert_matches!(far.test(&scope), Err(Error::Unknown(_)));
        assert_eq!(near.test(&scope), Ok(true));
    }
}

#[test]
fn points_at_the_field_that_decided() {
    let object = json!({"spec": {"containers": [{"image": "a", "limits": {}}, {"image": "b"}]}, "labels": {}});
    for (source, field) in [
        ("object.spec.containers.all(c, c.image == 'a')", "spec.containers[1].image"),
        ("object.spec.containers.all(c, has(c.limits))", "spec.containers[1].limits"),
        ("!object.spec.containers.exists(c, c.image == 'a')", "spec.containers[0].image"),
        ("object.spec.containers.exists(c, c.image == 'z')", "spec.containers"),
        ("object.labels[?'a.b/c'].hasValue()", "labels[a.b/c]"),
    ] {
        let (program, inputs) = (env().compile(source).unwrap(), [("object", &object)]);
        let scope = Scope::new(&inputs);
        assert_eq!((program.test(&scope), scope.deciding_field(&object).as_deref()), (Ok(false), Some(field)));
    }
}

#[test]
fn a_crds_rules_escape_field_names() {
    let program = env().escaped_fields().compile("object.a__dash__b + object.__namespace__ == 3").unwrap();
    assert_eq!(program.test(&Scope::new(&[("object", &json!({"a-b": 1, "namespace": 2}))])), Ok(true));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..ProptestConfig::default() })]

    #[test]
    fn no_function_panics_on_any_arguments(values in prop::collection::vec(prop_oneof![
        "[-a1é%.:/(\\[ ]{0,6}".prop_map(Json::from),
        prop_oneof![-2i64..9, Just(i64::MAX), Just(i64::MIN)].prop_map(Json::from),
        prop::collection::vec(prop_oneof![Just(json!(1)), Just(json!("é")), Just(json!([2.5]))], 0..3).prop_map(Json::from),
    ], 4)) {
        static PROGRAMS: std::sync::LazyLock<Vec<crate::Program>> = std::sync::LazyLock::new(|| {
            let call = |function: &crate::Function| {
                let args: Vec<_> = (0..function.parameters.len()).map(|index| format!("object[{index}]")).collect();
                let (receiver, args) = args.split_at(function.is_method.into());
                let receiver: String = receiver.iter().map(|receiver| format!("{receiver}.")).collect();
                env().compile(&format!("{receiver}{}({})", function.name, args.join(", "))).unwrap()
            };
            crate::library::KUBERNETES.into_iter().flatten().map(call).collect()
        });
        let object = Json::from(values);
        for program in PROGRAMS.iter() {
            let _ = program.eval(&Scope::new(&[("object", &object)]));
        }
    }
}
