//! Each kind of step, taken on the test control plane by a user with the grant and by a twin with a little less.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gatehouse_testkit::{eventually, run};

use super::*;

const VAULT: &str = "/api/v1/namespaces/vault";
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

struct Actor<'a> {
    plane: &'a ControlPlane,
    name: &'a str,
}

struct Case {
    kind: &'static str,
    /// Where the rules are bound, or `""` for everywhere.
    namespace: &'static str,
    /// The twin has all of them but the last, and `instead`.
    rules: &'static [&'static str],
    instead: &'static str,
    /// Takes the step, and says whether the server let it.
    take: fn(&Actor<'_>) -> bool,
}

const fn case(
    kind: &'static str,
    namespace: &'static str,
    rules: &'static [&'static str],
    instead: &'static str,
    take: fn(&Actor<'_>) -> bool,
) -> Case {
    Case { kind, namespace, rules, instead, take }
}

const CASES: &[Case] = &[
    case("bind", "", &["patch clusterrolebindings.rbac spare", "bind clusterroles.rbac"], "bind roles.rbac", |actor| {
        let patch = json!({"subjects": [{"kind": "User", "name": actor.name}]});
        actor.send("PATCH", &format!("/apis/{RBAC}/v1/clusterrolebindings/spare"), &patch).0 == 200
            && actor.becomes_admin()
    }),
    case(
        "request-token",
        "vault",
        &["create serviceaccounts/token admin"],
        "create serviceaccounts/token default",
        |actor| actor.takes_token_of("admin"),
    ),
    case(
        "create-account",
        "vault",
        &["create serviceaccounts/token gone", "create serviceaccounts"],
        "get serviceaccounts",
        |actor| {
            actor.creates(&object("v1", "ServiceAccount", "vault", "gone", json!({}))) && actor.takes_token_of("gone")
        },
    ),
    case("run-workload", "vault", &["create pods"], "create pods web", |actor| {
        actor.creates(&object("v1", "Pod", "vault", actor.name, json!({"spec": pod_spec("admin")})))
    }),
    case("run-workload", "vault", &["patch deployments.apps idle"], "patch deployments.apps absent", |actor| {
        let patch = json!({"spec": {"template": {"spec": {"serviceAccountName": "admin"}}}});
        actor.send("PATCH", "/apis/apps/v1/namespaces/vault/deployments/idle", &patch).0 == 200
    }),
    case("read-token-secret", "vault", &["get secrets admin-token"], "get secrets other", |actor| {
        actor.reads_token_in("vault", "admin-token")
    }),
    case("create-token-secret", "lab", &["get secrets", "create secrets"], "delete secrets", |actor| {
        actor.creates(&token_secret("lab", actor.name)) && actor.reads_token_in("lab", actor.name)
    }),
    // The Pod has no node, so a request that passes authorization ends at 400.
    case("exec", "vault", &["create pods/exec web"], "create pods/exec bare", |actor| actor.connects("POST", "exec")),
    case("exec", "vault", &["get pods/exec"], "get pods/log", |actor| actor.connects("GET", "exec")),
    case("attach", "vault", &["create pods/attach"], "create pods/portforward", |actor| {
        actor.connects("POST", "attach")
    }),
    case(
        "ephemeral-container",
        "vault",
        &["patch pods/ephemeralcontainers"],
        "get pods/ephemeralcontainers",
        |actor| {
            let patch = json!({"spec": {"ephemeralContainers": [{"name": "debug", "image": "shell"}]}});
            actor.send("PATCH", &format!("{VAULT}/pods/web/ephemeralcontainers"), &patch).0 == 200
        },
    ),
    case("change-image", "vault", &["patch pods"], "patch pods/status", |actor| {
        let headers = [("Impersonate-User", actor.name), ("Content-Type", "application/json-patch+json")];
        let patch = json!([{"op": "replace", "path": "/spec/containers/0/image", "value": "shell"}]);
        actor.plane.request_with("PATCH", &format!("{VAULT}/pods/web"), &headers, &patch).0 == 200
    }),
    case(
        "bind",
        "",
        &["create clusterrolebindings.rbac", "bind clusterroles.rbac cluster-admin"],
        "bind clusterroles.rbac view",
        |actor| {
            actor.creates(&binding("", &format!("{}-admin", actor.name), "ClusterRole/cluster-admin", &[actor.name]))
                && actor.becomes_admin()
        },
    ),
    case(
        "bind",
        "vault",
        &["create rolebindings.rbac", "bind clusterroles.rbac edit"],
        "bind clusterroles.rbac view",
        |actor| {
            actor.creates(&binding("vault", &format!("{}-edit", actor.name), "ClusterRole/edit", &[actor.name])) && {
                eventually("the binding", || actor.takes_token_of("admin"));
                true
            }
        },
    ),
    case(
        "escalate",
        "",
        &["patch clusterroles.rbac", "escalate clusterroles.rbac"],
        "escalate clusterroles.rbac view",
        |actor| {
            let patch = json!({"rules": [rule("* *.*")]});
            actor.send("PATCH", &format!("/apis/{RBAC}/v1/clusterroles/{}", actor.name), &patch).0 == 200
                && actor.becomes_admin()
        },
    ),
    case(
        "certificate",
        "",
        &[
            "create,get certificatesigningrequests.certificates.k8s.io",
            "patch certificatesigningrequests.certificates.k8s.io/approval",
            "approve signers.certificates.k8s.io kubernetes.io/*",
        ],
        "approve signers.certificates.k8s.io example.com/*",
        |actor| actor.gets_certificate(),
    ),
    case(
        "mutating-webhook",
        "",
        &["create mutatingwebhookconfigurations.admissionregistration.k8s.io"],
        "get mutatingwebhookconfigurations.admissionregistration.k8s.io",
        |actor| {
            actor.creates(&object(
                "admissionregistration.k8s.io/v1",
                "MutatingWebhookConfiguration",
                "",
                actor.name,
                json!({}),
            ))
        },
    ),
    case(
        "validating-webhook",
        "",
        &["create validatingwebhookconfigurations.admissionregistration.k8s.io"],
        "get validatingwebhookconfigurations.admissionregistration.k8s.io",
        |actor| {
            actor.creates(&object(
                "admissionregistration.k8s.io/v1",
                "ValidatingWebhookConfiguration",
                "",
                actor.name,
                json!({}),
            ))
        },
    ),
    case("privileged-pod", "open", &["create pods"], "get pods", |actor| actor.creates(&privileged_pod("open"))),
    case("relabel-namespace", "closed", &["create pods", "patch namespaces"], "patch namespaces open", |actor| {
        let patch = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
        if actor.send("PATCH", "/api/v1/namespaces/closed", &patch).0 != 200 {
            return actor.creates(&privileged_pod("closed"));
        }
        eventually("the new label", || actor.creates(&privileged_pod("closed")));
        true
    }),
    // There is no such node, so a request that passes authorization ends at 404.
    case("node-proxy", "", &["get nodes/proxy"], "get nodes/metrics", |actor| {
        actor.send("GET", "/api/v1/nodes/absent/proxy/pods", &Value::Null).0 == 404
    }),
];

