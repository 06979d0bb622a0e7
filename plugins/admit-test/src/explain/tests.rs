use gatehouse_model::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Diagnosis, Stage, classify, explain};

#[track_caller]
fn one(text: &str) -> Diagnosis {
    let mut diagnoses = classify(text);
    assert_eq!(diagnoses.len(), 1, "{text}\n{diagnoses:#?}");
    diagnoses.remove(0)
}

fn fields(text: &str) -> Vec<String> {
    classify(text).into_iter().map(|diagnosis| diagnosis.field.unwrap_or_default()).collect()
}

/// An id, then a text that must give it and nothing else.
const KNOWN: &str = r#"
no-kubeconfig The connection to the server localhost:8080 was refused - did you specify the right host or port?
no-kubeconfig Error: Kubernetes cluster unreachable: Get "http://localhost:8080/version": dial tcp [::1]:8080: connect: connection refused
context-missing error: context "prod" does not exist
connection-refused The connection to the server k8s.example:6443 was refused - did you specify the right host or port?
connection-timeout Unable to connect to the server: dial tcp 192.0.2.1:443: i/o timeout
dns-failed Unable to connect to the server: dial tcp: lookup k8s.example: no such host
proxy-failed Unable to connect to the server: proxyconnect tcp: dial tcp 127.0.0.1:3128: connect: connection refused
tls-expired Unable to connect to the server: tls: failed to verify certificate: x509: certificate has expired or is not yet valid: current time
tls-wrong-name Unable to connect to the server: tls: failed to verify certificate: x509: certificate is valid for a, b, not c
unreachable Unable to connect to the server: EOF
throttled Error from server (TooManyRequests): the server has received too many requests and has asked us to try again later
api-unavailable Error from server (ServiceUnavailable): the server is currently unable to handle the request (get pods.metrics.k8s.io)
credential-plugin-missing Unable to connect to the server: getting credentials: exec: executable aws not found
credential-plugin-failed Unable to connect to the server: getting credentials: exec: executable aws failed with exit code 255
unauthorized Error: INSTALLATION FAILED: Kubernetes cluster unreachable: the server has asked for the client to provide credentials
unauthorized {"kind":"Status","apiVersion":"v1","status":"Failure","message":"Unauthorized","reason":"Unauthorized","code":401}
client-certificate-refused Unable to connect to the server: remote error: tls: bad certificate
anonymous forbidden: User "system:anonymous" cannot get path "/"
forbidden Error: list: failed to list: secrets is forbidden: User "ci" cannot list resource "secrets" in API group "" in the namespace "shop"
impersonation groups "ops" is forbidden: User "dev" cannot impersonate resource "groups" in API group "" at the cluster scope
binding-without-role nodes is forbidden: User "dev" cannot list resource "nodes" in API group "" at the cluster scope: RBAC: clusterrole.rbac.authorization.k8s.io "old" not found
bound-role-missing Error from server (NotFound): error when creating "rbac.yaml": rolebindings.rbac.authorization.k8s.io "reader" not found
quota-exceeded 2m  Warning  FailedCreate  replicaset/web-5d  Error creating: pods "web-5d-x" is forbidden: exceeded quota: q, requested: cpu=1, used: cpu=2, limited: cpu=2
quota-not-ready pods "web" is forbidden: status unknown for quota: q, resources: pods
limit-range pods "web" is forbidden: [minimum memory usage per Container is 64Mi, but request is 1Mi]
limit-range pods "web" is forbidden: cpu max limit to request ratio per Container is 2, but provided ratio is 10.000000
runtime-class pods "web" is forbidden: pod rejected: RuntimeClass "gvisor" not found
pod-security-warning W0101 10:00:00.000000 1 warnings.go:70] would violate PodSecurity "baseline:latest": host namespaces (hostPID=true)
admission-policy The deployments "web" is invalid: : ValidatingAdmissionPolicy 'p' with binding 'b' denied request: too many replicas
admission-policy-error pods "web" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: expression 'object.x' resulted in error: no such key: x
mutating-policy-error pods "web" is forbidden: policy 'p' with binding 'b' denied request: error applying patch
webhook-down Internal error occurred: failed calling webhook "validate.kyverno.svc-fail": failed to call webhook: Post "https://kyverno-svc.kyverno.svc:443/validate/fail?timeout=10s": no endpoints available for service "kyverno-svc"
webhook-certificate Internal error occurred: failed calling webhook "w.example": failed to call webhook: Post "https://w": tls: failed to verify certificate: x509: certificate has expired or is not yet valid
webhook-denied admission webhook "w.example" denied the request: exceeded quota: q, requested: a, used: b, limited: c
webhook-denied error: You must be logged in to the server (admission webhook "w.example" denied the request: Unauthorized)
webhook-denied {"level":"error","msg":"apply failed","error":"admission webhook \"w.example\" denied the request: no"}
kyverno-policy-error admission webhook "vpol.validate.kyverno.svc-fail" denied the request: Policy p error: no such key: x
kyverno-audit Warning: policy require-team.check-team: validation error: a team is required. rule check-team failed at path /metadata/labels/
kyverno-audit 1m  Warning  PolicyViolation  pod/web  policy require-team/check-team fail: validation error: a team is required
kyverno-denied admission webhook "validate-policy.kyverno.svc" denied the request: path: spec.rules[0]: no pattern
gatekeeper-warning Warning: [must-have-owner] you must provide labels: {"owner"}
vault-role admission webhook "vault.hashicorp.com" denied the request: error validating agent configuration: no Vault role found
vault-boolean admission webhook "vault.hashicorp.com" denied the request: error checking if should inject agent: strconv.ParseBool: parsing "yes": invalid syntax
vault-system-namespace admission webhook "vault.hashicorp.com" denied the request: error with request namespace: cannot inject into system namespaces: kube-system
immutable-field The Deployment "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"b"}}: field is immutable
invalid The Pod "web" is invalid: metadata.name: Invalid value: "exceeded quota: q, requested: a, used: b, limited: c": bad name
wrong-type Deployment in version "v1" cannot be handled as a Deployment: json: cannot unmarshal number into Go struct field EnvVar.spec.template.spec.containers.env.value of type string
missing-field error: error validating "values.yaml": error validating data: [apiVersion not set, kind not set]; if you choose
unknown-kind Error: INSTALLATION FAILED: unable to build kubernetes objects from release manifest: resource mapping not found for name: "w" namespace: "" from "": no matches for kind "Issuer" in version "cert-manager.io/v1"
yaml-syntax error: error parsing app.yaml: error converting YAML to JSON: yaml: line 7: did not find expected key
"#;

