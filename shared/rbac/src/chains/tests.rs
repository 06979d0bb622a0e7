use gatehouse_model::{Object, Origin, Snapshot};
use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::StepKind::{self, *};
use super::*;

const RBAC: &str = "rbac.authorization.k8s.io";

/// Plain files in which `vault/admin` holds cluster-admin and no namespace allows a privileged Pod.
struct Files {
    state: Snapshot,
    grants: usize,
}

impl Files {
    fn new() -> Self {
        let mut files = Self { state: Snapshot::default(), grants: 0 };
        files.namespace("vault", "baseline").namespace("shop", "baseline");
        files.grant("system:serviceaccount:vault:admin", "", &["* * *"]);
        files
    }

    fn add(&mut self, api_version: &str, kind: &str, namespace: &str, name: &str, mut value: Value) -> &mut Self {
        (value["apiVersion"], value["kind"]) = (api_version.into(), kind.into());
        (value["metadata"]["namespace"], value["metadata"]["name"]) = (namespace.into(), name.into());
        self.state.insert(Object::from_value(&value, Origin::Cluster));
        self
    }

    fn namespace(&mut self, name: &str, level: &str) -> &mut Self {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        self.add("v1", "Namespace", "", name, json!({"metadata": {"labels": labels}}))
    }

    /// Each rule is `VERB GROUP RESOURCE [NAME]`, where `-` is the core group.
    fn role(&mut self, name: &str, rules: &[&str]) -> &mut Self {
        let rule = |rule: &&str| {
            let words = rule.split(' ').map(|word| if word == "-" { "" } else { word }).collect_vec();
            let group = words[1].replace("rbac", RBAC);
            json!({"verbs": [words[0]], "apiGroups": [group], "resources": [words[2]], "resourceNames": words[3..]})
        };
        self.add(&format!("{RBAC}/v1"), "ClusterRole", "", name, json!({"rules": rules.iter().map(rule).collect_vec()}))
    }

    /// Binds a new role to a user, or to a group whose name starts with `@`.
    fn grant(&mut self, who: &str, namespace: &str, rules: &[&str]) -> &mut Self {
        self.grants += 1;
        let name = format!("grant-{}", self.grants);
        let (kind, who) = who.strip_prefix('@').map_or(("User", who), |group| ("Group", group));
        let body = json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": kind, "name": who}]});
        let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
        self.role(&name, rules).add(&format!("{RBAC}/v1"), kind, namespace, &name, body)
    }

    fn pod(&mut self, name: &str, spec: Value) -> &mut Self {
        self.add("v1", "Pod", "vault", name, json!({"spec": spec}))
    }

    fn node(&mut self, name: &str, labels: Value) -> &mut Self {
        self.add("v1", "Node", "", name, json!({"metadata": {"labels": labels}}))
    }

    /// The steps of a user's sure chain, or none.
    fn chain(&self, user: &str) -> Vec<StepKind> {
        let rbac = Rbac::new(&self.state);
        let chains = Chains::find(&rbac, &Target::ClusterAdmin);
        let link = chains.links.iter().find(|link| link.subject == Subject::user(user) && link.unknown.is_none());
        link.into_iter().flat_map(|link| chains.steps(link)).map(|step| step.kind).collect()
    }
}

#[test]
fn names_and_scope_limit_a_step() {
    let mut files = Files::new();
    files.pod("web", json!({"serviceAccountName": "admin"}));
    files.pod("bare", json!({"serviceAccountName": "admin", "automountServiceAccountToken": false}));
    let cases: [(&str, &str, &[StepKind]); 9] = [
        ("vault", "create - serviceaccounts/token admin", &[RequestToken, Holds]),
        ("vault", "create - serviceaccounts/token other", &[]),
        ("shop", "create - serviceaccounts/token", &[]),
        ("vault", "create - pods web", &[]),
        ("", "create - pods/exec web", &[Exec, Holds]),
        ("vault", "create - pods/exec bare", &[]),
        ("vault", "patch batch jobs", &[]),
        ("vault", "get - nodes/proxy", &[]),
        ("", "get - nodes/proxy", &[NodeProxy, ControlPlaneNode]),
    ];
    for (i, (namespace, rule, steps)) in cases.into_iter().enumerate() {
        let user = format!("user-{i}");
        assert_eq!(files.grant(&user, namespace, &[rule]).chain(&user), steps, "{rule} in {namespace:?}");
    }
}

#[test]
fn a_step_may_draw_on_several_bindings_and_groups() {
    let mut files = Files::new();
    files.grant("ann", "", &["bind rbac clusterroles"]);
    assert_eq!(files.chain("ann"), []);
    files.grant("@system:authenticated", "shop", &["create rbac rolebindings"]);
    assert_eq!(files.chain("ann"), [Bind, RelabelNamespace, ControlPlaneNode]);
    files.grant("ann", "", &["create rbac clusterrolebindings"]);
    assert_eq!(files.chain("ann"), [Bind]);
}

