use serde_json::json;

use super::{HEAD, names};
use crate::{documents, limits, locate, parse, to_yaml};

#[track_caller]
fn refused(text: &str, line: usize, cause: &str) {
    let error = parse("f.yaml", text).unwrap_err();
    assert!(error.line == Some(line) && error.message.contains(cause), "{error}");
}

#[test]
fn objects_keep_their_lines_across_empty_documents() {
    let text = format!("---\n# Source: a\n---\n\n{HEAD}--- # next\nnull\n---\n{HEAD}...\n");
    let origins: Vec<_> = parse("f", text).unwrap().iter().map(|object| object.origin().to_string()).collect();
    assert_eq!(origins, ["f:5", "f:12"]);
}

#[test]
fn lists_are_opened_and_give_their_type_to_items() {
    let yaml = "apiVersion: v1\nitems:\n- metadata: {name: a}\n- {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Node, metadata: {name: b}}]}\nkind: PodList\n";
    let json = serde_json::to_string_pretty(&documents("f", yaml).unwrap()[0].value).unwrap();
    for text in [yaml, &json] {
        assert_eq!(names(parse("f", text)), ["Pod a", "Node b"]);
    }
    assert!(names(parse("f", "apiVersion: v1\nkind: List\nitems: null\n")).is_empty());
    refused("apiVersion: v1\nkind: List\nitems:\n- metadata: {name: a}\n", 4, "no kind");
}

#[test]
fn faults_name_their_line_and_cause() {
    refused(&format!("{HEAD}---\n{HEAD}data:\n  a: b\n c: d\n"), 12, "invalid YAML");
    refused(&format!("{HEAD}  labels:\n    version: 1.0\n"), 6, "metadata.labels.version: expected a string");
    refused(&format!("{HEAD}---\nreplicas: 3\n"), 6, "no apiVersion and no kind");
    refused(&format!("{HEAD}--- x\n"), 5, "separator");
    refused(&format!("{HEAD}...\n{HEAD}"), 6, "put a --- line");
    refused(&format!("{HEAD}data: \0\n"), 5, "NUL");
    refused(&format!("{HEAD}data: &a [*a]\n"), 5, "its own anchor");
    refused(&HEAD.replace("kind: ", "kind:\u{a0}"), 2, "no-break space");
    refused(&format!("{HEAD}---\n{HEAD}").replace('\n', "\r"), 1, "end lines with LF");
    refused("[]", 1, "found a list");
    refused("{\"kind\": \"Pod\",\n\"a\": 1\n\"b\": 2}", 3, "invalid JSON");
}

#[test]
fn helm_templates_are_told_to_be_rendered() {
    refused(&format!("{{{{- if .Values.on }}}}\n{HEAD}{{{{- end }}}}\n"), 1, "render it first");
    refused(&format!("{HEAD}data:\n  a: {{{{ .Values.a }}}}\n"), 6, "render it first");
    refused(
        &format!("{HEAD}  labels:\n    {{{{- include \"x\" . | nindent 4 }}}}\ndata: {{}}\n"),
        6,
        "render it first",
    );
    refused(&HEAD.replace("name: a", "name: a-{{ .Release.Name }}"), 4, "render it first");
    refused(&format!("{HEAD}data:\n  a: {{{{ request.name }}}}\n"), 6, "quote a value");
    refused(&format!("{HEAD}data:\n  a: |\n    {{{{ .Data.x }}}}\n b: c\n"), 8, "invalid YAML");
}

#[test]
fn nesting_is_limited_in_every_notation() {
    let nested = |depth: usize, core: &str| format!("{}{core}{}", "[".repeat(depth), "]".repeat(depth));
    for depth in [limits::NESTING, 200, 100_000] {
        refused(&format!("{HEAD}data: {}\n", nested(depth, "")), 5, "levels deep");
        refused(&format!("{{\"data\": {}}}", nested(depth, "")), 1, "levels deep");
    }
    refused(&format!("{HEAD}a: &a {}\nb: {}\n", nested(60, ""), nested(60, "*a")), 6, "levels deep");
    refused(&format!("{HEAD}a: {}", "{<<: ".repeat(100_000)), 5, "levels deep");
    let deepest = parse("f", format!("{HEAD}data: {}\n", nested(limits::NESTING - 1, ""))).unwrap();
    assert!(deepest[0].json()["data"].is_array());
}

#[test]
fn aliases_are_limited_and_ordinary_use_is_not() {
    let levels: String = (1..30).map(|n| format!("l{n}: &l{n} [*l{0}, *l{0}, *l{0}]\n", n - 1)).collect();
    assert!(parse("f", format!("{HEAD}l0: &l0 x\n{levels}")).unwrap_err().message.contains("aliases grow"));
    let shared = format!("{HEAD}env: &env [{}]\nuses: [{}]\n", "{name: a, value: b},".repeat(50), "*env,".repeat(40));
    assert_eq!(parse("f", shared).unwrap()[0].json()["uses"][39][49]["value"], "b");
}

#[test]
fn fields_are_located_in_documents_and_list_items() {
    let yaml = "apiVersion: v1
kind: List
base: &base {a: b}
items:
  - {apiVersion: v1, kind: Pod, metadata: {name: é}}
  - apiVersion: v1
    kind: Pod
    other: *base
    metadata:
      labels:
        app: x
        app.kubernetes.io/name: y2
    spec:
      containers:
      - name: a
      - name: b
        image: c
  - {apiVersion: v1, kind: Pod, status: {}}
";
    let pod = parse("f", yaml).unwrap().remove(1);
    for (field, line) in [
        ("", 6),
        ("status", 6),
        ("spec.containers[1].image", 17),
        ("/spec/containers/1/image/", 17),
        ("spec.containers[0].securityContext.privileged", 15),
        ("spec.containers[2]", 14),
        ("metadata.labels.app.kubernetes.io/name", 12),
        ("metadata.labels[\"app.kubernetes.io/name\"]", 12),
    ] {
        assert_eq!(locate(pod.origin(), field), Some(line), "{field}");
    }
    let json = "{\"kind\": \"PodList\", \"apiVersion\": \"v1\", \"items\": [{},\n\t{\"spec\": {\n\t\t\"a\": 1,\n\t\t\"b\": 2}}, {}]}";
    assert_eq!(locate(parse("f", json).unwrap()[1].origin(), "spec.b"), Some(4));
}

#[test]
fn typed_documents_report_the_line_of_the_field() {
    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Case {
        #[serde(rename = "count")]
        _count: u8,
    }
    let error = |text| documents("s.yaml", text).unwrap()[0].parse::<Vec<Case>>().unwrap_err().to_string();
    assert!(error("- count: 1\n- count: x\n").starts_with("s.yaml:2: [1].count: invalid type"));
    assert!(error("- count: 1\n  cuont: 2\n").starts_with("s.yaml:2: [0].cuont: unknown field"));
}

#[test]
fn yaml_is_written_as_kubectl_prints_it() {
    let value = json!({"a": [{"b": "on", "c": []}, ["0644", 1.5]], "d": {"e": "x\ny\n", "f": {}}, "g": "--flag=a b"});
    let expected =
        "a:\n- b: \"on\"\n  c: []\n- - \"0644\"\n  - 1.5\nd:\n  e: |\n    x\n    y\n  f: {}\ng: --flag=a b\n";
    assert_eq!(to_yaml(&value), expected);
    assert_eq!(to_yaml(&[serde_json::value::to_raw_value(&value).unwrap()]), to_yaml(&[value]));
    assert_eq!(to_yaml(&std::collections::BTreeMap::from([(1, true)])), "\"1\": true\n");
}