fn known() -> Vec<(&'static str, &'static str)> {
    KNOWN.lines().filter_map(|line| line.split_once(' ')).collect()
}

#[test]
fn each_known_text_has_its_id() {
    for (id, text) in known() {
        assert_eq!(one(text).id, id, "{text}");
    }
}

#[test]
fn errors_of_other_programs_are_not_guessed_at() {
    for text in [
        "dial tcp 10.0.0.5:5432: connect: connection refused",
        "Failed to pull image \"r/app\": Get \"https://r/api/v2/\": x509: certificate signed by unknown authority",
        "Failed to pull image \"r/app\": 401 Unauthorized",
        "Error from server (NotFound): rolebindings.rbac.authorization.k8s.io \"x\" not found",
        "Error from server (NotFound): pods \"x\" not found",
        "0/3 nodes are available: 3 Insufficient cpu.",
    ] {
        assert_eq!(classify(text), [], "{text}");
    }
}

#[test]
fn a_refusal_names_who_what_and_where() {
    let found = one(
        r#"deployments.apps "web" is forbidden: User "dev" cannot patch resource "deployments/scale" in API group "apps" in the namespace "shop""#,
    );
    assert_eq!(
        (found.stage, found.user.unwrap(), found.namespace.unwrap()),
        (Stage::Authorization, "dev".into(), "shop".into())
    );
    assert_eq!(found.next[1], "kubectl who-can patch deployments.apps/web -n shop --subresource=scale");
}

#[test]
fn the_file_and_the_object_are_told_apart() {
    let found = one(
        r#"Error from server (Forbidden): error when creating "a b.yaml": pods "web" is forbidden: maximum cpu usage per Container is 1, but limit is 2"#,
    );
    assert_eq!([found.file, found.resource, found.name].map(Option::unwrap), ["a b.yaml", "pods", "web"]);
    assert_eq!(found.cause, "The cpu of a Container is outside what the namespace's LimitRange allows.");
    assert_eq!(found.message.unwrap(), "the maximum is 1, but limit is 2");
}

#[test]
fn kyverno_gives_one_diagnosis_a_rule() {
    let text = r#"Error from server: error when creating "app.yaml": admission webhook "validate.kyverno.svc-fail" denied the request: 

resource Deployment/shop/web was blocked due to the following policies 

no-latest:
  autogen-tag: 'validation error: exceeded quota: q, requested: a, used: b, limited: c. rule autogen-tag failed
    at path /spec/template/spec/containers/0/image/'
require-team:
  autogen-team: 'validation error: rule autogen-team failed at path /metadata/labels/team/'

service/web created
Error from server (NotFound): error when creating "app.yaml": namespaces "other" not found
"#;
    let found = classify(text);
    assert_eq!(fields(text), ["spec.template.spec.containers[0].image", "metadata.labels.team", ""]);
    assert_eq!((&found[1].source, found[1].policy.as_deref()), (&Source::Kyverno, Some("require-team")));
    assert_eq!((found[1].rule.as_deref(), found[1].namespace.as_deref()), (Some("autogen-team"), Some("shop")));
    assert_eq!((found[1].file.as_deref(), found[2].id), (Some("app.yaml"), "namespace-missing"));
}