#[test]
fn binding_a_named_role_gives_only_that_role() {
    let mut files = Files::new();
    files.role("reader", &["get - pods"]).role("minter", &["create - serviceaccounts/token"]);
    files.grant("ann", "vault", &["create rbac rolebindings", "bind rbac clusterroles reader"]);
    files.grant("bo", "vault", &["create rbac rolebindings", "bind rbac clusterroles minter"]);
    assert_eq!((files.chain("ann"), files.chain("bo")), (vec![], vec![Bind, RequestToken, Holds]));
}

#[test]
fn any_role_of_a_namespace_may_be_bound() {
    let mut files = Files::new();
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]});
    files.add(&format!("{RBAC}/v1"), "Role", "vault", "runner", rules);
    for (user, namespace, name) in [("ann", "", ""), ("bo", "shop", ""), ("cy", "vault", " other")] {
        files.grant(user, namespace, &["create rbac rolebindings", &format!("bind rbac roles{name}")]);
    }
    assert_eq!(["ann", "bo", "cy"].map(|user| files.chain(user)), [vec![Bind, RunWorkload, Holds], vec![], vec![]]);
}

#[test]
fn a_node_gives_what_runs_on_it() {
    let mut files = Files::new();
    files.namespace("lab", "privileged").node("worker", json!({})).grant("ann", "lab", &["create - pods"]);
    assert_eq!(files.chain("ann"), []);
    files.pod("web", json!({"serviceAccountName": "admin", "nodeName": "worker"}));
    assert_eq!(files.chain("ann"), [PrivilegedPod, NodeTokens, Holds]);
    files.node("master", json!({"node-role.kubernetes.io/control-plane": ""}));
    assert_eq!(files.chain("ann"), [PrivilegedPod, ControlPlaneNode]);
    files.node("idle", json!({})).grant("bo", "", &["create - nodes/proxy idle"]);
    assert_eq!(files.chain("bo"), []);
}

#[test]
fn an_unseen_namespace_makes_a_chain_unsure() {
    let rbac = Rbac::new(&Files::new().grant("ann", "unseen", &["create - pods"]).state);
    let chains = Chains::find(&rbac, &Target::ClusterAdmin);
    let link = chains.links.iter().find(|link| link.subject.name == "ann").unwrap();
    assert!(link.unknown.as_ref().unwrap().contains("Namespace unseen"));
}

#[test]
fn a_chain_may_have_any_length() {
    let mut files = Files::new();
    files.grant("user-0", "", &["* * *"]);
    for i in 1..1000 {
        files.grant(&format!("user-{i}"), "", &[&format!("impersonate - users user-{}", i - 1)]);
    }
    assert_eq!(files.chain("user-999").len(), 1000);
}

const RULES: [&str; 13] = [
    "patch rbac rolebindings",
    "create - serviceaccounts/token",
    "create - secrets",
    "get - secrets",
    "create rbac rolebindings",
    "bind rbac clusterroles",
    "escalate rbac clusterroles",
    "patch rbac clusterroles",
    "impersonate - users ann",
    "impersonate - users bo",
    "impersonate - groups ops",
    "impersonate - serviceaccounts web",
    "* * *",
];
const WHO: [&str; 6] = ["ann", "bo", "cy", "@ops", "system:serviceaccount:shop:web", "@system:serviceaccounts:shop"];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_best_cut_is_what_removing_each_binding_finds(
        grants in prop::collection::vec((0..WHO.len(), 0..3usize, 0..RULES.len()), 1..12),
    ) {
        let mut files = Files::new();
        files.node("worker", json!({}));
        // Every subject stays known, whichever binding goes.
        for who in WHO.into_iter().chain(["system:serviceaccount:vault:admin"]) {
            files.grant(who, "shop", &[]);
        }
        for (who, namespace, rule) in grants {
            files.grant(WHO[who], ["", "shop", "vault"][namespace], &[RULES[rule]]);
        }
        let is_counted = |link: &Link<'_>| link.subject.name != "admin";
        let reaching = |state: &Snapshot| {
            Chains::find(&Rbac::new(state), &Target::ClusterAdmin).links.iter().filter(|link| is_counted(link)).count()
        };
        let (rbac, all) = (Rbac::new(&files.state), reaching(&files.state));
        let cut_by = |binding: &Binding| {
            let mut state = files.state.clone();
            state.remove(&binding.object.group_kind(), binding.namespace(), binding.name());
            all - reaching(&state)
        };
        let cut = Chains::find(&rbac, &Target::ClusterAdmin).best_cut(is_counted);
        prop_assert_eq!(cut.map_or(0, |cut| cut.subjects), rbac.bindings().iter().map(cut_by).max().unwrap());
        prop_assert!(cut.is_none_or(|cut| cut_by(cut.binding) == cut.subjects));
    }
}
