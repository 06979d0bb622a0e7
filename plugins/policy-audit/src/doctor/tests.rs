//! Each check is quiet on a healthy cluster, and raised by one change to it.

use base64::Engine;
use gatehouse_admission::Chain;
use gatehouse_common::state::from_objects;
use gatehouse_model::{Gap, Json, Need, Origin, Provenance, Snapshot, kinds};
use serde::Deserialize;
use serde_json::{Value, json};

use super::probe::Proof;
use super::*;
use crate::observed::Calls;

/// 15 January 2027.
const NOW: i64 = 1_800_000_000;
const KYVERNO: &str = "validate.kyverno.svc-fail";

struct Cluster {
    objects: Vec<Value>,
    observed: Observed,
    probes: Vec<Probe>,
}

fn bundle(year: i32, month: u8) -> String {
    let mut authority = rcgen::CertificateParams::default();
    authority.not_after = rcgen::date_time_ymd(year, month, 1);
    let pem = authority.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
    base64::engine::general_purpose::STANDARD.encode(pem)
}

impl Cluster {
    fn healthy() -> Self {
        let text = include_str!("healthy.yaml").replace("BUNDLE", &bundle(2030, 1));
        let objects = gatehouse_manifest::parse("healthy.yaml", text).unwrap().iter().map(Object::to_value).collect();
        let calls = json!({"Ok": {KYVERNO: {"total": 100, "withinASecond": 99}}});
        Self {
            objects,
            observed: Observed::deserialize(json!({"unixTime": NOW, "calls": calls})).unwrap(),
            probes: Vec::new(),
        }
    }

    /// `path` is dotted, with numbers for places in lists.
    fn set(&mut self, name: &str, path: &str, value: Value) {
        let object = self.objects.iter_mut().find(|object| object["metadata"]["name"] == name).unwrap();
        *path.split('.').fold(object, |at, key| match key.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => &mut at[key],
        }) = value;
    }

    fn hook(&mut self, path: &str, value: Value) {
        self.set("kyverno-hooks", &format!("webhooks.0.{path}"), value);
    }

    fn remove(&mut self, name: &str) {
        self.objects.retain(|object| object["metadata"]["name"] != name);
    }

    fn calls(&mut self, webhook: &str, calls: Calls) {
        self.observed.calls.as_mut().unwrap().insert(webhook.into(), calls);
    }

    /// Adds a GeneratingPolicy that makes an object of this kind in each Namespace.
    fn generating(&mut self, kind: &str) {
        let object = format!("{{'apiVersion': dyn('v1'), 'kind': dyn('{kind}'), 'metadata': dyn({{'name': 'made'}})}}");
        let rule =
            json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["namespaces"]});
        self.objects.push(json!({
            "apiVersion": "policies.kyverno.io/v1", "kind": "GeneratingPolicy", "metadata": {"name": "maker"},
            "spec": {"matchConstraints": {"resourceRules": [rule]},
                "generate": [{"expression": format!("generator.Apply(object.metadata.name, [{object}])")}]},
        }));
    }

    fn constrained(&mut self, action: &str) {
        let text = include_str!("../../../../examples/gatekeeper/policies/owner.yaml");
        self.objects.extend(gatehouse_manifest::parse("owner.yaml", text).unwrap().iter().map(Object::to_value));
        self.set("owned-workloads", "spec.enforcementAction", action.into());
    }

    fn probed(&mut self, result: Proof) {
        let policy_object = Object::from_value(&self.objects[0], Origin::Cluster);
        let object = Some(policy_object.id().clone());
        self.probes.push(Probe { policy: "tenants".into(), result, object, detail: String::new(), policy_object });
    }

    fn files(&self) -> Snapshot {
        from_objects(self.objects.iter().map(|value| Object::from_value(value, Origin::Cluster)).collect(), "default")
    }

    /// As a snapshot that could read every kind but these.
    fn saved(&self, unread: &[gatehouse_model::GroupKind]) -> Snapshot {
        let files = self.files();
        let mut state = Snapshot::new(Provenance::Saved, files.discovery().clone());
        state.extend(files.objects().filter(|object| !unread.contains(&object.group_kind())).cloned());
        for kind in files.discovery().resources().iter().map(|resource| resource.group_kind()) {
            match unread.contains(&kind) {
                true => state.add_gap(Gap { need: Need::all(kind), reason: "forbidden".into() }),
                false => state.mark_loaded(Need::all(kind)),
            }
        }
        state
    }

    /// The check's JSON.
    fn examine(&self, state: &Snapshot, id: &str) -> Value {
        let chain = Chain::compile(state, &Options::default()).unwrap();
        let check = CHECKS.iter().find(|check| check.id == id).unwrap();
        let found = examine(&Exam::new(state, "", &chain, &self.observed, &self.probes), &[check]);
        json!(Issues::new(found.into_iter().flat_map(|found| found.issues).collect(), "").document())
    }

    fn findings(&self, id: &str) -> Vec<Value> {
        let document = self.examine(&self.saved(&[]), id);
        assert_eq!(document["undecided"], json!([]), "{id}");
        document["findings"].items().to_vec()
    }
}

