//! What a server cannot show: unknowns, mistakes in files, and why things do not match.

use std::sync::Arc;

use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{
    ApiResource, Context, Discovery, Gap, Mode, Need, Object, Origin, Outcome, Provenance, Request, Snapshot, Source,
    Stage, Step, Trace, UserInfo, Verdict, kinds,
};
use serde_json::{Value, json};

use crate::{ValidatingPolicies, Webhooks};

const PODS: &str = r#"{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}"#;

fn state_of(provenance: Provenance, yaml: &str) -> Snapshot {
    let served = [
        ("v1", "Pod", true),
        ("v1", "ConfigMap", true),
        ("v1", "Namespace", false),
        ("autoscaling/v1", "HorizontalPodAutoscaler", true),
        ("autoscaling/v2", "HorizontalPodAutoscaler", true),
        ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", false),
        ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", false),
    ];
    let discovery =
        Discovery::from_iter(served.map(|(version, kind, namespaced)| ApiResource::guess(version, kind, namespaced)));
    let mut state = Snapshot::new(provenance, discovery);
    for object in gatehouse_manifest::parse("state.yaml", yaml).unwrap() {
        state.insert(if provenance == Provenance::Files {
            object
        } else {
            Object::from_value(object.json(), Origin::Cluster)
        });
    }
    state
}

fn policy(rule: &str, more: &str, binding: &str) -> String {
    let head =
        |kind| format!("---\napiVersion: admissionregistration.k8s.io/v1\nkind: {kind}\nmetadata: {{name: p}}\n");
    let (policy, bound) = (head("ValidatingAdmissionPolicy"), head("ValidatingAdmissionPolicyBinding"));
    format!(
        "{policy}spec: {{matchConstraints: {{resourceRules: [{rule}]}}, {more}}}\n\
         {bound}spec: {{policyName: p, validationActions: [Deny], {binding}}}\n"
    )
}

fn requiring(expression: &str) -> String {
    format!("validations: [{{expression: {expression:?}}}]")
}

fn object(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": "shop"}})
}

