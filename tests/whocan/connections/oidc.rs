//! The `oidc` auth provider, against an issuer whose refresh tokens work once.

use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;

use gatehouse_testkit::proxy::Answer;
use serde_json::json;

use super::{Home, LEAF, logged_in_as, unsigned_token};

#[test]
#[ignore = "needs kubectl and openssl"]
fn a_refreshed_token_is_saved_for_the_next_run() {
    let home = Home::new();
    home.self_signed("mock", LEAF);
    // Each new token has already expired by the local clock, so every run refreshes.
    let token =
        |generation: u32| unsigned_token(&json!({"iss": "https://issuer.localhost", "exp": 1, "n": generation}));
    let generation = Mutex::new(0);
    let server = home.serve("mock", move |request| {
        let mut generation = generation.lock().unwrap();
        let form: Vec<&str> = request.body.split('&').collect();
        match request.path() {
            "/.well-known/openid-configuration" => {
                Answer::json(200, json!({"token_endpoint": format!("https://{}/token", request.header("host"))}))
            }
            "/token"
                if form.contains(&"client_secret=s") && form.contains(&&*format!("refresh_token=r{generation}")) =>
            {
                *generation += 1;
                let (id, refresh) = (token(*generation), format!("r{generation}"));
                Answer::json(200, json!({"access_token": "a", "id_token": id, "refresh_token": refresh}))
            }
            "/token" => Answer::json(400, json!({"error": "invalid_grant"})),
            _ if request.header("authorization") == format!("Bearer {}", token(*generation)) => logged_in_as("erin"),
            _ => Answer::status(401, "Unauthorized"),
        }
    });
    let settings = json!({
        "idp-issuer-url": server.url, "idp-certificate-authority": home.path("mock.crt"),
        "client-id": "kubectl", "client-secret": "s", "id-token": token(0), "refresh-token": "r0",
    });
    let configure = || {
        let cluster = json!({"server": server.url, "certificate-authority": "mock.crt"});
        home.configure(cluster, json!({"auth-provider": {"name": "oidc", "config": settings}}));
    };
    configure();
    std::fs::set_permissions(home.path("config"), std::fs::Permissions::from_mode(0o640)).unwrap();
    home.ours(&[]).exits(0);
    assert!(home.read("config").contains("certificate-authority: mock.crt"), "{}", home.read("config"));
    assert_eq!(std::fs::metadata(home.path("config")).unwrap().permissions().mode() & 0o777, 0o640);
    home.both_are("erin", &[]);

    configure();
    home.both_fail("refused the refresh token (invalid_grant); log in again", &[]);
}
