//! admit-test, when the server gives no verdict.

use std::sync::atomic::{AtomicBool, Ordering};

use gatehouse_testkit::proxy::{Answer, Delivery, Request, Server};
use gatehouse_testkit::{Run, plugin, run_with_input};
use serde_json::json;

use super::{proxy, real};

fn admit(proxy: &Server, objects: usize) -> Run {
    let object = |n| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: map-{n}}}\n");
    let flags = ["-f", "-", "-n", "faults", "-o", "json", "--request-timeout", "3s", "--server", &proxy.url];
    run_with_input(plugin("admit-test").args(flags), (0..objects).map(object).collect::<String>())
}

fn on_dry_run(fault: impl Fn(&Request) -> Option<Answer> + Send + Sync + 'static) -> Server {
    proxy(move |request| request.target.contains("dryRun=All").then(|| fault(request)).flatten())
}

#[test]
#[ignore = "needs a control plane, and kubectl-admit-test to be built"]
fn a_dry_run_is_sent_again_after_a_passing_fault() {
    let faults: [fn(&Request) -> Answer; 2] = [
        |_| Answer::status(429, "too many requests").header("Retry-After", "0"),
        |request| real(request).delivered(Delivery::Cut),
    ];
    for fault in faults {
        let failed = AtomicBool::new(false);
        let proxy = on_dry_run(move |request| (!failed.swap(true, Ordering::Relaxed)).then(|| fault(request)));
        assert_eq!(admit(&proxy, 1).exits(0).json()["requests"][0]["verdict"], "admitted");
    }
}

#[test]
#[ignore = "needs a control plane, and kubectl-admit-test to be built"]
fn no_verdict_is_neither_admitted_nor_denied() {
    let faults = [
        (Answer::status(401, "Unauthorized"), "401"),
        (Answer::status(429, "too many requests").header("Retry-After", "0"), "too many requests"),
        (Answer::status(500, "etcdserver: request timed out"), "etcdserver"),
        (Answer::json(502, json!("<html>Bad Gateway</html>")), "Bad Gateway"),
        (Answer::status(503, "the server is currently unable to handle the request"), "unable to handle"),
        (Answer::json(200, json!("<html>Sign in</html>")), "malformed"),
        (Answer::json(200, json!({"welcome": true})), "malformed"),
        (Answer::status(201, "").delivered(Delivery::Cut), "cut short"),
    ];
    for (fault, cause) in faults {
        let result = admit(&on_dry_run(move |_| Some(fault.clone())), 1);
        assert!(matches!(result.code, 2 | 3), "{cause}: {result:?}");
        assert!(result.stdout.contains(cause) || result.stderr.contains(cause), "{cause}: {result:?}");
    }
}

#[test]
#[ignore = "needs a control plane, and kubectl-admit-test to be built"]
fn a_silent_server_is_not_waited_for_object_by_object() {
    let proxy = on_dry_run(|_| Some(Answer::hang()));
    let result = admit(&proxy, 100);
    assert!(matches!(result.code, 2 | 3) && format!("{result:?}").contains("did not answer"), "{result:?}");
    assert!(proxy.requests().iter().filter(|request| request.target.contains("dryRun=All")).count() < 50);
}