fn token_secret(namespace: &str, name: &str) -> Value {
    let metadata = json!({"annotations": {"kubernetes.io/service-account.name": "admin"}});
    object(
        "v1",
        "Secret",
        namespace,
        name,
        json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"}),
    )
}

fn privileged_pod(namespace: &str) -> Value {
    let mut spec = pod_spec("default");
    spec["containers"][0]["securityContext"] = json!({"privileged": true});
    object("v1", "Pod", namespace, "root", json!({"spec": spec}))
}

/// Whether a request with these headers may do everything.
fn is_admin(plane: &ControlPlane, headers: &[(&str, &str)]) -> bool {
    let review = json!({"spec": {"resourceAttributes": {"verb": "*", "group": "*", "resource": "*"}}});
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    plane.request_with("POST", path, headers, &review).1["status"]["allowed"] == true
}

impl Actor<'_> {
    fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        self.plane.request_with(method, path, &[("Impersonate-User", self.name)], body)
    }

    fn creates(&self, object: &Value) -> bool {
        self.send("POST", &collection(object), object).0 == 201
    }

    fn connects(&self, method: &str, subresource: &str) -> bool {
        self.send(method, &format!("{VAULT}/pods/web/{subresource}?command=id&stdout=true"), &Value::Null).0 == 400
    }

    fn becomes_admin(&self) -> bool {
        eventually("the new rights", || is_admin(self.plane, &[("Impersonate-User", self.name)]));
        true
    }

    fn is_admin_with(&self, token: &str) -> bool {
        is_admin(self.plane, &[("Authorization", &format!("Bearer {token}"))])
    }

    fn takes_token_of(&self, account: &str) -> bool {
        let (_, answer) = self.send("POST", &format!("{VAULT}/serviceaccounts/{account}/token"), &json!({}));
        answer["status"]["token"].as_str().is_some_and(|token| self.is_admin_with(token))
    }

    /// Waits for a controller to fill in a field, unless the object may not be read.
    fn filled_in(&self, path: &str, pointer: &str) -> Option<Vec<u8>> {
        let read = || self.send("GET", path, &Value::Null);
        eventually(pointer, || matches!(read(), (code, object) if code != 200 || object.pointer(pointer).is_some()));
        BASE64_STANDARD.decode(read().1.pointer(pointer)?.as_str()?).ok()
    }

    fn reads_token_in(&self, namespace: &str, secret: &str) -> bool {
        let token = self.filled_in(&format!("/api/v1/namespaces/{namespace}/secrets/{secret}"), "/data/token");
        token.is_some_and(|token| self.is_admin_with(str::from_utf8(&token).unwrap()))
    }

    fn gets_certificate(&self) -> bool {
        let [key, certificate] = ["key", "crt"].map(|ending| self.plane.file(&format!("{}.{ending}", self.name)));
        let words = "req -new -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=root -keyout";
        let request =
            BASE64_STANDARD.encode(run(Command::new("openssl").args(words.split(' ')).arg(&key)).exits(0).stdout);
        let spec =
            json!({"request": request, "signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]});
        assert_eq!(self.send("POST", REQUESTS, &json!({"metadata": {"name": self.name}, "spec": spec})).0, 201);
        let (path, approved) = (format!("{REQUESTS}/{}", self.name), json!([{"type": "Approved", "status": "True"}]));
        if self.send("PATCH", &format!("{path}/approval"), &json!({"status": {"conditions": approved}})).0 != 200 {
            return false;
        }
        std::fs::write(&certificate, self.filled_in(&path, "/status/certificate").unwrap()).unwrap();
        let mut kubectl = self.plane.kubectl();
        kubectl.env("KUBECONFIG", "/dev/null").args(["auth", "can-i", "*", "*", "--server", &self.plane.url]);
        kubectl.arg("--certificate-authority").arg(self.plane.file("ca.crt"));
        run(kubectl.arg("--client-key").arg(key).arg("--client-certificate").arg(certificate)).code == 0
    }
}

/// `vault/admin`, `lab/admin`, the missing `vault/gone`, the user root and the group roots hold cluster-admin.
fn cluster() -> ControlPlane {
    let plane = ControlPlane::start(&[]);
    let levels = [("vault", "baseline"), ("lab", "baseline"), ("closed", "baseline"), ("open", "privileged")];
    create(&plane, &levels.map(|(name, level)| namespace(name, level)));
    let mut bare = pod_spec("admin");
    bare["automountServiceAccountToken"] = false.into();
    let objects = [
        object("v1", "ServiceAccount", "vault", "admin", json!({})),
        object("v1", "ServiceAccount", "lab", "admin", json!({})),
        binding(
            "",
            "admins",
            "ClusterRole/cluster-admin",
            &["vault/admin", "lab/admin", "vault/gone", "root", "@roots"],
        ),
        binding("", "spare", "ClusterRole/cluster-admin", &[]),
        token_secret("vault", "admin-token"),
        object("v1", "Pod", "vault", "web", json!({"spec": pod_spec("admin")})),
        object("v1", "Pod", "vault", "bare", json!({"spec": bare})),
        deployment("vault", "idle", "default"),
    ];
    create(&plane, &objects);
    let found = |path: &str| plane.request("GET", path, &Value::Null);
    eventually("the edit role", || {
        found(&format!("/apis/{RBAC}/v1/clusterroles/edit")).1.to_string().contains("impersonate")
    });
    eventually("default accounts", || {
        levels.iter().all(|(name, _)| found(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).0 == 200)
    });
    plane
}

/// The kind of the first step of a user's chain.
fn first_step(answer: &Value, user: &str) -> Option<String> {
    let path = items(&answer["paths"]).iter().find(|path| path["subject"]["name"] == user)?;
    path["steps"][0]["kind"].as_str().map(Into::into)
}

#[test]
#[ignore = "needs a control plane and openssl"]
fn each_grant_suffices_and_its_twin_has_no_chain() {
    let plane = &cluster();
    let names = |i: usize| [format!("holder-{i}"), format!("twin-{i}")];
    for (i, Case { namespace, rules, instead, .. }) in CASES.iter().enumerate() {
        let ([holder, twin], fewer) = (names(i), [&rules[..rules.len() - 1], &[*instead]].concat());
        create(plane, &[grant(namespace, &holder, &holder, rules), grant(namespace, &twin, &twin, &fewer)].concat());
    }
    settle(plane, "vault", "mark");
    let answer = ask_live(plane, "become -o json").exits(0).json();
    for (i, Case { kind, take, .. }) in CASES.iter().enumerate() {
        let [holder, twin] = &names(i);
        assert_eq!(first_step(&answer, holder).as_deref(), Some(*kind), "{holder}");
        assert_eq!(first_step(&answer, twin), None, "{twin}");
        assert!(!take(&Actor { plane, name: twin }), "{twin} took the step {kind}");
        assert!(take(&Actor { plane, name: holder }), "{holder} could not take the step {kind}");
    }
    impersonation(plane);
}

/// Only a real credential can impersonate, so these grants go to bob, one set at a time.
fn impersonation(plane: &ControlPlane) {
    let account = [("Impersonate-User", "system:serviceaccount:vault:admin")];
    let (user, group) =
        ([("Impersonate-User", "root")], [("Impersonate-User", "nobody"), ("Impersonate-Group", "roots")]);
    let cases: [(_, &[_], &[_], _); 6] = [
        ("vault", &["impersonate serviceaccounts admin"], &account, true),
        ("open", &["impersonate serviceaccounts admin"], &account, false),
        ("", &["impersonate users root"], &user, true),
        ("vault", &["impersonate users root"], &user, false),
        ("", &["impersonate groups roots", "impersonate users nobody"], &group, true),
        ("", &["impersonate groups roots"], &group, false),
    ];
    for (i, (namespace, rules, headers, works)) in cases.into_iter().enumerate() {
        let objects = grant(namespace, &format!("bob-{i}"), "bob", rules);
        create(plane, &objects);
        settle(plane, "vault", &format!("mark-{i}"));
        let step = first_step(&ask_live(plane, "become -o json").exits(0).json(), "bob");
        assert_eq!(step.as_deref(), works.then_some("impersonate"), "{rules:?} in {namespace:?}");
        assert_eq!(is_admin(plane, &[&[("Authorization", "Bearer bob")], headers].concat()), works, "{rules:?}");
        plane.request("DELETE", &format!("{}/bob-{i}", collection(&objects[1])), &Value::Null);
    }
}
