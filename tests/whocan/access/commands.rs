//! The other commands, from files.

use super::*;

#[test]
fn can_i_names_each_kind_of_near_miss() {
    let objects = [
        grant("lab", "elsewhere", "shop/web", &["get deployments.apps"]),
        grant("shop", "verb", "shop/web", &["list deployments.apps"]),
        grant("shop", "group", "shop/web", &["get deployments"]),
        grant("shop", "name", "shop/web", &["get deployments.apps one"]),
        grant("shop", "namesake", "lab/web", &["get deployments.apps"]),
        grant("shop", "nodes", "@system:serviceaccounts:shop", &["get nodes"]),
        vec![binding("shop", "dangling", "Role/gone", &["shop/web"])],
    ]
    .concat();
    let asked = |what| ask(&objects, &format!("can-i {what} -n shop --as system:serviceaccount:shop:web -o json"));
    let causes = ["missing-role", "subject", "group", "name", "namespace", "verb"];
    assert_eq!(each(&asked("get deploy").exits(1).json()["nearMisses"], "/cause"), causes);
    assert_eq!(each(&asked("get nodes").exits(1).json()["nearMisses"], "/cause"), ["scope"]);
    assert_eq!(each(&asked("list deploy").exits(0).json()["grants"], "/binding/name"), ["verb"]);
}

#[test]
fn can_i_has_kubectls_words_and_exit_codes() {
    let objects = grant("shop", "reader", "@devs", &["get pods"]);
    assert!(ask(&objects, "can-i get po -n shop --as a --as-group devs").exits(0).stdout.starts_with("yes\n"));
    assert!(ask(&objects, "can-i get po -A --as a --as-group devs").exits(1).stdout.starts_with("no\n"));
    assert_eq!(ask(&objects, "can-i get po --as a -q").exits(1).stdout, "");
    ask(&objects, "can-i delete nodes --as a --as-group system:masters -q").exits(0);
    assert!(ask(&objects, "can-i get po").exits(2).stderr.contains("--as"));
    assert!(ask(&objects, "can-i --list --no-headers -n shop --as-group devs").exits(0).stdout.starts_with("pods "));
}

#[test]
fn a_suggestion_never_takes_the_name_of_an_existing_role() {
    let objects = [role("shop", "ann-get-pods", &["list pods"])];
    let answer = ask(&objects, "can-i get po -n shop --as ann -o json").exits(1).json();
    assert_eq!(each(&answer["suggestion"]["items"], "/metadata/name"), ["ann-get-pods-2"; 2]);
}

#[test]
fn rights_leave_out_what_a_role_binding_cannot_grant() {
    let objects = grant("shop", "mixed", "ann", &["get nodes", "get /metrics", "get namespaces", "get pods"]);
    let answer = ask(&objects, "rights ann -o json").exits(0).json();
    let own = Value::from_iter(items(&answer["rights"]).iter().filter(|right| right["baseline"] == false).cloned());
    assert_eq!(each(&own, "/rule/resources/0"), ["namespaces", "pods"]);
    let twins = [objects, grant("shop", "other", "shop/ann", &["get pods"])].concat();
    assert!(ask(&twins, "rights ann").exits(2).stderr.contains("user/ann, sa/shop/ann"));
}

#[test]
fn sa_shows_workloads_and_secrets_but_no_token() {
    let pulls = json!([{"name": "registry"}, {"name": "unseen"}]);
    let metadata = json!({"annotations": {"kubernetes.io/service-account.name": "web"}});
    let token =
        json!({"metadata": metadata, "type": "kubernetes.io/service-account-token", "data": {"token": "c2VjcmV0"}});
    let objects = [
        object(
            "v1",
            "ServiceAccount",
            "shop",
            "web",
            json!({"imagePullSecrets": pulls, "automountServiceAccountToken": false}),
        ),
        object("v1", "Secret", "shop", "registry", json!({})),
        object("v1", "Secret", "shop", "old-token", token),
        deployment("shop", "web", "web"),
        deployment("shop", "cache", ""),
    ];
    let run = ask(&objects, "sa web -n shop -o json").exits(0);
    let answer = run.json();
    assert_eq!(answer["workloads"], json!([{"kind": "Deployment", "name": "web", "mountsToken": false}]));
    assert_eq!(answer["tokenSecrets"], json!(["old-token"]));
    let pulls = json!([{"name": "registry", "exists": true}, {"name": "unseen", "exists": null}]);
    assert_eq!(answer["imagePullSecrets"], pulls);
    assert!(!run.stdout.contains("c2VjcmV0"));
    assert_eq!(each(&ask(&objects, "sa shop/default -o json").exits(0).json()["workloads"], "/name"), ["cache"]);
}

#[test]
fn become_folds_the_control_plane_only_as_it_ships() {
    let listed =
        |objects: &[Value], flags| ask(objects, &format!("become{flags} -o json")).exits(0).json()["paths"].clone();
    let shop = [namespace("shop", "restricted")];
    assert_eq!(listed(&shop, ""), json!([]));
    assert!(each(&listed(&shop, " --all"), "/subject/name").contains(&"system:masters"));
    let widened = [binding("", "oops", "ClusterRole/cluster-admin", &["@system:nodes"])];
    assert_eq!(each(&listed(&widened, ""), "/subject/name"), ["system:nodes"]);
}

#[test]
fn become_keeps_a_chain_that_rests_on_an_unseen_namespace_apart() {
    let mut objects = grant("shop", "pods", "ann", &["create pods"]);
    let answer = ask(&objects, "become -o json").exits(3).json();
    assert_eq!(
        (each(&answer["paths"], "/subject/name"), each(&answer["undecided"], "/subject/name")),
        (vec![], vec!["ann"])
    );
    objects.push(namespace("shop", "baseline"));
    assert_eq!(ask(&objects, "become -o json").exits(0).json()["undecided"], json!([]));
}

