use std::sync::Arc;

use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{
    Action, ApiResource, Context, Json, Mode, Operation, Outcome, Request, Snapshot, Stage, Step, Trace, UserInfo,
};
use serde_json::{Value, json};

use crate::{Gatekeeper, status};

const REGO: &str = r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: says}
spec:
  crd: {spec: {names: {kind: Says}, validation: {openAPIV3Schema: {
    type: object, default: {}, properties: {word: {type: string, default: hello}}}}}}
  targets:
  - rego: |
      package says
      violation[{"msg": concat(" ", [input.parameters.word, input.review.name])}] { true }
"#;

fn state(yaml: &str) -> Snapshot {
    let mut state = Snapshot::default();
    state.extend(gatehouse_manifest::parse("state.yaml", yaml).unwrap());
    state
}

fn says(spec: &str) -> String {
    format!(
        "{REGO}---\n{{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Says, metadata: {{name: c}}, spec: {spec}}}\n---\n"
    )
}

fn request(object: Value) -> Request {
    let namespaced = object["metadata"]["namespace"].is_string();
    let resource = ApiResource::guess(object["apiVersion"].text(), object["kind"].text(), namespaced);
    Request::create(Arc::new(resource), object, Arc::new(UserInfo::admin()))
}

fn pod() -> Request {
    request(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "labels": {"a": "b"}}}),
    )
}

fn steps_with(stage: &Gatekeeper, state: &Snapshot, mut request: Request, mode: Mode) -> Vec<Step> {
    let (context, mut trace) = (Context { state, authorizer: &NoAuthorizer, mode, explain: false }, Trace::default());
    stage.mutate(&mut request, &context, &mut trace);
    stage.validate(&request, &context, &mut trace);
    trace.steps
}

fn steps(yaml: &str, request: Request, mode: Mode) -> Vec<Step> {
    let state = state(yaml);
    steps_with(&Gatekeeper::compile(&state).unwrap(), &state, request, mode)
}

fn outcomes(yaml: &str, request: Request) -> Vec<Outcome> {
    steps(yaml, request, Mode::Admission).iter().map(|step| step.outcome).collect()
}

#[test]
fn each_part_of_match_counts() {
    let matches = |spec: &str, request| outcomes(&says(&format!("{{match: {spec}}}")), request) == [Outcome::Fail];
    for (spec, expected) in [
        ("{kinds: [{apiGroups: [apps], kinds: [Pod]}, {kinds: ['*'], apiGroups: ['']}]}", true),
        ("{kinds: [{apiGroups: [apps], kinds: [Pod]}]}", false),
        ("{scope: Namespaced, namespaces: ['sh*'], name: '*eb', source: Original}", true),
        ("{scope: Cluster}", false),
        ("{namespaces: [lab]}", false),
        ("{excludedNamespaces: ['*op']}", false),
        ("{labelSelector: {matchLabels: {a: c}}}", false),
        ("{name: we}", false),
        ("{source: Generated}", false),
    ] {
        assert_eq!(matches(spec, pod()), expected, "{spec}");
    }
    let cluster_scoped = |kind: &str| request(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "shop"}}));
    assert!(matches("{namespaces: [lab], namespaceSelector: {matchLabels: {a: b}}}", cluster_scoped("Node")));
    assert!(!matches("{namespaces: [lab]}", cluster_scoped("Namespace")));

    let mut relabelled = Request { operation: Operation::Update, old_object: pod().object, ..pod() };
    relabelled.object["metadata"]["labels"] = json!({});
    assert!(matches("{labelSelector: {matchLabels: {a: b}}}", relabelled));
}

#[test]
fn a_namespace_selector_needs_the_namespace() {
    let policy = says("{match: {namespaceSelector: {matchLabels: {tier: prod}}}}");
    assert_eq!(outcomes(&policy, pod()), [Outcome::Unknown]);
    let with = |labels: &str| {
        format!("{policy}{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {labels}}}}}")
    };
    assert_eq!(outcomes(&with("{tier: prod}"), pod()), [Outcome::Fail]);
    assert_eq!(outcomes(&with("{tier: lab}"), pod()), []);
    assert_eq!(outcomes(&with("{tier: prod, admission.gatekeeper.sh/ignore: x}"), pod()), []);
}

#[test]
fn actions_follow_the_enforcement_point() {
    let action = |spec: &str, mode| steps(&says(spec), pod(), mode).first().and_then(|step| step.action);
    assert_eq!(action("{}", Mode::Admission), Some(Action::Deny));
    assert_eq!(action("{enforcementAction: dryrun}", Mode::Admission), Some(Action::Audit));
    let scoped = |point: &str| {
        format!(
            "{{enforcementAction: scoped, scopedEnforcementActions: [{{action: warn, enforcementPoints: [{{name: '{point}'}}]}}]}}"
        )
    };
    assert_eq!(action(&scoped("*"), Mode::Admission), Some(Action::Warn));
    assert_eq!(action(&scoped("audit.gatekeeper.sh"), Mode::Admission), None);
    assert_eq!(action(&scoped("audit.gatekeeper.sh"), Mode::Background), Some(Action::Audit));
    assert_eq!(action(&scoped("validation.gatekeeper.sh"), Mode::Background), None);
}

