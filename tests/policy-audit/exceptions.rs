use serde_json::{Value, json};

use crate::kit::{audit, column, deployment, tags, yaml};

fn sound() -> Value {
    yaml(
        r#"
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: web, namespace: shop}
spec:
  exceptions: [{policyName: tags, ruleNames: [pinned, autogen-pinned]}]
  match: {any: [{resources: {kinds: [Deployment, Pod], namespaces: [shop], names: [web*]}}]}
"#,
    )
}

fn listed(exception: Value, more: &[Value]) -> Value {
    let objects = [tags(), exception, deployment("shop", "web", "a:latest"), deployment("shop", "api", "a:1")];
    audit(&[&objects[..], more].concat(), "exceptions -o json").json()["exceptions"][0].take()
}

#[test]
fn a_sound_exception_is_listed_with_what_it_covers() {
    let entry = listed(sound(), &[]);
    assert_eq!(entry["flags"], json!([]));
    assert_eq!(column(&entry["covers"], &["/object/kind", "/object/name", "/needed"]), ["Deployment web true"]);
}

#[test]
fn each_fault_is_flagged() {
    const RESOURCES: &str = "/spec/match/any/0/resources";
    for (pointer, value, flags) in [
        (format!("{RESOURCES}/names"), json!(["gone"]), json!(["unused"])),
        (format!("{RESOURCES}/names"), json!(["api*"]), json!(["unused"])),
        (format!("{RESOURCES}/names"), json!(["*"]), json!(["too-broad"])),
        (RESOURCES.into(), json!({"kinds": ["Deployment", "Pod"]}), json!(["too-broad"])),
        (format!("{RESOURCES}/kinds"), json!(["Pod"]), json!(["missing-autogen"])),
        ("/spec/exceptions/0/ruleNames".into(), json!(["pinned"]), json!(["missing-autogen"])),
        ("/spec/exceptions/0/ruleNames".into(), json!(["pined"]), json!(["missing-rule"])),
        ("/spec/exceptions/0/policyName".into(), json!("tag"), json!(["missing-policy"])),
        (
            "/metadata".into(),
            json!({"name": "a", "annotations": {"example.com/expires": "2020-01-01"}}),
            json!(["expired"]),
        ),
        ("/metadata".into(), json!({"name": "a", "annotations": {"example.com/expires": "2999-01-01"}}), json!([])),
        // Objects cannot show whether this user still needs it.
        (
            "/spec/match/any/0".into(),
            json!({"resources": {"kinds": ["Pod"]}, "subjects": [{"kind": "User", "name": "ci"}]}),
            json!([]),
        ),
    ] {
        let mut exception = sound();
        *exception.pointer_mut(&pointer).unwrap() = value.clone();
        assert_eq!(listed(exception, &[])["flags"], flags, "{pointer} {value}");
    }
}

#[test]
fn an_install_may_ignore_it() {
    for (args, flags) in [
        (json!([]), json!(["ignored"])),
        (json!(["--enablePolicyException=true", "--exceptionNamespace=kyverno"]), json!(["ignored"])),
        (json!(["--enablePolicyException=true", "--exceptionNamespace=*"]), json!([])),
    ] {
        let mut controller = deployment("kyverno", "kyverno-admission-controller", "kyverno:1");
        controller["spec"]["template"]["spec"]["containers"][0]["args"] = args;
        assert_eq!(listed(sound(), &[controller])["flags"], flags);
    }
}

#[test]
fn inline_excludes_are_listed_too() {
    let excluding = |namespace: &str| {
        let mut policy = tags();
        policy["spec"]["rules"][0]["exclude"] = json!({"any": [{"resources": {"namespaces": [namespace]}}]});
        let document = audit(&[policy, deployment("shop", "web", "a:latest")], "exceptions -o json").json();
        column(&document["exceptions"], &["/type", "/targets/0", "/covers/0/object/name", "/flags/0"])
    };
    assert_eq!(excluding("shop"), ["exclude tags/pinned web"]);
    assert_eq!(excluding("lab"), ["exclude tags/pinned unused"]);
    assert_eq!(excluding("*"), ["exclude tags/pinned web too-broad"]);
}
