//! `doctor --probe`, against webhooks that refuse in the words of Kyverno and Gatekeeper.

use gatehouse_model::Json;
use gatehouse_testkit::webhook::{Behaviour, Webhook};
use gatehouse_testkit::{ControlPlane, eventually};
use serde_json::{Value, json};

use super::{define, live};
use crate::kit::{NO_LATEST, column, pod, stream, tags, yaml};

const KYVERNO: &str = "validate.kyverno.svc-fail";
const GATEKEEPER: &str = "validation.gatekeeper.sh";

/// A webhook, what it says, and the policies that this proves.
const REFUSALS: [(&str, &str, &[&str]); 6] = [
    (
        KYVERNO,
        "\n\nresource Pod/probed/gatehouse-probe was blocked due to the following policies \n\n\
         tags:\n  pinned: 'validation error: no latest. rule pinned failed at path /spec/containers/0/image/'\n",
        &["tags"],
    ),
    (
        KYVERNO,
        "\n\nresource Pod/probed/gatehouse-probe was blocked due to the following policies \n\n\
         other-tags:\n  tags: 'validation error: no latest. rule tags failed at path /spec/containers/0/image/'\n",
        &[],
    ),
    ("vpol.validate.kyverno.svc-fail", "Policy other failed: no; Policy cel-tags failed: no latest", &["cel-tags"]),
    (GATEKEEPER, "[other] no\n[rego-tags] no latest", &["rego-tags"]),
    (GATEKEEPER, "[denied by rego-tags] no latest", &["rego-tags"]),
    (GATEKEEPER, "[more-rego-tags] no latest", &[]),
];

#[test]
#[ignore = "needs a control plane"]
fn only_a_refusal_that_names_the_policy_proves_it() {
    let plane = ControlPlane::start(&[]);
    install_policies(&plane);
    let probe = || live(&plane, "doctor --probe --check probe-admitted -n probed -o json");
    let results = |document: Value| column(&document["probes"], &["/policy", "/result"]);
    let mut unenforced = results(probe().exits(1).json());
    unenforced.sort();
    assert_eq!(unenforced, ["cel-tags admitted", "rego-tags admitted", "tags admitted"]);

    for (name, message, proven) in REFUSALS {
        let webhook = Webhook::start(Behaviour::Deny(message));
        let mut configuration = webhook.configuration("ValidatingWebhookConfiguration", name, "probed", "pods", "Fail");
        configuration["metadata"]["name"] = "engine".into();
        configuration["webhooks"][0]["rules"][0]["resources"].push("deployments".into());
        plane.apply(&stream(&[configuration]));
        eventually("the webhook to be called", || {
            let reply = plane.request("POST", "/api/v1/namespaces/probed/pods?dryRun=All", &pod("probed", "a", "a")).1;
            reply["message"].text().ends_with(message)
        });
        let results = results(probe().exits(3).json());
        assert_eq!(Vec::from_iter(results.iter().filter_map(|it| it.strip_suffix(" proven"))), proven, "{message}");
        assert_eq!(results.iter().filter(|it| it.ends_with(" unproven")).count(), 3 - proven.len(), "{message}");
    }
}

/// The same enforcing policy for each engine.
fn install_policies(plane: &ControlPlane) {
    for (api_version, kind, plural) in [
        ("kyverno.io/v1", "ClusterPolicy", "clusterpolicies"),
        ("policies.kyverno.io/v1", "ValidatingPolicy", "validatingpolicies"),
        ("templates.gatekeeper.sh/v1", "ConstraintTemplate", "constrainttemplates"),
        ("constraints.gatekeeper.sh/v1beta1", "NoLatest", "nolatest"),
    ] {
        define(plane, api_version, kind, plural, "Cluster", &json!({}));
    }
    plane.namespace("probed");
    let mut classic = tags();
    classic["spec"]["rules"][0]["validate"]["failureAction"] = "Enforce".into();
    let mut cel = yaml(
        "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: cel-tags}, spec: {validationActions: [Deny],
          matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}}}",
    );
    cel["spec"]["validations"] = json!([{"expression": NO_LATEST}]);
    let template = yaml(
        r#"
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: nolatest}
spec:
  crd: {spec: {names: {kind: NoLatest}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package nolatest
      violation[{"msg": "no latest"}] { endswith(input.review.object.spec.containers[_].image, ":latest") }
"#,
    );
    let constraint = yaml(
        "{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: NoLatest, metadata: {name: rego-tags},
          spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}",
    );
    plane.apply(&stream(&[classic, cel, template, constraint]));
}
