use std::sync::Arc;

use gatehouse_model::step::Skipped;
use gatehouse_model::user::NoAuthorizer;
use gatehouse_model::{
    ApiResource, Context, Discovery, Effect, Mode, Outcome, Provenance, Request, Snapshot, Stage, Trace, UserInfo,
    Verdict,
};
use serde_json::{Value, json};

use super::CelPolicies;

const PODS: &str = r#"matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}"#;
const SETTINGS: &str = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop, uid: u, \
                        labels: {copy: 'yes'}}, data: {tier: gold}}\n";

fn state(yaml: &str) -> Snapshot {
    let served = [("v1", "Pod"), ("v1", "ConfigMap"), ("apps/v1", "Deployment"), ("batch/v1", "CronJob")];
    let discovery = Discovery::from_iter(served.map(|(version, kind)| ApiResource::guess(version, kind, true)));
    let mut state = Snapshot::new(Provenance::Files, discovery);
    gatehouse_manifest::parse("policy.yaml", yaml).unwrap().into_iter().for_each(|object| state.insert(object));
    state
}

fn written(kind: &str, spec: &str) -> String {
    let namespace = if kind.starts_with("Namespaced") || kind == "PolicyException" { "shop" } else { "''" };
    format!(
        "---\n{{apiVersion: policies.kyverno.io/v1, kind: {kind}, metadata: {{name: p, namespace: {namespace}}}, spec: {{{spec}}}}}\n"
    )
}

fn requiring(expression: &str) -> String {
    format!("{PODS}, validations: [{{expression: {expression:?}}}]")
}

