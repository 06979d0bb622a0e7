//! Certificates, the server's and ours.

use gatehouse_testkit::ControlPlane;
use serde_json::json;

use super::{Home, LEAF, logged_in_as, real_cluster};

#[test]
#[ignore = "needs a control plane, kubectl and openssl"]
fn a_version_1_client_certificate_works() {
    let (plane, home) = (ControlPlane::shared(), Home::with_user(json!({})));
    let mut params = rcgen::CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::CommonName, "microk8s");
    let key = rcgen::KeyPair::generate().unwrap();
    let modern = params.self_signed(&key).unwrap();
    // OpenSSL 3.2 and later always write version 3, so the version and extensions are left out here.
    let (_, parsed) = x509_parser::parse_x509_certificate(modern.der()).unwrap();
    let authority = std::fs::read(plane.file("ca.crt")).unwrap();
    let authority = x509_parser::pem::parse_x509_pem(&authority).unwrap().1;
    let issuer = authority.parse_x509().unwrap();
    let algorithm = der(0x30, &[6, 8, 0x2a, 0x86, 0x48, 0xce, 0x3d, 4, 3, 2]);
    let validity = der(0x30, &[der(0x17, b"200101000000Z"), der(0x18, b"22000101000000Z")].concat());
    let (from, to) = (issuer.subject().as_raw(), parsed.subject().as_raw());
    let body = der(0x30, &[&[2, 1, 9], &algorithm[..], from, &validity, to, parsed.public_key().raw].concat());
    std::fs::write(home.path("body"), &body).unwrap();
    home.openssl(&format!("dgst -sha256 -sign {} -out signature body", plane.file("ca.key").display()));
    let signature = der(3, &[vec![0], std::fs::read(home.path("signature")).unwrap()].concat());
    let certificate = der(0x30, &[body, algorithm, signature].concat());
    assert_eq!(x509_parser::parse_x509_certificate(&certificate).unwrap().1.version().0, 0);
    std::fs::write(home.path("v1.der"), certificate).unwrap();
    home.openssl("x509 -inform der -in v1.der -out v1.crt");
    let key = home.write("v1.key", &key.serialize_pem());
    home.both_are("microk8s", &["--client-certificate", &home.path("v1.crt"), "--client-key", &key]);
    home.both_fail("needs its key", &["--client-certificate", &home.path("v1.crt")]);
}

#[test]
#[ignore = "needs a control plane, kubectl and openssl"]
fn a_key_for_another_certificate_is_named() {
    let home = Home::new();
    home.configure(real_cluster(), home.client_certificate("dora", 2200));
    home.self_signed("other", LEAF);
    home.both_fail("does not belong", &["--client-key", &home.path("other.key")]);
}

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, short @ ..0x80] => vec![short],
        [0, low] => vec![0x81, low],
        [high, low] => vec![0x82, high, low],
    };
    [&[tag], &length[..], content].concat()
}

#[test]
#[ignore = "needs kubectl and openssl"]
fn a_server_may_present_the_trusted_authority_itself() {
    let home = Home::new();
    let as_authority = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:true";
    let trusting = |presented: &str, trusted: &str| {
        let server = home.serve(presented, |_| logged_in_as("teleport"));
        let cluster = json!({"server": server.url, "certificate-authority": format!("{trusted}.crt")});
        home.configure(cluster, json!({"token": "a"}));
    };
    home.self_signed("own", as_authority);
    home.self_signed("other", as_authority);
    home.self_signed("client", &format!("{as_authority} -addext extendedKeyUsage=clientAuth"));
    let (key, mut params) =
        (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap());
    (params.is_ca, params.not_after) =
        (rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained), rcgen::date_time_ymd(2001, 1, 1));
    home.write("old.crt", &params.self_signed(&key).unwrap().pem());
    home.write("old.key", &key.serialize_pem());

    trusting("own", "own");
    home.both_are("teleport", &[]);
    home.both_fail("not valid for name", &["--tls-server-name", "other.localhost"]);
    trusting("other", "own");
    home.both_fail("put that very certificate in certificate-authority", &[]);
    trusting("old", "old");
    home.both_fail("Expired", &[]);
    trusting("client", "client");
    home.both_fail("InvalidPurpose", &[]);
}

#[test]
#[ignore = "needs a control plane, kubectl and openssl"]
fn the_server_is_checked_unless_the_user_says_not_to() {
    let home = Home::with_user(json!({"token": "alice"}));
    home.self_signed("stranger", LEAF);
    home.both_fail("not signed by a trusted authority", &["--certificate-authority", &home.path("stranger.crt")]);
    home.both_fail("--tls-server-name", &["--tls-server-name", "other.localhost"]);
    home.both_are("alice", &["--tls-server-name", "api.cluster.localhost"]);
    home.both_are("alice", &["--tls-server-name", "other.localhost", "--insecure-skip-tls-verify"]);

    home.configure(json!({"server": ControlPlane::shared().url}), json!({"token": "alice"}));
    home.both_fail("certificate", &[]);
    home.configure(
        json!({"server": ControlPlane::shared().url, "insecure-skip-tls-verify": true}),
        json!({"token": "alice"}),
    );
    home.both_are("alice", &[]);

    let mut both = real_cluster();
    both["insecure-skip-tls-verify"] = json!(true);
    home.configure(both, json!({"token": "alice"}));
    home.both_fail("exclude each other", &[]);
}