type Change = fn(&mut Cluster);

fn subject(kind: &str, namespace: Option<&str>, name: &str) -> Value {
    json!([{"kind": kind, "namespace": namespace, "name": name}])
}

/// Each check, a change that raises it, and words of the finding.
#[rustfmt::skip]
const RAISED: &[(&str, Change, &str)] = &[
    ("webhook-blocks-itself", |c| c.hook("namespaceSelector.matchExpressions.0.values", json!(["kube-system"])), "Deployment kyverno/kyverno-admission-controller"),
    ("webhook-blocks-kube-system", |c| c.hook("namespaceSelector.matchExpressions.0.values", json!(["kyverno"])), "kubectl delete validatingwebhookconfiguration kyverno-hooks"),
    ("webhook-service-missing", |c| c.remove("kyverno-svc"), "there is no Service kyverno/kyverno-svc"),
    ("webhook-service-missing", |c| c.hook("clientConfig.service.port", json!(8443)), "has no port 8443"),
    ("webhook-no-endpoints", |c| c.set("kyverno-ends", "endpoints.0.conditions.ready", json!(false)), "is refused"),
    ("webhook-no-endpoints", |c| c.remove("vault-ends"), "goes unchecked"),
    ("webhook-ca-missing", |c| c.hook("clientConfig.caBundle", json!("")), "caBundle is empty"),
    ("webhook-ca-missing", |c| c.hook("clientConfig.caBundle", json!("Cg==")), "not base64 of PEM"),
    ("webhook-ca-expiring", |c| c.hook("clientConfig.caBundle", json!(bundle(2027, 2))), "ends on 2027-02-01"),
    ("webhook-ca-expiring", |c| c.hook("clientConfig.caBundle", json!(bundle(2026, 2))), "ended on 2026-02-01"),
    ("webhook-single-replica", |c| c.set("kyverno-admission-controller", "spec.replicas", Value::Null), "has one replica"),
    ("webhook-no-disruption-budget", |c| c.set("kyverno-budget", "spec.selector.matchLabels.app", json!("other")), "no PodDisruptionBudget"),
    ("webhook-ignores-failure", |c| c.hook("failurePolicy", json!("Ignore")), "failurePolicy is Ignore"),
    ("webhook-catch-all", |c| c.hook("rules.0.resources", json!(["*"])), "every resource"),
    ("webhook-long-timeout", |c| c.hook("timeoutSeconds", json!(30)), "timeoutSeconds is 30"),
    ("webhook-slow", |c| c.calls(KYVERNO, Calls { total: 10, within_a_second: 5, seconds: 20.0, ..Calls::default() }), "the mean is 2.00 s"),
    ("webhook-failed-open", |c| c.calls("vault.hashicorp.com", Calls { failed_open: 3, ..Calls::default() }), "3 requests"),
    ("kyverno-no-webhook", |c| c.remove("kyverno-hooks"), "policies: tenants"),
    ("kyverno-not-answering", |c| c.remove("kyverno-ends"), "no ready endpoint"),
    ("kyverno-not-answering", |c| c.calls(KYVERNO, Calls { total: 4, failed_closed: 4, ..Calls::default() }), "4 of the server's 4 calls"),
    ("kyverno-policy-not-ready", |c| c.set("tenants", "status.conditions.0", json!({"type": "Ready", "status": "False", "message": "no CRD"})), "no CRD"),
    ("kyverno-policy-not-ready", |c| c.set("tenants", "status", Value::Null), "no ready condition"),
    ("kyverno-kind-not-covered", |c| c.hook("rules.0.resources", json!(["namespaces"])), "requests for Service,"),
    ("kyverno-generate-rights", |c| c.set("generator", "rules.0.verbs", json!(["get", "create"])), "may not update, delete resourcequotas"),
    ("kyverno-generate-rights", |c| c.generating("ConfigMap"), "may not get, create configmaps"),
    ("kyverno-generated-missing", |c| c.remove("tenant-quota"), "the trigger is Namespace shop"),
    ("kyverno-generated-drifted", |c| c.set("tenant-quota", "spec.hard.services", json!("99")), "spec.hard.services"),
    ("kyverno-generated-unguarded", |c| c.set("tenants", "spec.rules.1.generate.synchronize", json!(false)), "rule quota"),
    ("gatekeeper-no-webhook", |c| c.constrained("deny"), "set to deny: owned-workloads"),
    ("report-stale", |c| c.set("web-report", "results.0.timestamp.seconds", json!(NOW - 3 * 86_400)), "3 days old"),
    ("report-stale", |c| c.set("web-report", "results.0.policy", json!("deleted")), "deleted, which no longer exists"),
    ("report-orphaned", |c| c.remove("web"), "there is no Pod shop/web"),
    ("policy-no-binding", |c| c.remove("replica-binding"), "replica-limit"),
    ("binding-no-policy", |c| c.set("replica-binding", "spec.policyName", json!("replica-limits")), "did you mean"),
    ("binding-no-params", |c| c.remove("limits"), "every request that it matches fails"),
    ("probe-admitted", |c| c.probed(Proof::Admitted), "does not enforce it"),
    ("vault-injector-wiring", |c| c.remove("vault-hooks"), "no MutatingWebhookConfiguration"),
    ("vault-injector-wiring", |c| c.remove("vault-svc"), "there is no Service vault/vault-svc"),
    ("vault-injector-wiring", |c| c.remove("injector"), "matches no Deployment"),
    ("vault-injector-wiring", |c| c.remove("injector-account"), "there is no ServiceAccount"),
    ("vault-injector-wiring", |c| c.remove("injector-role"), "no ClusterRole and ClusterRoleBinding"),
    ("vault-injector-wiring", |c| c.remove("injecting"), "no ClusterRole and ClusterRoleBinding"),
    ("vault-agent-missing", |c| c.set("web", "spec.containers.1.name", json!("other")), "runs without it"),
    ("rbac-missing-role", |c| c.remove("generator"), "generator"),
    ("rbac-missing-account", |c| c.remove("injector-account"), "vault/injector-account"),
    ("rbac-public-grant", |c| c.set("generating", "subjects", subject("Group", None, "system:authenticated")), "resourcequotas"),
    ("rbac-public-grant", |c| c.set("generating", "subjects", subject("User", None, "system:anonymous")), "critical"),
    ("rbac-default-account", |c| c.set("generating", "subjects", subject("ServiceAccount", Some("shop"), "default")), "every Pod in shop"),
    ("rbac-path-to-admin", |c| c.set("generator", "rules.0", json!({"apiGroups": [""], "resources": ["users", "groups"], "verbs": ["impersonate"]})), "kyverno-background-controller can become"),
    ("rbac-path-to-admin", |c| c.set("generating", "roleRef.name", json!("cluster-admin")), r#""severity":"info""#),
    ("token-secret", |c| {
        c.set("registry", "type", json!("kubernetes.io/service-account-token"));
        c.set("registry", "metadata.annotations", json!({"kubernetes.io/service-account.name": "default"}));
    }, "never expires"),
    ("pull-secret-missing", |c| c.remove("registry"), "there is no Secret shop/registry"),
];

/// Changes that come close, and are no fault.
#[rustfmt::skip]
const QUIET: &[(&str, Change)] = &[
    ("webhook-blocks-itself", |c| {
        c.hook("namespaceSelector", json!({}));
        c.hook("objectSelector", json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["kyverno"]}]}));
    }),
    ("webhook-blocks-itself", |c| { c.hook("namespaceSelector", json!({})); c.hook("rules.0.operations", json!(["DELETE"])); }),
    ("webhook-blocks-kube-system", |c| { c.hook("namespaceSelector", json!({})); c.hook("failurePolicy", json!("Ignore")); }),
    ("webhook-blocks-kube-system", |c| c.hook("namespaceSelector", json!({"matchLabels": {"tenant": "true"}}))),
    ("webhook-blocks-kube-system", |c| {
        c.hook("namespaceSelector", json!({}));
        c.hook("matchConditions", json!([{"name": "a", "expression": "request.namespace != 'kube-system'"}]));
    }),
    ("webhook-catch-all", |c| { c.hook("rules.0.resources", json!(["*"])); c.hook("objectSelector", json!({"matchLabels": {"a": "b"}})); }),
    ("kyverno-generate-rights", |c| c.generating("ResourceQuota")),
    ("kyverno-no-webhook", |c| c.remove("kyverno-ends")),
    ("kyverno-not-answering", |c| c.remove("kyverno-hooks")),
    ("gatekeeper-no-webhook", |c| c.constrained("warn")),
    ("gatekeeper-no-webhook", |c| { c.constrained("deny"); c.hook("name", json!("validation.gatekeeper.sh")); }),
    ("probe-admitted", |c| c.probed(Proof::Proven)),
    ("vault-agent-missing", |c| { c.set("web", "spec.containers.1.name", json!("other")); c.set("web", "status.phase", json!("Succeeded")); }),
];

