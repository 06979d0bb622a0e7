//! `who-can whoami`.

use base64::prelude::{BASE64_STANDARD, Engine};
use gatehouse_testkit::{ControlPlane, Run, eventually, run};
use serde_json::{Value, json};

use crate::connections::{Home, real_cluster, unsigned_token};

fn pod_token(expires: i64) -> String {
    unsigned_token(&json!({
        "iss": "https://kubernetes.default.svc", "aud": ["vault"], "exp": expires, "nbf": 1_700_000_000,
        "sub": "system:serviceaccount:shop:web",
        "kubernetes.io": {"namespace": "shop", "pod": {"name": "web-1"}, "node": {"name": "worker\u{1b}[2J"}},
    }))
}

/// Runs in every format, checks that none shows a part of the token, and gives the table and the JSON.
#[track_caller]
fn whoami(home: &Home, token: &str, flags: &[&str], code: i32) -> (String, Value) {
    let [table, json, _] = ["table", "json", "yaml"].map(|format| -> Run {
        let result = home.whocan(&[&["whoami", "-o", format], flags].concat()).exits(code);
        for part in token.split('.').filter(|part| part.len() > 8) {
            assert!(!result.stdout.contains(part) && !result.stderr.contains(part), "{result:?}");
        }
        result
    });
    (table.stdout, json.json())
}

#[track_caller]
fn decode(token: &str, code: i32) -> (String, Value) {
    let home = Home::new();
    whoami(&home, token, &["--token-file", &home.write("token", &format!("{token}\r\n"))], code)
}

#[test]
fn decodes_a_bound_token_with_no_cluster() {
    let (table, answer) = decode(&pod_token(4_102_444_800), 0);
    let credential = &answer["credentials"][0];
    assert_eq!(answer["authenticated"], Value::Null);
    assert_eq!(credential["type"], "serviceAccountToken");
    assert_eq!(credential["subject"], "system:serviceaccount:shop:web");
    assert_eq!(credential["groups"][1], "system:serviceaccounts:shop");
    assert_eq!((&credential["audiences"], &credential["expires"]), (&json!(["vault"]), &json!("2100-01-01T00:00:00Z")));
    assert_eq!(credential["boundTo"][0], json!({"kind": "Pod", "namespace": "shop", "name": "web-1"}));
    assert!(table.contains("Pod shop/web-1") && !table.contains('\u{1b}'), "{table}");
}

#[test]
fn tells_the_kinds_of_token_apart() {
    let legacy = json!({"sub": "system:serviceaccount:a:b", "kubernetes.io/serviceaccount/secret.name": "b-token"});
    let (table, _) = decode(&unsigned_token(&legacy), 0);
    assert!(["long-lived", "never", "Secret a/b-token"].iter().all(|text| table.contains(text)), "{table}");
    let oidc =
        json!({"sub": "123", "iss": "https://id.example", "aud": "kubectl", "email": "e@example.com", "groups": "a"});
    let credential = &decode(&unsigned_token(&oidc), 0).1["credentials"][0];
    assert_eq!((&credential["type"], &credential["audiences"]), (&json!("oidcToken"), &json!(["kubectl"])));
    for (token, kind) in [
        ("abcdef.0123456789abcdef", "bootstrapToken"),
        ("k8s-aws-v1.aHR0cHM6Ly9z", "awsIamToken"),
        ("0123456789", "opaqueToken"),
    ] {
        assert_eq!(decode(token, 3).1["credentials"][0]["type"], kind);
    }
}

#[test]
fn names_what_is_wrong_with_a_token() {
    let good = pod_token(4_102_444_800);
    let cases = [
        (pod_token(1_700_000_600), "expired"),
        (unsigned_token(&json!({"sub": "a", "nbf": 4_102_444_800_u32})), "check the clocks"),
        (BASE64_STANDARD.encode(&good), "base64"),
        (format!("Bearer {good}"), "Bearer"),
        (format!("\"{good}\""), "quotes"),
        (good[..60].to_owned(), "cut short"),
    ];
    for (token, problem) in cases {
        let (table, answer) = decode(&token, 1);
        assert!(answer["problems"][0].as_str().unwrap().contains(problem), "{table}");
    }
}

