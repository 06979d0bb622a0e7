//! Why a server would refuse a credential. A 401 gives no reason, so it is worked out from the credential.

use jiff::Timestamp;

use super::details::{Details, Kind, Slip};

/// A fault that shows in the credential itself.
pub fn certain(details: &Details, now: Timestamp) -> Option<String> {
    let what = details.kind.describe();
    if let Some(expires) = details.expires.filter(|expires| *expires < now) {
        let remedy = match details.kind {
            Kind::ClientCertificate => "get a new one (on a kubeadm control plane: kubeadm certs renew admin.conf)",
            Kind::ServiceAccountToken => "make a new one with kubectl create token, or read the mounted file again",
            _ => "log in again",
        };
        return Some(format!("the {what} expired {}; {remedy}", relative(expires, now)));
    }
    // Servers allow clocks to differ by a minute.
    if let Some(start) = details.valid_from.filter(|start| start.as_second() > now.as_second() + 60) {
        return Some(format!("the {what} becomes valid only {}; check the clocks", relative(start, now)));
    }
    let slip = match details.slip? {
        Slip::StillBase64 => "the token is still base64-encoded, as a Secret stores it; decode it with base64 -d",
        Slip::BearerPrefix => "the token starts with the word Bearer; leave that out",
        Slip::Placeholder => "the token is a placeholder or is in quotes; kubectl config view shows it only with --raw",
        Slip::Truncated => "the token is cut short; copy all of it",
    };
    Some(slip.into())
}

/// What usually lies behind the refusal of a credential that looks sound, the most likely first.
pub fn likely(details: &Details) -> Vec<String> {
    let issuer = details.issuer.as_deref().unwrap_or("its issuer");
    let audiences = details.audiences.join(", ");
    let one = |cause: &str| vec![cause.to_owned()];
    match details.kind {
        Kind::None => one("no credential was sent: the context has no user, or the user has no token or certificate"),
        Kind::Withheld => one("credentials are sent only over HTTPS; change the server's address to https://"),
        Kind::Password => one("Kubernetes has not accepted passwords since 1.19"),
        Kind::ClientCertificate if details.subject.is_none() => {
            one("the client certificate has no common name (CN), which is the user's name")
        }
        Kind::ClientCertificate => vec![
            format!(
                "the server does not trust {issuer}: the certificate is for another cluster, or one that was rebuilt"
            ),
            "a load balancer in front of the server ends TLS, so the certificate never reaches it".into(),
        ],
        Kind::ServiceAccountToken | Kind::LegacyServiceAccountToken => {
            let for_server = |audience: &String| audience == issuer || audience.contains("kubernetes.default");
            let foreign = !details.audiences.is_empty() && !details.audiences.iter().any(for_server);
            let audience = foreign.then(|| format!("the token is meant for {audiences}, which may not be this server"));
            let bound = details.bound_to.first().map(|object| format!("{object}, to which it is bound, is gone"));
            let rest = [
                "its ServiceAccount was deleted, or deleted and made again".into(),
                format!("it is from another cluster (its issuer is {issuer}), or the signing key has changed"),
            ];
            let unused = (details.kind == Kind::LegacyServiceAccountToken)
                .then(|| "it went unused for a year, and its Secret was marked legacy-token-invalid-since".into());
            audience.into_iter().chain(bound).chain(unused).chain(rest).collect()
        }
        Kind::OidcToken => vec![
            format!("the server is not set up to trust the issuer {issuer} with the audience {audiences}"),
            "the server cannot reach the issuer, or the token lacks a claim that it requires".into(),
        ],
        Kind::AwsIamToken => {
            one("the IAM identity has no access entry in this cluster; check AWS_PROFILE and the role")
        }
        Kind::BootstrapToken => {
            one("bootstrap tokens end after a day by default; make another with kubeadm token create")
        }
        Kind::OpaqueToken => one("the server does not know this token: it is mistyped, revoked or for another cluster"),
    }
}

/// `in 59m` or `3d ago`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    let seconds = time.as_second() - now.as_second();
    let units = [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds.abs() >= 2 * size).unwrap_or((1, "s"));
    let span = format!("{}{unit}", seconds.abs() / size);
    if time < now { format!("{span} ago") } else { format!("in {span}") }
}
