//! `HTTPS_PROXY`, `NO_PROXY` and `proxy-url`.

use gatehouse_testkit::ControlPlane;
use gatehouse_testkit::proxy::{Answer, Server, Tunnel};
use serde_json::json;

use super::{Home, real_cluster};

const NAME: &str = "api.cluster.localhost";

fn home(host: &str, proxy_url: &str, tunnel: &Tunnel, no_proxy: &str) -> Home {
    let (mut home, mut cluster) = (Home::new(), real_cluster());
    cluster["server"] = json!(ControlPlane::shared().url.replace("127.0.0.1", host));
    cluster["proxy-url"] = json!(proxy_url);
    home.configure(cluster, json!({"token": "alice"}));
    home.set("HTTPS_PROXY", &tunnel.address);
    home.set("no_proxy", no_proxy);
    home
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn the_proxy_is_used_when_kubectl_uses_it() {
    let tunnel = Tunnel::to(ControlPlane::shared());
    let (http, socks) = (format!("http://{}", tunnel.address), format!("socks5://{}", tunnel.address));
    let cases = [
        (NAME, "", "", true),
        (NAME, "", "other.localhost,", true),
        (NAME, "", "cluster.localhost", false),
        (NAME, "", "other.localhost, .cluster.localhost,", false),
        (NAME, "", "cluster.localhost:1", true),
        ("127.0.0.1", "", "", false),
        ("localhost", "", "", false),
        (NAME, &http, NAME, true),
        ("127.0.0.1", &http, "*", true),
        (NAME, &socks, "", true),
    ];
    for case @ (host, proxy_url, no_proxy, proxied) in cases {
        let home = home(host, proxy_url, &tunnel, no_proxy);
        for program in [Home::kubectl, Home::ours] {
            let result = program(&home, &["--request-timeout", "20s"]);
            assert_eq!(!tunnel.take_uses().is_empty(), proxied, "{case:?}: {result:?}");
            // Not every resolver knows the names under localhost.
            assert!(result.code == 0 || (host == NAME && !proxied), "{case:?}: {result:?}");
        }
    }
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_proxy_gets_its_password_and_messages_do_not() {
    let tunnel = Tunnel::to(ControlPlane::shared());
    let home = home(NAME, &format!("http://me:c%40nary@{}", tunnel.address), &tunnel, "");
    home.both_are("alice", &[]);
    assert!(tunnel.take_uses().iter().all(|authorization| authorization == "Basic bWU6Y0BuYXJ5"));
    let failed = home.ours(&["--tls-server-name", "other.localhost"]).exits(2);
    assert!(failed.stderr.contains("through the proxy") && !failed.stderr.contains("nary"), "{failed:?}");
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn an_https_proxy_is_trusted_when_the_clusters_authority_signed_it() {
    let read = |name| std::fs::read_to_string(ControlPlane::shared().file(name)).unwrap();
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let tunnel = Tunnel::to(ControlPlane::shared());
    for (certificate, key, is_trusted) in [
        (read("server.crt"), read("server.key"), true),
        (stranger.cert.pem(), stranger.signing_key.serialize_pem(), false),
    ] {
        for program in [Home::kubectl, Home::ours] {
            let proxy = Server::https(&certificate, &key, |_| Answer::status(403, "closed"));
            let result = program(&home("127.0.0.1", &proxy.url, &tunnel, ""), &["--request-timeout", "20s"]);
            assert_eq!(proxy.requests().iter().any(|request| request.method == "CONNECT"), is_trusted, "{result:?}");
        }
    }
}

#[test]
#[ignore = "needs a control plane"]
fn skipping_the_servers_check_does_not_skip_the_proxys() {
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let proxy = Server::https(&stranger.cert.pem(), &stranger.signing_key.serialize_pem(), |_| Answer::status(403, ""));
    let home = Home::new();
    let cluster =
        json!({"server": ControlPlane::shared().url, "insecure-skip-tls-verify": true, "proxy-url": proxy.url});
    home.configure(cluster, json!({"token": "alice"}));
    let refused = home.ours(&[]).exits(2);
    assert!(proxy.requests().is_empty() && refused.stderr.contains("certificate"), "{refused:?}");
}