/// The healthy cluster itself raises this, since it has a ClusterPolicy.
#[rustfmt::skip]
const CURED: &[(&str, Change, &str)] = &[
    ("kyverno-deprecated-kind", |c| c.remove("tenants"), "ClusterPolicy.kyverno.io"),
];

fn changed(change: Change) -> Cluster {
    let mut cluster = Cluster::healthy();
    change(&mut cluster);
    cluster
}

#[track_caller]
fn assert_raises(cluster: &Cluster, id: &str, words: &str) {
    let findings = cluster.findings(id);
    assert!(findings.iter().any(|finding| finding.to_string().contains(words)), "{id} lacks {words:?}: {findings:#?}");
    assert!(findings.iter().all(|finding| finding["fix"] != "" && finding["evidence"] != json!([])), "{findings:#?}");
}

#[test]
fn each_check_is_raised_by_its_fault() {
    RAISED.iter().for_each(|(id, change, words)| assert_raises(&changed(*change), id, words));
    CURED.iter().for_each(|(id, _, words)| assert_raises(&Cluster::healthy(), id, words));
    for check in CHECKS {
        assert!(RAISED.iter().chain(CURED).any(|(id, ..)| *id == check.id), "no case raises {}", check.id);
    }
}

#[test]
fn each_check_is_quiet_without_its_fault() {
    let healthy = RAISED.iter().map(|(id, ..)| (*id, (|_| {}) as Change));
    let cured = CURED.iter().map(|(id, change, _)| (*id, *change));
    for (id, change) in healthy.chain(cured).chain(QUIET.iter().copied()) {
        assert_eq!(changed(change).findings(id), [Value::Null; 0], "{id}");
    }
}