#[test]
fn parameters_get_their_defaults_and_mistakes_name_their_field() {
    assert_eq!(steps(&says("{}"), pod(), Mode::Admission)[0].message, "hello web");
    for (spec, field) in [
        ("{parameters: {word: 1}}", "spec.parameters.word"),
        ("{enforcementAction: Deny}", "spec.enforcementAction"),
        ("{paramters: {}}", "spec.paramters"),
        ("{match: {excludeNamespaces: []}}", "spec.match.excludeNamespaces"),
    ] {
        let errors = Gatekeeper::compile(&state(&says(spec))).err().unwrap();
        assert_eq!(errors[0].field.as_deref(), Some(field));
    }
}

#[test]
fn the_config_and_the_stock_webhook_leave_requests_out() {
    let config = "{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config}, \
                  spec: {match: [{excludedNamespaces: ['sh*'], processes: [webhook]}]}}";
    assert_eq!(outcomes(&(says("{}") + config), pod()), []);
    assert_eq!(steps(&(says("{}") + config), pod(), Mode::Background).len(), 1);
    let delete = Request { operation: Operation::Delete, old_object: pod().object, object: Value::Null, ..pod() };
    assert_eq!(outcomes(&says("{}"), delete), []);
}

#[test]
fn a_matching_mutator_or_a_missing_template_is_unknown() {
    let assign = |kind: &str| {
        format!(
            "{{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, metadata: {{name: m}}, \
                 spec: {{applyTo: [{{groups: [''], versions: [v1], kinds: [{kind}]}}], location: spec.a}}}}"
        )
    };
    assert_eq!(outcomes(&assign("Pod"), pod()), [Outcome::Unknown]);
    assert_eq!(outcomes(&assign("Service"), pod()), []);
    assert_eq!(outcomes(says("{}").strip_prefix(REGO).unwrap(), pod()), [Outcome::Unknown]);
}

#[test]
fn an_expansion_judges_a_workload_by_its_pod() {
    let expansion = "{apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: pods}, spec: {\
        applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template, \
        generatedGVK: {group: '', version: v1, kind: Pod}, enforcementAction: warn}}";
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"template": {"spec": {}}}});
    let found = steps(&(says("{match: {kinds: [{kinds: [Pod]}]}}") + expansion), request(deployment), Mode::Admission);
    assert_eq!(found.len(), 1);
    assert_eq!((found[0].message.as_str(), found[0].action), ("[Implied by pods] hello web-pod", Some(Action::Warn)));
}

#[test]
fn cel_wins_over_rego() {
    let code = "    code: [{engine: K8sNativeValidation, source: {validations: [\
        {expression: \"variables.anyObject.metadata.name == 'db'\", messageExpression: \"'CEL says ' + variables.params.word\"}]}}]\n";
    let found = steps(&says("{}").replacen("---", &format!("{code}---"), 1), pod(), Mode::Admission);
    assert_eq!((found[0].message.as_str(), found[0].field.as_deref()), ("CEL says hello", Some("metadata.name")));
}

#[test]
fn the_inventory_follows_the_state_and_what_is_replicated() {
    let policy = says("{}").replace("{ true }", "{ data.inventory.namespace[_].v1.Service.taken }");
    let service =
        |name: &str| format!("{{apiVersion: v1, kind: Service, metadata: {{name: {name}, namespace: lab}}}}\n---\n");
    assert_eq!(outcomes(&policy, pod()), [Outcome::Unknown]);

    let mut growing = state(&(policy.clone() + &service("other")));
    let stage = Gatekeeper::compile(&growing).unwrap();
    assert_eq!(steps_with(&stage, &growing, pod(), Mode::Admission)[0].outcome, Outcome::Pass);
    growing.extend(gatehouse_manifest::parse("bundle.yaml", service("taken")).unwrap());
    assert_eq!(steps_with(&stage, &growing, pod(), Mode::Admission)[0].outcome, Outcome::Fail);

    let only_pods = "{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: s}, spec: {gvks: [{version: v1, kind: Pod}]}}";
    assert_eq!(outcomes(&(policy + &service("taken") + only_pods), pod()), [Outcome::Pass]);
}

#[test]
fn a_template_that_reads_masked_values_is_unknown() {
    let mut masked = pod();
    masked.object["data"] = json!({"a": gatehouse_model::object::MASKED});
    assert_eq!(outcomes(&says("{}"), masked.clone()), [Outcome::Fail]);
    let reading = says("{}").replace("{ true }", r#"{ input.review.object.data.a == "a" }"#);
    assert_eq!(outcomes(&reading, masked), [Outcome::Unknown]);
}

#[test]
fn a_status_says_when_its_list_was_cut_short() {
    let yaml = "{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Says, metadata: {name: c}, status: {totalViolations: 21, violations: [\
        {enforcementAction: scoped, enforcementActions: [warn], group: apps, version: v1, kind: Deployment, name: web, message: m}]}}";
    let audit = status::read(&gatehouse_manifest::parse("c.yaml", yaml).unwrap()[0]);
    assert!(audit.is_cut_short());
    assert_eq!(
        (audit.violations[0].resource.api_version.as_str(), audit.violations[0].action),
        ("apps/v1", Action::Warn)
    );
}
