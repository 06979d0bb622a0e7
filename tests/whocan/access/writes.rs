//! The check on written roles and bindings, word for word against the server's.

use std::sync::Arc;

use gatehouse_common::state::from_objects;
use gatehouse_model::{Object, Origin, Request, UserInfo};
use gatehouse_rbac::{Rbac, WriteCheck};
use itertools::Itertools;

use super::*;

#[test]
#[ignore = "needs a control plane"]
fn refusals_have_the_servers_words() {
    const HERE: &str = "access-writes";
    let plane = ControlPlane::shared();
    plane.namespace(HERE);
    let writes =
        ["create roles.rbac", "create rolebindings.rbac", "create clusterroles.rbac", "get pods", "get secrets db"];
    let mut objects = grant("", "access-writer", "@access-writers", &writes);
    objects.extend(grant(HERE, "access-trusted", "trusted", &["escalate roles.rbac", "bind clusterroles.rbac view"]));
    objects.extend(grant(HERE, "access-named", "named", &["escalate roles.rbac new"]));
    objects.push(role(HERE, "reader", &["get pods"]));
    objects.push(binding(HERE, "gone-1", "Role/gone", &["named", "trusted"]));
    objects.push(binding(HERE, "gone-2", "ClusterRole/access-gone", &["trusted"]));
    create(plane, &objects);
    settle(plane, HERE, "access-writes-mark");
    let state = from_objects(objects.iter().map(|object| Object::from_value(object, Origin::Cluster)).collect(), HERE);
    let rbac = Rbac::new(&state);

    let mut aggregating = role("", "new", &[]);
    aggregating["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]});
    let written = [
        role(HERE, "new", &["get pods web", "get secrets db"]),
        role(HERE, "new", &["list,get,delete secrets", "get secrets db other", "get pods/log", "* *.apps"]),
        role("", "new", &["get,post /metrics", "get nodes"]),
        aggregating,
        binding(HERE, "new", "Role/reader", &["ann"]),
        binding(HERE, "new", "Role/absent", &["ann"]),
        binding(HERE, "new", "ClusterRole/view", &["ann"]),
        binding(HERE, "new", "ClusterRole/cluster-admin", &["ann"]),
    ];
    for (object, user) in written.iter().flat_map(|object| ["plain", "trusted", "named"].map(|user| (object, user))) {
        let headers = [("Impersonate-User", user), ("Impersonate-Group", "access-writers")];
        let expected = match plane.request_with("POST", &format!("{}?dryRun=All", collection(object)), &headers, object)
        {
            (201, _) => WriteCheck::Allowed,
            (_, status) => WriteCheck::Denied(status["message"].as_str().unwrap().into()),
        };
        let resource = state.discovery().named(object["kind"].as_str().unwrap())[0].clone();
        let request = Request::create(
            resource,
            object.clone(),
            Arc::new(UserInfo::impersonated(user, &["access-writers".into()])),
        );
        // The server lists missing roles in no fixed order.
        let same_order = |check| match check {
            WriteCheck::Denied(text) if text.contains("errors: [[") => {
                WriteCheck::Denied(text.chars().sorted().collect())
            }
            other => other,
        };
        assert_eq!(same_order(rbac.check_write(&request, None)), same_order(expected), "{user} writes {object}");
    }
}