#[test]
fn engines_that_list_their_reasons_give_one_diagnosis_each() {
    for text in [
        "admission webhook \"vpol.validate.kyverno.svc-fail\" denied the request: Policy a failed: x; y; Policy b failed: z",
        "admission webhook \"validation.gatekeeper.sh\" denied the request: [a] x\n[b] violates PodSecurity \"l\": y",
        "admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\npolicy Pod/n/p for resource violations: \n\na:\n  r: x\nb:\n  r: y\n",
    ] {
        let policies: Vec<_> = classify(text).into_iter().filter_map(|found| found.policy).collect();
        assert_eq!(policies, ["a", "b"], "{text}");
    }
}

#[test]
fn each_invalid_field_is_its_own_diagnosis() {
    for text in [
        "The Pod \"p\" is invalid: \n* spec.a: Required value\n* spec.b[0]: Unsupported value: \"x\": supported values: \"y\", \"z\"",
        "Pod \"p\" is invalid: [spec.a: Required value, spec.b[0]: Unsupported value: \"x\": supported values: \"y\", \"z\"]",
        "strict decoding error: unknown field \"spec.a\", unknown field \"spec.b[0]\"",
    ] {
        assert_eq!(fields(text), ["spec.a", "spec.b[0]"], "{text}");
    }
}

#[test]
fn helm_joins_errors_in_two_ways() {
    let patches = r#"Error: UPGRADE FAILED: cannot patch "a" with kind Job: admission webhook "w" denied the request: no && cannot patch "b" with kind Service: Service "b" is invalid: spec.ports: Required value"#;
    let listed = "Error: INSTALLATION FAILED: 2 errors occurred:\n\t* pods \"a\" is forbidden: no PriorityClass with name x was found\n\t* Service \"b\" is invalid: spec.ports: Required value\n";
    for text in [patches, listed] {
        let explained = explain(text);
        let names: Vec<_> = explained.diagnoses.into_iter().filter_map(|found| found.name).collect();
        assert_eq!((names, explained.unrecognized_lines), (vec!["a".into(), "b".into()], vec![]), "{text}");
    }
}

#[test]
fn events_give_their_namespace() {
    let events = r#"{"kind": "List", "items": [{"metadata": {"namespace": "shop"}, "message": "Scaled up"},
        {"metadata": {"namespace": "shop"}, "note": "Error creating: pods \"w\" is forbidden: failed quota: q: must specify cpu"}]}"#;
    assert_eq!(one(events).next, ["kubectl describe resourcequota q -n shop"]);
}

#[test]
fn wrapped_and_coloured_text_is_read() {
    let text = "\x1b[31m│\x1b[0m Error: pods \"w\" is forbidden: exceeded quota: q,\n│ requested: cpu=1, used: cpu=2, limited: cpu=2";
    assert_eq!(one(text).policy.unwrap(), "q");
}

#[test]
fn an_unknown_error_beside_a_known_one_is_counted() {
    let explained = explain("Error from server: namespaces \"a\" not found\npod/x created\nerror: something else\n");
    assert_eq!((explained.diagnoses.len(), explained.unrecognized_lines), (1, vec![3]));
}

#[test]
fn an_echoed_patch_is_never_repeated() {
    let applying = r#"Error from server: error when applying patch:
{"data":{"password":"CANARY"}}
to:
Resource: "/v1, Resource=secrets", GroupVersionKind: "/v1, Kind=Secret"
Name: "db", Namespace: "shop"
for: "db.yaml": error when patching "db.yaml": admission webhook "w" denied the request: no"#;
    let invalid = r#"The request is invalid: patch: Invalid value: "map[stringData:map[password:CANARY port:1]]": unrecognized type: string"#;
    assert_eq!(one(applying).namespace.unwrap(), "shop");
    for text in [applying, invalid] {
        assert!(!format!("{:?}", one(text)).contains("CANARY"));
    }
}

#[test]
fn names_cannot_become_shell_or_flags() {
    let quota = |name: &str| one(&format!("exceeded quota: {name}, requested: a, used: b, limited: c")).next;
    assert_eq!(quota("a; rm $(x) 'y'"), [r"kubectl describe resourcequota 'a; rm $(x) '\''y'\'''"]);
    assert_eq!(quota("--server=elsewhere"), [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn spliced_errors_never_panic_or_suggest_a_control_character(
        parts in prop::collection::vec((prop::sample::select(known()), 0..200_usize, 0..300_usize, "[\\PC\n\x1b\"{}\\[,: ]{0,4}"), 1..4),
    ) {
        let cut = |((_, text), skip, take, glue): &((&str, &str), usize, usize, String)| {
            text.chars().skip(skip.saturating_sub(100)).take(*take).chain(glue.chars()).collect::<String>()
        };
        for found in classify(&parts.iter().map(cut).collect::<String>()) {
            prop_assert!(found.next.iter().all(|next| next.starts_with("kubectl ") && !next.contains(char::is_control)));
        }
    }
}