#[test]
fn what_could_not_be_read_is_undecided_and_never_a_finding() {
    let cluster = Cluster::healthy();
    for (kind, id) in [
        (kinds::SERVICE, "webhook-service-missing"),
        (kinds::ENDPOINT_SLICE, "webhook-no-endpoints"),
        (kinds::POD_DISRUPTION_BUDGET, "webhook-no-disruption-budget"),
        (kinds::VALIDATING_WEBHOOKS, "kyverno-no-webhook"),
        (kinds::CLUSTER_ROLE_BINDING, "kyverno-generate-rights"),
        (kinds::RESOURCE_QUOTA, "kyverno-generated-missing"),
        (kinds::POD, "report-orphaned"),
        (kinds::VALIDATING_POLICY_BINDING, "policy-no-binding"),
        (kinds::CONFIG_MAP, "binding-no-params"),
        (kinds::DEPLOYMENT, "vault-injector-wiring"),
        (kinds::CLUSTER_ROLE, "rbac-missing-role"),
        (kinds::SERVICE_ACCOUNT, "rbac-missing-account"),
        (kinds::SECRET, "pull-secret-missing"),
        (kinds::SECRET, "token-secret"),
    ] {
        let document = cluster.examine(&cluster.saved(&[kind]), id);
        assert!(document["findings"] == json!([]) && document["undecided"] != json!([]), "{id}: {document:#}");
    }
}

