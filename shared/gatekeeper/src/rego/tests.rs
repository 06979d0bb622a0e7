//! Agreement with OPA is tested end to end, against the real program. These are the cases where we must not answer.

use super::*;

fn run(rego: &str) -> Result<Vec<String>, String> {
    let program = Program::compile(Syntax::V0, &format!("package t\n{rego}"), std::iter::empty())?;
    program.violations(object([]), || Err("no inventory here".into()))
}

#[test]
fn a_function_that_we_lack_is_unknown_only_when_it_is_reached() {
    let guarded = r#"violation[{"msg": "a"}] { input.absent; crypto.sha256("a") == "b" }"#;
    assert_eq!(run(guarded), Ok(vec![]));
    // regorus drops the error of one body when another gives a value.
    let hidden = r#"f(_) { http.send({"url": "http://127.0.0.1:1"}) }
        f(_) { true }
        violation[{"msg": "a"}] { f(1) }"#;
    assert_eq!(run(hidden), Err("the Rego calls http.send, which would use the network".into()));
}

#[test]
fn the_inventory_is_asked_for_only_when_it_is_reached() {
    assert_eq!(run(r#"violation[{"msg": "a"}] { input.absent; data.inventory.cluster.v1.Node[_] }"#), Ok(vec![]));
    assert_eq!(
        run(r#"violation[{"msg": "a"}] { not data.inventory.cluster.v1.Node.a }"#),
        Err("no inventory here".into())
    );
}

#[test]
fn finds_the_kinds_that_a_template_reads() {
    let usage = |body: &str| {
        let rego = format!("package t\nimport data.inventory.cluster\nviolation[{{\"msg\": \"a\"}}] {{ {body} }}");
        Program::compile(Syntax::V0, &rego, std::iter::empty()).unwrap().inventory_use().clone()
    };
    assert_eq!(usage("input.data.inventory"), InventoryUse::None);
    let both = r#"cluster.v1.Node[_]; data.inventory.namespace[_][_]["Service"][_]"#;
    assert_eq!(usage(both), InventoryUse::Kinds(["Node".into(), "Service".into()].into()));
    assert_eq!(usage("cluster.v1.Node[_]; count(data.inventory.namespace) > 0"), InventoryUse::Any);
}

#[test]
fn what_cannot_be_loaded_names_its_line() {
    let repeated = run("\nsame(x, x)\nviolation[{\"msg\": \"a\"}] { same(1, 2) }");
    assert_eq!(repeated, Err("rego line 3: a parameter that is named twice is not supported".into()));
    assert!(run("violation[{\"msg\": \"a\"}] {\n  x := \n}").unwrap_err().starts_with("rego line "));
    assert!(run("deny { true }").unwrap_err().contains("violation"));
}

#[test]
fn an_evaluation_that_would_not_end_is_stopped() {
    let endless = r#"violation[{"msg": "a"}] { n := numbers.range(1, 1000); n[_] + n[_] + n[_] + n[_] < 0 }"#;
    assert!(run(endless).unwrap_err().contains("time"));
}

#[test]
fn what_turns_on_a_numbers_spelling_or_last_digits_is_unknown() {
    let body = |body: &str| run(&format!("at(list, i) = list[i]\nviolation[{{\"msg\": \"a\"}}] {{ {body} }}"));
    for spelled in [
        "[7, 8][1.0]",
        r#"i := to_number("01"); [7, 8][i]"#,
        r#"at([7, 8], to_number("1.0"))"#,
        r#"sprintf("%v", [[1.50]]) == "[1.5]""#,
        r#"json.marshal({"a": to_number("1.0")})"#,
    ] {
        assert!(body(spelled).is_err_and(|why| why.contains("spelling")), "{spelled}");
    }
    for rounded in ["1 / 3 * 3 == 1", "123456789012345678901234567890 + 1 > 0"] {
        assert!(body(rounded).is_err_and(|why| why.contains("rounding")), "{rounded}");
    }
}
