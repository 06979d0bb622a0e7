//! Real HTTPS webhooks that mutate, deny, warn, hang and are down.

use gatehouse_testkit::webhook::{Behaviour, Webhook};
use gatehouse_testkit::{ControlPlane, Run, eventually};
use serde_json::{Value, json};

use super::{admit, apply, first, object, pod, stream};

const VALIDATING: &str = "ValidatingWebhookConfiguration";
const MUTATING: &str = "MutatingWebhookConfiguration";

/// Installs a webhook on Pods in a new namespace of its name.
fn install(namespace: &str, kind: &str, behaviour: Behaviour, failure_policy: &str) -> Value {
    ControlPlane::shared().namespace(namespace);
    let name = format!("{namespace}.example.com");
    let configuration = Webhook::start(behaviour).configuration(kind, &name, namespace, "pods", failure_policy);
    apply(namespace, std::slice::from_ref(&configuration));
    configuration
}

/// The server takes a moment to start calling a new webhook.
fn once_called(namespace: &str, objects: &[Value], called: impl Fn(&Value) -> bool) -> Run {
    let mut last = None;
    eventually("the webhook is called", || {
        called(&last.insert(admit(namespace, &stream(objects), &[])).json()["requests"][0])
    });
    last.unwrap()
}

#[test]
#[ignore = "needs a control plane"]
fn a_mutation_shows_as_a_change_and_defaults_do_not() {
    let patch = json!([{"op": "add", "path": "/spec/containers/0", "value": {"name": "proxy", "image": "proxy:1"}}]);
    install("hook-mutates", MUTATING, Behaviour::Patch(patch), "Fail");
    once_called("hook-mutates", &[pod("web")], |request| request["result"]["spec"]["containers"][1].is_object())
        .exits(0);

    let text = |flags: &[&str]| {
        let args = [&["-n", "hook-mutates", "-f", "-"], flags].concat();
        ControlPlane::shared().run("admit-test", &args, &stream(&[pod("web")])).exits(0).stdout
    };
    let plain = text(&[]);
    assert!(plain.contains("+ spec.containers[proxy]") && !plain.contains("dnsPolicy"), "{plain}");
    assert!(text(&["--show-defaults"]).contains("+ spec.dnsPolicy"));
    assert!(text(&["-o", "argocd"]).contains(r#".spec.containers[]? | select(.name == "proxy")"#));
}

#[test]
#[ignore = "needs a control plane"]
fn a_denial_names_the_webhook_under_either_policy() {
    for (namespace, policy) in [("hook-denies-fail", "Fail"), ("hook-denies-ignore", "Ignore")] {
        install(namespace, VALIDATING, Behaviour::Deny("images must be signed"), policy);
        let answer = once_called(namespace, &[pod("web")], |request| request["verdict"] == "denied").exits(1).json();
        let request = &answer["requests"][0];
        assert_eq!(request["basis"], "server");
        assert_eq!(first(request)["source"], format!("{namespace}.example.com"));
        assert!(first(request)["message"].as_str().unwrap().contains("images must be signed"));
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_warning_is_shown_and_admits() {
    install("hook-warns", VALIDATING, Behaviour::Warn("this image is old"), "Fail");
    let warned = |step: &Value| step["action"] == "warn" && step["message"] == "this image is old";
    once_called("hook-warns", &[pod("web")], |request| request["steps"].as_array().unwrap().iter().any(warned))
        .exits(0);
}

#[test]
#[ignore = "needs a control plane"]
fn a_webhook_that_hangs_or_is_down_obeys_its_failure_policy() {
    for (name, behaviour) in [("hangs", Behaviour::Hang), ("down", Behaviour::Down)] {
        let (ignoring, failing) = (format!("hook-{name}-ignore"), format!("hook-{name}-fail"));
        install(&ignoring, VALIDATING, behaviour.clone(), "Ignore");
        let configuration = install(&failing, VALIDATING, behaviour, "Fail");
        let answer = once_called(&failing, &[pod("web")], |request| request["verdict"] == "denied").exits(1).json();
        let step = first(&answer["requests"][0]);
        assert_eq!((&step["source"], &step["outcome"]), (&json!(format!("{failing}.example.com")), &json!("error")));

        assert_eq!(admit(&ignoring, &stream(&[pod("web")]), &[]).exits(0).json()["requests"][0]["basis"], "server");
        admit(&failing, &stream(&[configuration]), &["--delete"]).exits(0);
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_workloads_pod_is_put_to_the_webhook() {
    install("hook-pods", VALIDATING, Behaviour::Deny("no Pods here"), "Fail");
    let mut template = json!({"spec": pod("web")["spec"]});
    template["spec"]["restartPolicy"] = json!("Never");
    let job = [object("batch/v1", "Job", "once", json!({"spec": {"template": template}}))];
    let answer = once_called("hook-pods", &job, |request| request["pods"]["verdict"] == "denied").exits(1).json();
    assert_eq!(answer["requests"][0]["verdict"], "admitted");
    assert_eq!(answer["requests"][0]["changes"], json!([]));
    assert_eq!(answer["requests"][0]["pods"]["basis"], "server");
    admit("hook-pods", &stream(&job), &["--no-pods"]).exits(0);
}

#[test]
#[ignore = "needs a control plane"]
fn a_pod_that_comes_back_without_its_vault_agent_fails() {
    ControlPlane::shared().namespace("hook-vault");
    let mut annotated = pod("web");
    annotated["metadata"]["annotations"] =
        json!({"vault.hashicorp.com/agent-inject": "true", "vault.hashicorp.com/role": "web"});
    let run = admit("hook-vault", &stream(&[annotated]), &[]).exits(1);
    assert!(run.stdout.contains("came back without it"), "{run:?}");
}