#[test]
fn plain_files_are_a_partial_picture() {
    let cluster = changed(|c| ["kyverno-svc", "injector-account"].into_iter().for_each(|name| c.remove(name)));
    let service = cluster.examine(&cluster.files(), "webhook-service-missing");
    assert!(service["findings"] == json!([]) && service["undecided"].items().len() == 1, "{service:#}");
    assert_eq!(cluster.examine(&cluster.files(), "rbac-missing-account"), json!({"findings": [], "undecided": []}));

    let misspelt = changed(|c| c.hook("clientConfig.service.name", json!("kyverno")));
    assert_eq!(misspelt.examine(&misspelt.files(), "webhook-service-missing")["findings"].items().len(), 1);
}

#[test]
fn the_suggested_cluster_role_gives_the_missing_rights() {
    let mut cluster = changed(|c| c.set("generator", "rules", json!([])));
    let label = json!({"rbac.kyverno.io/aggregate-to-background-controller": "true"});
    cluster.set("generator", "aggregationRule.clusterRoleSelectors", json!([{"matchLabels": label}]));
    let findings = cluster.findings("kyverno-generate-rights");
    let (_, role) = findings[0]["fix"].text().split_once('\n').unwrap();
    cluster.objects.push(gatehouse_manifest::parse("fix", role).unwrap()[0].to_value());
    assert_eq!(cluster.findings("kyverno-generate-rights"), [Value::Null; 0]);
}

#[test]
fn an_admission_controller_may_manage_webhooks_and_others_may_not() {
    let severities = |mut cluster: Cluster| -> Vec<String> {
        // An account worth taking over.
        cluster.set("generating", "roleRef.name", json!("cluster-admin"));
        let findings = cluster.findings("rbac-path-to-admin");
        findings
            .iter()
            .filter(|finding| finding["object"]["name"] == "injecting")
            .map(|finding| finding["severity"].text().into())
            .collect()
    };
    assert_eq!(severities(Cluster::healthy()), ["info"]);
    let other = changed(|c| c.set("injecting", "subjects", subject("ServiceAccount", Some("vault"), "default")));
    assert_eq!(severities(other), ["high"]);
}

#[test]
fn the_manual_describes_each_check() {
    let rows: Vec<&str> =
        include_str!("../../../../docs/doctor.md").lines().filter(|line| line.starts_with("| `")).collect();
    let expected: Vec<String> =
        CHECKS.iter().map(|it| format!("| `{}` | {} | {} |", it.id, it.severity.as_str(), it.summary)).collect();
    assert_eq!(rows.len(), expected.len());
    rows.iter()
        .zip(expected)
        .for_each(|(row, start)| assert!(row.starts_with(&start), "{row} should start with {start}"));
}
