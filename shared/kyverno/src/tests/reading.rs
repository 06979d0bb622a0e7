//! Policies that are not as Kyverno would accept them.

use gatehouse_model::{Object, Origin};

use super::*;

fn refusal(state: &Snapshot) -> String {
    let error = Kyverno::compile(state).err().map(|mut errors| errors.remove(0)).unwrap();
    format!("{}: {}", error.field.unwrap().trim_start_matches("spec.rules[0]."), error.message)
}

#[test]
fn a_mistake_names_its_field() {
    let cases = [
        ("validate: {patern: {}}", "validate.patern: unknown field (did you mean \"pattern\"?)"),
        ("validate: {deny: {}, failureAction: Warn}", "validate.failureAction: Warn is not an action"),
        ("validate: {deny: {}, pattern: {a: b}}", "validate.deny: cannot stand beside pattern"),
        ("validate: {message: hello}", "validate: needs one of"),
        (
            "match: {resources: {kinds: [Pods]}}, validate: {deny: {}}",
            "match.resources.kinds[0]: there is no kind \"Pods\" (did you mean \"Pod\"?",
        ),
        (
            "validate: {deny: {conditions: [{key: a, operator: AnyInn}]}}",
            "validate.deny.conditions[0].operator: \"AnyInn\" is not one of",
        ),
        ("validate: {pattern: {spec: {a: '{{ b..c }}'}}}", "validate.pattern.spec.a: incorrect query b..c"),
        (
            "validate: {foreach: [{list: 'lenght(a)', deny: {}}]}",
            "validate.foreach[0].list: incorrect query lenght(a): unknown function: lenght (did you mean \"length\"?)",
        ),
        ("validate: {cel: {expressions: [{expression: '1 +'}]}}", "validate.cel.expressions[0].expression: "),
        ("validate: {podSecurity: {level: strict}}", "validate.podSecurity.level: must be one of"),
        (
            "mutate: {patchStrategicMerge: {spec: {a: '{{ b( }}'}}}",
            "mutate.patchStrategicMerge.spec.a: incorrect query",
        ),
        ("mutate: {patchesJson6902: '[{op: append, path: /a}]'}", "mutate.patchesJson6902: failed to decode patches"),
        ("context: [{name: a}], validate: {deny: {}}", "context[0]: needs exactly one of"),
        ("generate: {kind: ConfigMap, data: {}}", "generate.name: is required"),
    ];
    for (rule, start) in cases {
        let said = refusal(&files(&policy("", rule)));
        assert!(said.starts_with(start), "{said}");
    }
}

#[test]
fn files_may_lack_a_crd_but_a_cluster_may_not() {
    let yaml = policy("", &format!("match: {{resources: {{kinds: [Certificate]}}}}, {DENY}"));
    assert!(Kyverno::compile(&files(&yaml)).is_ok());
    assert_eq!(
        refusal(&cluster(Provenance::Live, &yaml)),
        "match.resources.kinds[0]: the cluster has no kind \"Certificate\""
    );
}

#[test]
fn an_installed_policy_that_we_cannot_read_is_unknown_for_its_kinds() {
    let mut state = files("");
    let written = gatehouse_manifest::parse("p", policy("", "validate: {newerField: {}}")).unwrap();
    state.insert(Object::from_value(written[0].json(), Origin::Cluster));
    assert_eq!(outcomes(&trace(&state, pod(), Mode::Admission)), [Outcome::Unknown]);
    let other = create(json!({"apiVersion": "v1", "kind": "ConfigMap"}));
    assert_eq!(outcomes(&trace(&state, other, Mode::Admission)), []);
}
