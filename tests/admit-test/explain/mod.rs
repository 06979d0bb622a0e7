//! `explain`, on text and on what the real kubectl prints.

use gatehouse_model::Json;
use gatehouse_testkit::{ControlPlane, Run, eventually, plugin, run, run_with_input};

fn explain(text: impl AsRef<[u8]>) -> Run {
    run_with_input(plugin("admit-test").args(["explain", "-o", "json"]), text)
}

#[test]
fn takes_arguments_or_stdin_in_any_encoding() {
    let text = "error: You must be logged in to the server (Unauthorized)";
    let given = run(plugin("admit-test").args(["explain", "-o", "json"]).args(text.split(' '))).exits(0).json();
    assert_eq!(given["diagnoses"][0]["stage"], "authentication");
    let utf16: Vec<u8> = format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(explain(utf16).exits(0).json(), given);
}

#[test]
fn unknown_text_is_exit_3_and_none_is_exit_2() {
    assert!(explain("the printer is on fire").exits(3).json()["diagnoses"].items().is_empty());
    let partly = explain("error: Unauthorized\nerror: the printer is on fire\n").exits(3).json();
    assert_eq!((partly["diagnoses"].items().len(), &partly["unrecognizedLines"][0]), (1, &2.into()));
    assert!(explain("\n").exits(2).stderr.contains("2>&1"));
}

#[test]
fn a_message_cannot_drive_the_terminal() {
    let text = "admission webhook \"w\x1b]0;x\x07\" denied the request: \x1b[2J\u{9b}no";
    let answer = run_with_input(plugin("admit-test").arg("explain"), text).exits(0).stdout;
    assert!(!answer.contains(|c: char| c.is_control() && c != '\n'), "{answer:?}");
}

#[test]
#[ignore = "needs a control plane"]
fn explains_what_kubectl_really_prints() {
    let plane = ControlPlane::shared();
    plane.namespace("explain");
    plane.apply(
        "apiVersion: v1
kind: LimitRange
metadata: {name: small, namespace: explain}
spec: {limits: [{type: Container, max: {cpu: 1}}]}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: explain}
immutable: true
stringData: {password: old}",
    );
    let pod = |container: &str, spec: &str| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {{containers: [{{name: c, {container}}}], {spec}}}"
        )
    };
    let secret = |value: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\nstringData: {value}");
    for (object, flag, id) in [
        (pod("image: i, resources: {limits: {cpu: 2}}", ""), "", "limit-range"),
        (pod("image: i", "priorityClassName: gone"), "", "priority-class-missing"),
        (pod("image: i", "runtimeClassName: gone"), "", "runtime-class"),
        (pod("image: i", "priority: 5"), "", "priority-set"),
        (pod("image: i", "serviceAccountName: gone"), "", "service-account-missing"),
        (pod("imag: i", ""), "", "unknown-field"),
        (pod("imag: i", ""), "--server-side", "unknown-field"),
        (pod("image: 1", ""), "", "wrong-type"),
        (pod("image: 1", ""), "--server-side", "wrong-type"),
        (pod("image: i, resources: {limits: {memory: 1GB}}", ""), "", "bad-quantity"),
        (pod("", "restartPolicy: Sometimes"), "", "missing-field"),
        (pod("image: i", ""), "--as=explain-nobody", "forbidden"),
        (pod("image: i", ""), "--token=wrong", "unauthorized"),
        (pod("image: i", ""), "--context=gone", "context-missing"),
        (pod("image: i", ""), "--tls-server-name=other.localhost", "tls-wrong-name"),
        (pod("image: i", "").replace("Pod", "Gone"), "", "unknown-kind"),
        (pod("image: [", ""), "", "yaml-syntax"),
        (secret("{password: CANARY}"), "", "immutable-field"),
        (secret("{password: CANARY, port: 1}"), "", "wrong-type"),
    ] {
        let mut printed = String::new();
        eventually("the server refuses it", || {
            let mut apply = plane.kubectl();
            apply.args(["apply", "--dry-run=server", "-n", "explain", "-f", "-"]).args(flag.split_terminator(' '));
            printed = run_with_input(&mut apply, &object).stderr;
            !printed.is_empty()
        });
        let answer = explain(&printed);
        assert_eq!((answer.code, answer.json()["diagnoses"][0]["id"].text()), (0, id), "{printed}\n{}", answer.stdout);
        assert!(!answer.stdout.contains("CANARY"), "{}", answer.stdout);
    }
}
