//! Rules that read or write other objects, and what we cannot know.

use gatehouse_model::Outcome::{Error, Fail, Unknown};
use gatehouse_model::object::MASKED;
use gatehouse_model::{Effect, Gap, Need, kinds};

use super::*;

const MAPS: &str = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, uid: u, labels: {copy: x}}, data: {tier: gold}}\n\
                    ---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: shop}}\n";

fn reading(entry: &str, text: &str) -> String {
    policy("", &format!("context: [{{name: it, {entry}}}], {}", showing(text)))
}

#[test]
fn a_config_map_is_found_asked_for_or_absent() {
    let yaml = reading("configMap: {name: a, namespace: '{{ request.namespace }}'}", "{{ it.data.tier }}");
    assert_eq!(said(&admit(&(yaml.clone() + MAPS), pod())), (Fail, "gold"));
    assert_eq!(said(&admit(&yaml, pod())), (Unknown, "the files do not hold ConfigMap shop/a"));

    let mut live = cluster(Provenance::Live, &yaml);
    assert_eq!(outcomes(&trace(&live, pod(), Mode::Admission)), [Unknown]);
    assert_eq!(live.take_needs(), [Need::new(&kinds::CONFIG_MAP, "shop", Some("a"))]);
    live.mark_loaded(Need::all(kinds::CONFIG_MAP));
    assert_eq!(outcomes(&trace(&live, pod(), Mode::Admission)), [Error]);
}

#[test]
fn api_calls_are_answered_from_the_state() {
    let names = |query: &str| {
        let entry = format!(
            "apiCall: {{urlPath: '/api/v1/namespaces/shop/configmaps{query}', jmesPath: 'items[].metadata.name'}}"
        );
        said(&admit(&(reading(&entry, "{{ join(' ', it) }}") + MAPS), pod())).1.to_owned()
    };
    assert_eq!(names(""), "a b");
    assert_eq!(names("?labelSelector=copy in (x,y),!other"), "a");
    assert_eq!(names("?fieldSelector=metadata.name!%3Da"), "b");
    assert_eq!(names("?limit=1"), "a");
}

#[test]
fn what_lies_outside_the_cluster_is_unknown_by_name_once_it_is_read() {
    let service = "apiCall: {service: {url: 'https://checker.example'}, default: ok}";
    assert_eq!(
        said(&admit(&reading(service, "{{ it }}"), pod())),
        (Unknown, "the rule calls the service at https://checker.example")
    );
    assert_eq!(outcomes(&admit(&reading(service, "unread"), pod())), [Fail]);
    let registry = reading("imageRegistry: {reference: nginx}", "{{ it.user || 'none' }}");
    assert_eq!(said(&admit(&registry, pod())), (Unknown, "the rule looks up nginx in its registry"));

    let verifying = |images: &str| {
        outcomes(&admit(&policy("", &format!("verifyImages: [{{imageReferences: ['{images}']}}]")), pod()))
    };
    assert_eq!(verifying("docker.io/*"), [Unknown]);
    assert_eq!(verifying("ghcr.io/*"), []);
}

#[test]
fn a_masked_value_is_unknown() {
    let mut request = pod();
    request.object["spec"]["containers"][0]["image"] = MASKED.into();
    for rule in
        ["validate: {pattern: {spec: {containers: [{image: 'a*'}]}}}".into(), showing("{{ request.object.spec }}")]
    {
        assert_eq!(outcomes(&admit(&policy("", &rule), request.clone())), [Unknown]);
    }
}

#[test]
fn a_list_that_could_not_be_read_is_not_empty() {
    for kind in [crate::POLICY, crate::EXCEPTION] {
        let mut live = cluster(Provenance::Live, &policy("", DENY));
        live.discovery_mut().add(ApiResource::guess("kyverno.io/v1", &kind.kind, true));
        live.add_gap(Gap { need: Need::all(kind), reason: "forbidden".into() });
        assert_eq!(outcomes(&trace(&live, pod(), Mode::Admission))[0], Unknown);
    }
}

fn written(rule: &str) -> Vec<Value> {
    let object = |effect| match effect {
        Effect::Generates { object, .. } | Effect::MutatesExisting { object, .. } => object,
        other => panic!("{other:?}"),
    };
    admit(&(policy("", rule) + MAPS), pod()).effects.into_iter().map(object).collect()
}

#[test]
fn clones_keep_their_data_and_lose_their_identity() {
    let one = written(
        "generate: {apiVersion: v1, kind: ConfigMap, name: c, namespace: lab, clone: {namespace: shop, name: a}}",
    );
    assert_eq!((&one[0]["data"]["tier"], &one[0]["metadata"]["uid"]), (&json!("gold"), &Value::Null));
    assert_eq!(one[0]["metadata"]["labels"]["generate.kyverno.io/rule-name"], "r");
    let many = written(
        "generate: {namespace: lab, cloneList: {namespace: shop, kinds: [v1/ConfigMap], selector: {matchLabels: {copy: x}}}}",
    );
    assert_eq!(
        many.iter().map(|object| gatehouse_model::ObjectRef::of(object).to_string()).collect::<Vec<_>>(),
        ["ConfigMap lab/a"]
    );
}

#[test]
fn what_exists_is_generated_again_only_if_it_is_synchronized() {
    let each = "foreach: [{list: \"['b', 'c']\", kind: ConfigMap, namespace: shop, name: '{{ element }}', data: {}}]";
    assert_eq!(written(&format!("generate: {{{each}}}")).len(), 1);
    assert_eq!(written(&format!("generate: {{synchronize: true, {each}}}")).len(), 2);
}

#[test]
fn targets_are_changed_where_their_preconditions_hold() {
    let target = "{apiVersion: v1, kind: ConfigMap, namespace: shop, preconditions: [{key: '{{ target.metadata.name }}', operator: Equals, value: b}]}";
    let changed = written(&format!(
        "mutate: {{targets: [{target}], patchStrategicMerge: {{data: {{by: '{{{{ request.name }}}}'}}}}}}"
    ));
    assert_eq!(changed.iter().map(|object| &object["data"]).collect::<Vec<_>>(), [&json!({"by": "web"})]);
}

#[test]
fn a_secret_from_a_file_is_read_but_not_shown() {
    let secret =
        "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, stringData: {a: hunter2}}\n";
    let yaml = reading("apiCall: {urlPath: /api/v1/namespaces/shop/secrets/s}", "{{ it.stringData.a }}") + secret;
    assert_eq!(said(&admit(&yaml, pod())), (Fail, "(hidden)"));
}
