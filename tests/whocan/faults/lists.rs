//! Lists that go wrong part of the way through.

use std::sync::atomic::{AtomicUsize, Ordering};

use gatehouse_testkit::proxy::{Answer, Delivery, Request, Server};
use serde_json::{Value, json};

use super::{BINDINGS, bindings_found, has_gap, is_bindings, is_complete, proxy, real, who_can};

/// Spoils later pages of the RoleBindings, this many times.
fn later_page(times: usize, fault: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Server {
    let count = AtomicUsize::new(0);
    proxy(move |request| {
        let later = is_bindings(request) && request.target.contains("continue=");
        (later && count.fetch_add(1, Ordering::Relaxed) < times).then(|| fault(request))
    })
}

fn busy(code: u16, seconds: &'static str) -> impl Fn(&Request) -> Answer {
    move |_| Answer::status(code, "too many requests").header("Retry-After", seconds)
}

#[test]
#[ignore = "needs a control plane"]
fn a_busy_server_is_asked_again_when_it_says_so() {
    is_complete(who_can(&later_page(2, busy(429, "1")), &[]));
    is_complete(who_can(&later_page(1, busy(503, "0")), &[]));
    has_gap(who_can(&later_page(usize::MAX, busy(429, "0")), &[]), "RoleBinding", "429");
    // Waiting would pass the time limit.
    has_gap(who_can(&later_page(1, busy(429, "3600")), &[]), "RoleBinding", "429");
}

#[test]
#[ignore = "needs a control plane"]
fn a_server_error_is_a_gap_and_is_not_retried() {
    for code in [404, 500, 502, 503, 504] {
        let result = who_can(&later_page(1, move |_| Answer::status(code, "etcd is down")), &[]);
        has_gap(result, "RoleBinding", &code.to_string());
    }
}

#[test]
#[ignore = "needs a control plane"]
fn an_expired_list_goes_on_if_the_server_offers_to() {
    let expired = || Answer::status(410, "The provided continue parameter is too old");
    let with_offer = later_page(1, move |request| {
        let token = request.target.split("continue=").nth(1).unwrap().replace("%3D", "=");
        expired().edited(|status| status["metadata"] = json!({"continue": token}))
    });
    is_complete(who_can(&with_offer, &[]));
    has_gap(who_can(&later_page(usize::MAX, move |_| expired()), &[]), "RoleBinding", "too old");
}

#[test]
#[ignore = "needs a control plane"]
fn a_body_cut_short_is_never_a_short_list() {
    let cut = |request: &Request| real(request).delivered(Delivery::Cut);
    is_complete(who_can(&later_page(1, cut), &[]));
    has_gap(who_can(&later_page(usize::MAX, cut), &[]), "RoleBinding", "cut short");
    for body in [r#"{"kind":"RoleBindingList","items":[{"metadata":{"na"#, "", "{}", "<html>Sign in</html>"] {
        has_gap(
            who_can(&later_page(usize::MAX, move |_| Answer::json(200, json!(body))), &[]),
            "RoleBinding",
            "malformed",
        );
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_list_that_hangs_is_a_gap() {
    for delivery in [Delivery::Hang, Delivery::Stall] {
        let proxy = later_page(usize::MAX, move |request| real(request).delivered(delivery));
        has_gap(who_can(&proxy, &["--request-timeout", "4s"]), "RoleBinding", "did not answer within 4s");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn a_list_that_goes_in_circles_ends() {
    let same = |_: &Request| Answer::json(200, json!({"metadata": {"continue": "again"}, "items": []}));
    has_gap(who_can(&later_page(usize::MAX, same), &[]), "RoleBinding", "repeats");
}

#[test]
#[ignore = "needs a control plane"]
fn a_malformed_item_is_a_gap_and_the_rest_is_kept() {
    let with = |item: Value| {
        let insert = move |list: &mut Value| list["items"].as_array_mut().unwrap().insert(0, item.clone());
        who_can(&later_page(1, move |request| real(request).edited(&insert)), &[])
    };
    for item in [json!(7), json!(null), json!({}), json!({"metadata": {"name": ["a"]}})] {
        assert_eq!(bindings_found(&has_gap(with(item), "RoleBinding", "malformed")), BINDINGS);
    }
    let odd = with(json!({"metadata": {"name": "odd", "namespace": "faults"}, "subjects": 7}));
    assert!(matches!(odd.code, 2 | 3) && odd.stderr.contains("faults/odd"), "{odd:?}");
}