#[test]
fn a_long_chain_keeps_its_lines_short_and_its_steps_whole() {
    let link = |i: usize| grant("", &format!("g{i}"), &format!("u{i}"), &[&format!("impersonate users u{}", i - 1)]);
    let mut objects: Vec<Value> = (1..100).flat_map(link).collect();
    objects.push(binding("", "root", "ClusterRole/cluster-admin", &["u0"]));
    let tree = ask(&objects, "become").exits(0).stdout;
    assert!(tree.lines().all(|line| line.chars().count() < 130), "{tree}");
    assert!(tree.contains("User u99 impersonates User u98") && tree.contains("ClusterRoleBinding root leaves 100 "));
    assert_eq!(items(&ask(&objects, "become -o json").exits(0).json()["paths"][99]["steps"]).len(), 100);
}

#[test]
fn names_stay_text_in_every_drawing() {
    let objects = [binding("", "root", "ClusterRole/cluster-admin", &["a\"];\u{1b}[2J\n<b>"])];
    assert!(ask(&objects, "become -o dot").stdout.contains(r#"[label="User a\"];\\u{1b}[2J <b>"];"#));
    assert!(
        ask(&objects, "become -o mermaid").stdout.contains("[\"User a#34;#93;#59;#92;u#123;1b#125;#91;2J #60;b#62;\"]")
    );
    assert!(!ask(&objects, "become").stdout.contains('\u{1b}'));
}

fn diff(old: &[Value], new: &[Value]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let paths = [("old.json", old), ("new.json", new)].map(|(name, objects)| {
        let path = folder.path().join(name);
        std::fs::write(&path, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()).unwrap();
        path
    });
    gatehouse_testkit::run(plugin("whocan").arg("diff").args(paths).args(["-o", "json"]))
}

#[test]
fn a_namespace_that_the_files_never_mention_is_no_clean_review() {
    let objects = [binding("", "robot", "ClusterRole/cluster-admin", &["shop/robot"]), namespace("lab", "baseline")];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let diff = |name| run_with_input(plugin("whocan").args(["diff", "--offline", "-", "-n", name]), list.clone());
    diff("shop").exits(1);
    diff("shpo").exits(2);
    assert!(ask(&objects, "become -n shop").stdout.contains("robot"));
    assert!(ask(&objects, "become -n shpo").exits(2).stderr.contains(r#"did you mean "shop"?"#));
    // Cluster-wide bindings answer a question about any namespace.
    assert!(ask(&objects, "get pods -n lba").exits(0).stderr.contains(r#"did you mean "lab"?"#));
    assert!(!ask(&objects, "get pods -n other").exits(0).stderr.contains("other"));
}

#[test]
fn diff_compares_effective_rights() {
    let old = grant("", "reader", "@system:serviceaccounts", &["get,list pods"]);
    let mut same = grant("", "renamed", "@system:serviceaccounts", &["list pods", "get pods"]);
    same.extend(grant("shop", "covered", "shop/web", &["get pods web-0", "get nodes"]));
    let answer = diff(&old, &same).exits(0).json();
    assert_eq!((&answer["gains"], &answer["losses"]), (&json!([]), &json!([])));

    let narrower = grant("", "reader", "@system:serviceaccounts", &["get pods"]);
    assert_eq!(each(&diff(&old, &narrower).exits(0).json()["losses"], "/rule/verbs/0"), ["list"]);
    assert_eq!(each(&diff(&narrower, &old).exits(1).json()["gains"], "/rule/verbs/0"), ["list"]);
}

#[test]
fn diff_sees_aggregation_and_chains_that_no_grant_to_the_subject_opens() {
    let mut old = vec![namespace("shop", "baseline"), binding("shop", "devs", "ClusterRole/edit", &["@devs"])];
    old.push(binding("", "robot", "ClusterRole/cluster-admin", &["ops/robot"]));
    let mut extension = role("", "widgets", &["get widgets.example.com"]);
    extension["metadata"]["labels"] = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let answer = diff(&old, &[&old[..], &[extension]].concat()).exits(1).json();
    assert_eq!(each(&answer["gains"], "/subject/name"), ["devs"]);

    let opened = [&old[1..], &[namespace("shop", "privileged")]].concat();
    let answer = diff(&old, &opened).exits(1).json();
    assert_eq!((each(&answer["newChains"], "/steps/0/kind"), &answer["gains"]), (vec!["privileged-pod"], &json!([])));
    assert_eq!(each(&diff(&opened, &old).exits(0).json()["closedChains"], "/name"), ["devs"]);
}

#[test]
fn diff_cannot_clear_a_new_binding_to_a_role_outside_the_files() {
    let old = [namespace("shop", "baseline"), binding("shop", "ops", "ClusterRole/elsewhere", &["@ops"])];
    let with = |name, subjects| [old[0].clone(), binding("shop", name, "ClusterRole/elsewhere", subjects)];
    diff(&old, &with("renamed", &["@ops"])).exits(0);
    assert!(diff(&old, &with("ops", &["@ops", "eve"])).exits(3).stderr.contains("RoleBinding shop/ops newly grants"));
}

#[test]
fn diff_for_a_pull_request_puts_like_rights_in_one_row() {
    let objects = [namespace("shop", "baseline"), binding("shop", "devs", "ClusterRole/edit", &["@devs"])];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let text =
        run_with_input(plugin("whocan").args(["diff", "--offline", "-", "-o", "markdown"]), list).exits(1).stdout;
    assert!(text.matches("| gains |").count() < 10 && text.contains(" secrets,"), "{text}");
}
