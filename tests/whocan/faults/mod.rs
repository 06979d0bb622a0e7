//! Bad days. Each fault ends in the right answer, in exit 3 naming the gap, or in exit 2 naming the cause.

mod access;
mod dry_runs;
mod lists;
mod reports;

use std::sync::OnceLock;

use gatehouse_testkit::proxy::{Answer, Request, Server};
use gatehouse_testkit::{ControlPlane, Run, plugin, run};
use serde_json::json;

const BINDINGS: usize = 9;

/// The shared control plane, where `faults-0` to `faults-8` may get ConfigMaps in the namespace `faults`.
fn plane() -> &'static ControlPlane {
    static PREPARED: OnceLock<()> = OnceLock::new();
    let plane = ControlPlane::shared();
    PREPARED.get_or_init(|| {
        plane.namespace("faults");
        let create = |plural: &str, object| {
            let path = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/faults/{plural}");
            assert_eq!(plane.request("POST", &path, &object).0, 201);
        };
        let rules = json!([
            {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]},
            {"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["roles", "rolebindings"], "verbs": ["list"]},
        ]);
        create("roles", json!({"metadata": {"name": "reader"}, "rules": rules}));
        for name in (0..BINDINGS).map(|number| format!("faults-{number}")) {
            let (role, subjects) = (json!({"kind": "Role", "name": "reader"}), json!([{"kind": "User", "name": name}]));
            create("rolebindings", json!({"metadata": {"name": name}, "roleRef": role, "subjects": subjects}));
        }
    });
    plane
}

fn is_bindings(request: &Request) -> bool {
    request.path().ends_with("/rolebindings")
}

/// The real answer, with RoleBindings four to a page.
fn real(request: &Request) -> Answer {
    if is_bindings(request) { request.with_limit(4).forward(plane()) } else { request.forward(plane()) }
}

/// A proxy that gives the real answer wherever `fault` gives none.
fn proxy(fault: impl Fn(&Request) -> Option<Answer> + Send + Sync + 'static) -> Server {
    plane();
    Server::http(move |request| fault(request).unwrap_or_else(|| real(request)))
}

fn who_can(proxy: &Server, flags: &[&str]) -> Run {
    run(plugin("whocan").args(["get", "configmaps", "-n", "faults", "-o", "json", "--server", &proxy.url]).args(flags))
}

fn bindings_found(result: &Run) -> usize {
    let answer = result.json();
    let names = answer["roleBindings"].as_array().unwrap().iter().map(|binding| binding["name"].as_str().unwrap());
    names.filter(|name| name.starts_with("faults-")).count()
}

#[track_caller]
fn is_complete(result: Run) {
    assert_eq!(bindings_found(&result.exits(0)), BINDINGS);
}

#[track_caller]
fn has_gap(result: Run, kind: &str, cause: &str) -> Run {
    let result = result.exits(3);
    let gaps = result.json()["gaps"].to_string();
    assert!(gaps.contains(kind) && gaps.contains(cause), "{gaps}");
    result
}

#[track_caller]
fn fails(result: Run, cause: &str) {
    let result = result.exits(2);
    assert!(result.stderr.contains(cause) && result.stdout.is_empty(), "{result:?}");
}
