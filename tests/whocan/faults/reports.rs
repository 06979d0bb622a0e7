//! policy-audit's summary, which streams its lists. The only failure is on the last page.

use gatehouse_testkit::proxy::{Answer, Delivery, Server};
use gatehouse_testkit::{Run, plugin, run};
use serde_json::{Value, json};

use super::fails;

fn page(result: &str, next: &str) -> Answer {
    let report = json!({
        "apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport",
        "metadata": {"name": result, "namespace": "shop"},
        "scope": {"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": result},
        "results": [{"policy": "labels", "rule": "team", "result": result}],
    });
    Answer::json(200, json!({"items": [report], "metadata": {"continue": next}}))
}

fn summary(freshness: &'static str, last_page: Answer) -> Run {
    let index = |groups: Value| Answer::json(200, json!({"kind": "APIGroupDiscoveryList", "items": groups}));
    let server = Server::http(move |request| match request.path() {
        "/api" => index(json!([])),
        "/apis" => index(json!([{"metadata": {"name": "wgpolicyk8s.io"}, "versions": [{
            "version": "v1alpha2", "freshness": freshness,
            "resources": [{"resource": "policyreports", "responseKind": {"kind": "PolicyReport"}, "scope": "Namespaced"}],
        }]}])),
        _ if request.target.contains("continue=") => last_page.clone(),
        _ => page("pass", "more"),
    });
    run(plugin("policy-audit").args(["-o", "json", "--request-timeout", "2s", "--server", &server.url]))
}

#[test]
#[ignore = "needs kubectl-policy-audit to be built"]
fn a_summary_of_part_of_the_reports_is_never_clean() {
    let last = || page("fail", "");
    assert_eq!(summary("Current", last()).exits(1).json()["summary"]["fail"], 1);
    let faults = [
        (Answer::status(403, "policyreports is forbidden"), "forbidden"),
        (Answer::status(410, "too old"), "too old"),
        (Answer::status(429, "slow down").header("Retry-After", "0"), "429"),
        (Answer::status(500, "etcd is down"), "etcd is down"),
        (last().delivered(Delivery::Cut), "cut short"),
        (last().delivered(Delivery::Stall), "did not answer"),
        (last().edited(|list| list["items"][0]["results"] = json!(7)), "malformed"),
        (last().edited(|list| list["items"][0] = json!("report")), "malformed"),
    ];
    for (fault, cause) in faults {
        let answer = summary("Current", fault).exits(3).json();
        assert!(answer["gaps"].to_string().contains(cause) && answer["summary"]["pass"] == 1, "{cause}: {answer}");
    }
    assert!(summary("Stale", last()).exits(3).json()["gaps"].to_string().contains("not answering"));
    fails(summary("Current", Answer::status(401, "Unauthorized")), "401");
}