fn workload(api_version: &str, kind: &str) -> Value {
    let pod = json!({"containers": [{"name": "app", "image": "nginx"}]});
    let spec = match kind {
        "Pod" => pod,
        "CronJob" => json!({"jobTemplate": {"spec": {"template": {"spec": pod}}}}),
        _ => json!({"template": {"spec": pod}}),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

fn admit(yaml: &str, object: Value) -> (Trace, Value) {
    let state = state(yaml);
    let stage = CelPolicies::compile(&state, None).unwrap();
    let resource = state.discovery().named(object["kind"].as_str().unwrap())[0].clone();
    let (mut request, mut trace) = (Request::create(resource, object, Arc::new(UserInfo::admin())), Trace::default());
    let context = Context { state: &state, authorizer: &NoAuthorizer, mode: Mode::Admission, explain: false };
    stage.mutate(&mut request, &context, &mut trace);
    stage.validate(&request, &context, &mut trace);
    stage.react(&request, &context, &mut trace);
    (trace, request.object)
}

fn pod_trace(yaml: &str) -> Trace {
    admit(yaml, workload("v1", "Pod")).0
}

#[test]
fn autogen_follows_the_template_unless_it_is_turned_off() {
    let spec = requiring("object.spec.containers.all(c, c.image != 'nginx')");
    let fields = |spec: &str, api_version, kind| -> Vec<_> {
        let (trace, _) = admit(&written("ValidatingPolicy", spec), workload(api_version, kind));
        trace.steps.into_iter().filter(|step| step.blocks()).filter_map(|step| step.field).collect()
    };
    assert_eq!(fields(&spec, "apps/v1", "Deployment"), ["spec.template.spec.containers[0].image"]);
    assert_eq!(fields(&spec, "batch/v1", "CronJob"), ["spec.jobTemplate.spec.template.spec.containers[0].image"]);
    let only_cron_jobs = format!("{spec}, autogen: {{podControllers: {{controllers: [cronjobs]}}}}");
    assert!(fields(&only_cron_jobs, "apps/v1", "Deployment").is_empty());
}

#[test]
fn a_mutation_reaches_a_controllers_template_before_validation() {
    let yaml = include_str!("../../../../examples/cel/non-root.yaml");
    let (trace, object) = admit(yaml, workload("apps/v1", "Deployment"));
    assert_eq!(object["spec"]["template"]["spec"]["securityContext"], json!({"runAsNonRoot": true}));
    assert_eq!(trace.steps.iter().map(|step| step.outcome).collect::<Vec<_>>(), [Outcome::Pass; 2]);
}

#[test]
fn libraries() {
    for expression in [
        "image('nginx').registry() == 'index.docker.io' && image('nginx').repository() == 'library/nginx'",
        "image('r.io:5000/a/b:1').tag() == '1' && image('a/b').identifier() == 'latest' && !isImage('A b')",
        "sha256('a').startsWith('ca978112') && md5('a').startsWith('0cc175b9') && sha1('a').startsWith('86f7e437')",
        "string(base64.decode(base64.encode(b'hi'))) == 'hi' && cel.bind(a, 2, a * a) == 4",
        "math.greatest(1, 3, 2) == 3 && math.least([2.5, 1.5]) == 1.5 && math.round(1.256, 2) == 1.26",
        "json.unmarshal('{\"a\": [1]}').a[0] + 0.5 == 1.5 && yaml.parse('a: [x]').a[0] == 'x'",
        "parseServiceAccount('system:serviceaccount:shop:web').Namespace == 'shop'",
        "time.toCron(time.truncate(timestamp('2024-03-01T10:47:00Z'), duration('15m'))) == '45 10 1 3 5'",
        "oldObject != null && size(oldObject) == 0",
        "listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1}",
        "resource.Get('v1', 'configmaps', 'shop', 'settings').data.tier == 'gold'",
        "resource.List(resource.ToGVR('v1', 'ConfigMap'), 'shop', {'copy': 'no'}).items.size() == 0",
    ] {
        let trace = pod_trace(&(written("ValidatingPolicy", &requiring(expression)) + SETTINGS));
        assert_eq!(trace.steps[0].outcome, Outcome::Pass, "{expression}: {:?}", trace.steps);
    }
}

#[test]
fn what_lies_outside_the_state_is_unknown_by_name() {
    for (kind, expression, named) in [
        ("ValidatingPolicy", "http.Get('https://example.com').ok == true", "http.Get()"),
        ("ValidatingPolicy", "globalContext.Get('teams').size() > 0", "GlobalContextEntry teams"),
        ("ValidatingPolicy", "image.GetMetadata('nginx').config.User != ''", "image.GetMetadata()"),
        ("ValidatingPolicy", "has(resource.Get('v1', 'configmaps', 'shop', 'x').data)", "ConfigMap shop/x"),
        ("ImageValidatingPolicy", "verifyImageSignatures('a', []) > 0", "ImageValidatingPolicy"),
    ] {
        let steps = pod_trace(&written(kind, &requiring(expression))).steps;
        assert!(Verdict::of(&steps) == Verdict::Undecided && steps[0].message.contains(named), "{steps:?}");
    }
}

#[test]
fn a_namespaced_policy_keeps_to_its_namespace() {
    let spec = requiring("resource.Get('v1', 'configmaps', 'settings').data.tier == 'tin'");
    let yaml = written("NamespacedValidatingPolicy", &spec) + SETTINGS;
    let step = &pod_trace(&yaml).steps[0];
    assert_eq!((step.policy.as_deref(), step.outcome), (Some("shop/p"), Outcome::Fail));
    let mut elsewhere = workload("v1", "Pod");
    elsewhere["metadata"]["namespace"] = "lab".into();
    assert_eq!(admit(&yaml, elsewhere).0.steps, []);
}

#[test]
fn an_exception_skips_passes_or_allows_values() {
    let policy =
        written("ValidatingPolicy", &requiring("object.spec.containers.all(c, c.image in exceptions.allowedImages)"));
    let step = |more: &str| {
        let exception =
            written("PolicyException", &format!("policyRefs: [{{kind: ValidatingPolicy, name: p}}], {more}"));
        pod_trace(&format!("{policy}{exception}")).steps.remove(0)
    };
    assert_eq!(step("").skipped, Some(Skipped::Exception("shop/p".into())));
    assert_eq!(step("reportResult: pass").outcome, Outcome::Pass);
    assert_eq!(step("images: [nginx]").message, "success");
    assert_eq!(step("images: [redis]").outcome, Outcome::Fail);
    assert_eq!(
        step("matchConditions: [{name: other, expression: \"object.metadata.name == 'db'\"}]").outcome,
        Outcome::Fail
    );
}

#[test]
fn generates_copies_and_mutates_existing_objects() {
    let clone = "generator.Apply('lab', [resource.List('v1', 'configmaps', 'shop')])";
    let patch = "[JSONPatch{op: 'replace', path: '/data/tier', value: object.data.tier + '!'}]";
    let targets =
        r#"targetMatchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}"#;
    let mutations = format!("mutations: [{{patchType: JSONPatch, jsonPatch: {{expression: {patch:?}}}}}]");
    let yaml = written("GeneratingPolicy", &format!("{PODS}, generate: [{{expression: {clone:?}}}]"))
        + &written(
            "MutatingPolicy",
            &format!("{PODS}, evaluation: {{mutateExisting: {{enabled: true}}}}, {targets}, {mutations}"),
        )
        + SETTINGS;
    let trace = pod_trace(&yaml);
    let [Effect::MutatesExisting { object: changed, .. }, Effect::Generates { object: copy, .. }] = &trace.effects[..]
    else {
        panic!("{trace:?}")
    };
    assert_eq!(changed["data"]["tier"], "gold!");
    assert_eq!(copy["metadata"], json!({"name": "settings", "namespace": "lab", "labels": {"copy": "yes"}}));
}

#[test]
fn json_mode_judges_payloads_and_no_request() {
    let yaml = written("ValidatingPolicy", "evaluation: {mode: JSON}, validations: [{expression: 'object.size > 10'}]");
    assert_eq!(pod_trace(&yaml).steps, []);
    let (state, mut trace) = (state(&yaml), Trace::default());
    let context = Context { state: &state, authorizer: &NoAuthorizer, mode: Mode::Admission, explain: false };
    CelPolicies::compile(&state, None).unwrap().validate_json(&json!({"size": 3}), &context, &mut trace);
    assert_eq!(trace.steps[0].message, "CEL expression validation failed at index 0");
}

#[test]
fn mistakes_name_their_field() {
    let fine = requiring("true");
    for (spec, error) in [
        (fine.replace("validations", "validation"), r#"spec.validation: unknown field (did you mean "validations"?)"#),
        (
            format!("{fine}, validationActions: [Enforce]"),
            r#"spec.validationActions[0]: "Enforce" is not one of Deny, Warn, Audit"#,
        ),
        (fine.replace("[pods]", "[Pod]"), r#"resources: there is no resource "Pod" (did you mean "pods"?)"#),
        (requiring("resource.get('a') == 1"), r#"undeclared reference to 'get' (did you mean "Get"?)"#),
        (PODS.into(), "spec.validations: is required"),
    ] {
        let errors = CelPolicies::compile(&state(&written("ValidatingPolicy", &spec)), None).err().unwrap();
        assert!(errors.len() == 1 && errors[0].to_string().ends_with(error), "{}", errors[0]);
    }
}