fn steps_for(stage: &dyn Stage, state: &Snapshot, object: Value, mode: Mode) -> Vec<Step> {
    let resource = state.discovery().find(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let mut request = Request::create(resource.unwrap().clone(), object, Arc::new(UserInfo::admin()));
    let (context, mut trace) = (Context { state, authorizer: &NoAuthorizer, mode, explain: true }, Trace::default());
    stage.mutate(&mut request, &context, &mut trace);
    stage.validate(&request, &context, &mut trace);
    trace.steps
}

fn only_step(state: &Snapshot, object: Value, mode: Mode) -> Step {
    let [step] = steps_for(&ValidatingPolicies::compile(state).unwrap(), state, object, mode).try_into().unwrap();
    step
}

fn pod_step(yaml: &str) -> Step {
    only_step(&state_of(Provenance::Files, yaml), object("v1", "Pod"), Mode::Admission)
}

#[test]
fn what_the_files_lack_is_unknown_whatever_the_failure_policy() {
    let params = "paramKind: {apiVersion: v1, kind: ConfigMap}, ";
    for (more, expression, binding, reason) in [
        ("", "namespaceObject.metadata.labels.tier == 'gold'", "", "the files do not hold Namespace shop"),
        ("", "has(namespaceObject.metadata.annotations)", "", "the files do not hold Namespace shop"),
        (
            "",
            "true",
            "matchResources: {namespaceSelector: {matchLabels: {a: b}}}",
            "the files do not hold Namespace shop",
        ),
        (params, "true", "paramRef: {name: limits}", "the files do not hold ConfigMap shop/limits"),
        ("", "authorizer.requestResource.check('get').allowed()", "", "the cluster's RBAC is not known"),
    ] {
        let step = pod_step(&policy(PODS, &format!("failurePolicy: Ignore, {more}{}", requiring(expression)), binding));
        assert!(step.verdict() == Verdict::Undecided && step.message.ends_with(reason), "{step:?}");
    }
    assert_eq!(
        pod_step(&policy(PODS, &requiring("namespaceObject.metadata.name == 'shop'"), "")).outcome,
        Outcome::Pass
    );
}

#[test]
fn a_stored_object_has_no_requester() {
    let outcome = |expression| {
        let state = state_of(Provenance::Files, &policy(PODS, &requiring(expression), ""));
        only_step(&state, object("v1", "Pod"), Mode::Background).outcome
    };
    assert_eq!(outcome("request.userInfo.username == 'alice'"), Outcome::Unknown);
    assert_eq!(outcome("request.namespace == 'shop'"), Outcome::Pass);
}

#[test]
fn each_miss_says_why() {
    for (rule, binding, why) in [
        (PODS.replace("pods", "pods/exec"), "", "its rules do not name this resource"),
        (PODS.replace("CREATE", "DELETE"), "", "its rules do not cover CREATE"),
        (PODS.replace('}', ", resourceNames: [db]}"), "", "its resourceNames do not list this name"),
        (PODS.into(), "matchResources: {objectSelector: {matchLabels: {a: b}}}", "does not match the object's labels"),
    ] {
        let step = pod_step(&policy(&rule, &requiring("false"), binding));
        assert!(step.outcome == Outcome::Skip && step.message.ends_with(why), "{step:?}");
    }
}

#[test]
fn another_version_matches_and_is_converted_only_where_that_is_trivial() {
    let rule = |group, plural| {
        format!("{{apiGroups: [{group}], apiVersions: [v1], operations: ['*'], resources: [{plural}]}}")
    };
    let scalers = policy(&rule("autoscaling", "horizontalpodautoscalers"), &requiring("true"), "");
    let scaler = || object("autoscaling/v2", "HorizontalPodAutoscaler");
    let outcome = |yaml: &str, object| only_step(&state_of(Provenance::Files, yaml), object, Mode::Admission).outcome;
    assert_eq!(outcome(&scalers, scaler()), Outcome::Unknown);
    assert_eq!(
        outcome(&scalers.replace("{resourceRules", "{matchPolicy: Exact, resourceRules"), scaler()),
        Outcome::Skip
    );

    let widgets = policy(&rule("example.com", "widgets"), &requiring("object.apiVersion == 'example.com/v1'"), "")
        + "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, \
           spec: {group: example.com, names: {kind: Widget, plural: widgets}, versions: [{name: v1}, {name: v2}]}}";
    assert_eq!(outcome(&widgets, object("example.com/v2", "Widget")), Outcome::Pass);
}

#[test]
fn a_mistake_in_a_file_is_an_error_and_in_the_cluster_is_unknown() {
    for (rule, more, error) in [
        (PODS, "validatons: []", r#"spec.validatons: unknown field (did you mean "validations"?)"#),
        (
            PODS,
            "validations: [{expresion: a}]",
            r#"spec.validations[0].expresion: unknown field (did you mean "expression"?)"#,
        ),
        (PODS, &requiring("objet.a == 1"), r#"expression: undeclared reference to 'objet' (did you mean "object"?)"#),
        (PODS, &requiring("params.a == 1"), "spec.validations[0].expression: undeclared reference to 'params'"),
        (
            &PODS.replace("CREATE", "create"),
            &requiring("true"),
            r#""create" is not one of CREATE, UPDATE, DELETE, CONNECT, *"#,
        ),
    ] {
        let yaml = policy(rule, more, "");
        let errors = ValidatingPolicies::compile(&state_of(Provenance::Files, &yaml)).err().unwrap();
        assert!(errors.len() == 1 && errors[0].to_string().ends_with(error), "{errors:?}");
        assert_eq!(errors[0].origin.to_string(), "state.yaml:2");
    }
    let mut live = state_of(Provenance::Live, &policy(PODS, &requiring("newFunction(object)"), ""));
    ValidatingPolicies::needs(live.discovery()).into_iter().for_each(|need| live.mark_loaded(need));
    assert_eq!(only_step(&live, object("v1", "Pod"), Mode::Admission).verdict(), Verdict::Undecided);
}

#[test]
fn policies_that_could_not_be_listed_are_unknown() {
    let mut state = state_of(Provenance::Live, "");
    state.add_gap(Gap { need: Need::all(kinds::VALIDATING_POLICY), reason: "forbidden".into() });
    let step = only_step(&state, object("v1", "Pod"), Mode::Admission);
    assert_eq!(step.message, "could not read ValidatingAdmissionPolicy objects: forbidden");
    assert_eq!(step.verdict(), Verdict::Undecided);
}

#[test]
fn a_webhook_that_would_be_called_is_named_unless_someone_answers_for_it() {
    let hook = |name, more| format!("{{name: {name}, rules: [{PODS}], {more}}}");
    let condition = |expression| format!("matchConditions: [{{name: c, expression: {expression:?}}}]");
    let hooks = [
        hook("called", "failurePolicy: Ignore".into()),
        hook("modelled", String::new()),
        hook("vouched.example.com", String::new()),
        hook("perhaps", "namespaceSelector: {matchLabels: {a: b}}".into()),
        hook("never", format!("namespaceSelector: {{matchLabels: {{a: b}}}}, {}", condition("false"))),
        hook("refuses", condition("object.nope == 1")),
        hook("ignores", format!("failurePolicy: Ignore, {}", condition("object.nope == 1"))),
        "{name: idle}".into(),
    ];
    let head = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: w}";
    let state = state_of(Provenance::Files, &format!("{head}\nwebhooks: [{}]", hooks.join(", ")));
    let stage = Webhooks::compile(&state, |name| name == "modelled", &["*.example.com".into()]).unwrap();
    let steps = steps_for(&stage, &state, object("v1", "Pod"), Mode::Admission);
    let expected = [
        ("called", Outcome::Unknown),
        ("vouched.example.com", Outcome::Pass),
        ("perhaps", Outcome::Unknown),
        ("never", Outcome::Skip),
        ("refuses", Outcome::Error),
        ("ignores", Outcome::Skip),
        ("idle", Outcome::Skip),
    ];
    let got: Vec<_> = steps.into_iter().map(|step| (step.source, step.outcome)).collect();
    assert_eq!(got, expected.map(|(name, outcome)| (Source::Webhook(name.into()), outcome)));
}