#[test]
fn says_what_it_needs() {
    let home = Home::new();
    assert!(home.whocan(&["whoami", "--offline"]).exits(2).stderr.contains("--token-file"));
    assert!(home.whocan(&["whoami", "--token-file", &home.write("token", "\n")]).exits(2).stderr.contains("is empty"));
}

#[test]
#[ignore = "needs a control plane and openssl"]
fn explains_a_client_certificate() {
    let home = Home::new();
    home.configure(real_cluster(), home.client_certificate("dora", 2200));
    let (table, answer) = whoami(&home, &home.read("client.key"), &[], 0);
    assert_eq!(answer["user"]["groups"], json!(["ops", "system:authenticated"]));
    assert!(
        ["dora", "client certificate", "CN=test-ca", "2200-01-01"].iter().all(|text| table.contains(text)),
        "{table}"
    );

    home.client_certificate("dora", 2001);
    let (table, answer) = whoami(&home, "", &[], 1);
    assert!(answer["authenticated"] == false && table.contains("the client certificate expired"), "{table}");

    home.self_signed("client", "-addext basicConstraints=CA:false");
    let (table, _) = whoami(&home, "", &[], 1);
    assert!(table.contains("does not trust CN=client"), "{table}");
}

#[test]
#[ignore = "needs a control plane"]
fn explains_a_401_and_an_anonymous_login() {
    let oidc = unsigned_token(&json!({"sub": "1", "iss": "https://id.example", "aud": "kubectl"}));
    let cases = [
        (json!({"token": oidc}), "not set up to trust the issuer https://id.example"),
        (json!({"token": "mistyped-token"}), "does not know this token"),
        (json!({"username": "a", "password": "long-password"}), "passwords"),
        (json!({}), "no credential was sent"),
    ];
    for (user, cause) in cases {
        let secret = user["token"].as_str().unwrap_or("long-password").to_owned();
        let (table, _) = whoami(&Home::with_user(user), &secret, &[], 1);
        assert!(table.contains(cause), "{table}");
    }
    let as_anonymous = Home::with_user(json!({"token": "admin"})).ours(&["--as", "system:anonymous"]).exits(2);
    assert_eq!(as_anonymous.json()["likelyCauses"], json!([]), "the credential is not to blame");
    let other = Home::with_user(json!({"token": "mistyped-token"})).whocan(&["get", "pods"]).exits(2);
    assert!(other.stderr.contains("kubectl who-can whoami"), "{other:?}");
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn reviews_a_real_token_until_its_pod_is_gone() {
    let plane = ControlPlane::shared();
    plane.namespace("whoami");
    let kubectl = |words: &str| run(plane.kubectl().args(["-n", "whoami"]).args(words.split(' '))).exits(0).stdout;
    kubectl("run web --image=web");
    let token = kubectl("create token default --bound-object-kind=Pod --bound-object-name=web");
    let (admin, bob) = (Home::with_user(json!({"token": "admin"})), Home::with_user(json!({"token": "bob"})));
    let review = ["--token-file", &admin.write("token", &token), "--review"];
    // bob may not create TokenReviews.
    for home in [&admin, &bob] {
        assert_eq!(whoami(home, &token, &review, 0).1["user"]["username"], "system:serviceaccount:whoami:default");
    }

    let for_vault = kubectl("create token default --audience=vault");
    let vault = ["--token-file", &admin.write("vault", &for_vault), "--review"];
    assert!(whoami(&admin, &for_vault, &vault, 1).0.contains("meant for vault"));
    whoami(&admin, &for_vault, &[&vault[..], &["--audience", "vault"]].concat(), 0);

    kubectl("delete pod web");
    let holder = Home::with_user(json!({"token": token.trim()}));
    eventually("the token to be refused", || holder.ours(&[]).code == 1);
    assert_eq!(whoami(&holder, &token, &[], 1).1["likelyCauses"][0], "Pod whoami/web, to which it is bound, is gone");
    plane.assert_read_only();
}
