//! What a credential says of itself. Nothing here is verified, and nothing here is secret.

use base64::prelude::{BASE64_STANDARD, Engine};
use gatehouse_common::cluster::{Credential, CredentialSource, token_claims};
use gatehouse_model::{Json, UserInfo};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use x509_parser::x509::AttributeTypeAndValue;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    #[default]
    None,
    /// There is one, but the server's address is not HTTPS.
    Withheld,
    ClientCertificate,
    ServiceAccountToken,
    /// The kind that lives in a Secret and never ends.
    LegacyServiceAccountToken,
    OidcToken,
    AwsIamToken,
    BootstrapToken,
    OpaqueToken,
    Password,
}

impl Kind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Withheld => "not sent",
            Self::ClientCertificate => "client certificate",
            Self::ServiceAccountToken => "ServiceAccount token",
            Self::LegacyServiceAccountToken => "long-lived ServiceAccount token",
            Self::OidcToken => "OIDC token",
            Self::AwsIamToken => "AWS IAM token",
            Self::BootstrapToken => "bootstrap token",
            Self::OpaqueToken => "opaque token",
            Self::Password => "user name and password",
        }
    }
}

/// A mistake in copying a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    StillBase64,
    BearerPrefix,
    Placeholder,
    Truncated,
}

#[derive(Debug, Serialize)]
pub struct Binding {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// What produced it, if the kubeconfig does not simply hold it.
    pub source: Option<String>,
    pub subject: Option<String>,
    pub email: Option<String>,
    pub groups: Vec<String>,
    pub issuer: Option<String>,
    pub audiences: Vec<String>,
    pub valid_from: Option<Timestamp>,
    pub expires: Option<Timestamp>,
    /// The objects whose deletion ends a ServiceAccount token, and the Node that its Pod was on.
    pub bound_to: Vec<Binding>,
    #[serde(skip)]
    pub slip: Option<Slip>,
}

impl Details {
    /// A certificate and a token may both be sent. The server tries the certificate first.
    pub fn of_credential(credential: &Credential) -> Vec<Self> {
        let certificate = credential.certificate().map(|der| Self::of_certificate(&der));
        let mut all: Vec<Self> = certificate.into_iter().chain(credential.token().map(Self::of_token)).collect();
        let (kind, source) = match &credential.source {
            CredentialSource::None | CredentialSource::Given => (Kind::None, None),
            CredentialSource::Withheld => (Kind::Withheld, None),
            CredentialSource::Password => (Kind::Password, None),
            CredentialSource::TokenFile(path) => (Kind::None, Some(format!("the file {path}"))),
            CredentialSource::Exec(command) => (Kind::None, Some(format!("the exec plugin {command}"))),
            CredentialSource::OidcProvider => (Kind::None, Some("the oidc auth provider".into())),
        };
        if all.is_empty() || kind == Kind::Password {
            all.push(Self { kind, ..Self::default() });
        }
        if let Some(last) = all.last_mut() {
            (last.source, last.expires) = (source, last.expires.or(credential.expires));
        }
        all
    }

    fn of_certificate(der: &[u8]) -> Self {
        let unreadable = Self { kind: Kind::ClientCertificate, ..Self::default() };
        let Ok((_, certificate)) = x509_parser::parse_x509_certificate(der) else { return unreadable };
        let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(str::to_owned);
        let (subject, validity) = (certificate.subject(), certificate.validity());
        Self {
            subject: subject.iter_common_name().filter_map(text).last(),
            groups: subject.iter_organization().filter_map(text).collect(),
            issuer: Some(certificate.issuer().to_string()),
            valid_from: Timestamp::from_second(validity.not_before.timestamp()).ok(),
            expires: Timestamp::from_second(validity.not_after.timestamp()).ok(),
            ..unreadable
        }
    }

    pub fn of_token(token: &str) -> Self {
        let slip = slip(token);
        let Some(claims) = token_claims(token).filter(|_| slip.is_none()) else {
            let is_bootstrap = token.split_once('.').is_some_and(|(id, secret)| (id.len(), secret.len()) == (6, 16));
            let kind = match token {
                _ if token.starts_with("k8s-aws-v1.") => Kind::AwsIamToken,
                _ if is_bootstrap => Kind::BootstrapToken,
                _ => Kind::OpaqueToken,
            };
            return Self { kind, slip, ..Self::default() };
        };
        let text = |claim: &str| claims[claim].as_str().map(str::to_owned);
        let time = |claim: &str| Timestamp::from_second(claims[claim].as_f64()? as i64).ok();
        let list = |claim: &str| text(claim).into_iter().chain(claims[claim].texts().map(Into::into)).collect();
        let common = Self {
            kind: Kind::OidcToken,
            subject: text("sub"),
            email: text("email"),
            groups: list("groups"),
            issuer: text("iss"),
            audiences: list("aud"),
            valid_from: time("nbf").or_else(|| time("iat")),
            expires: time("exp"),
            ..Self::default()
        };
        let user = UserInfo::impersonated(claims["sub"].text(), &[]);
        let Some((namespace, _)) = user.service_account_name() else { return common };
        let legacy_secret = &claims["kubernetes.io/serviceaccount/secret.name"];
        let bound = &claims["kubernetes.io"];
        let objects: [(_, _, &Value); 4] = [
            ("Pod", namespace, &bound["pod"]["name"]),
            ("Secret", namespace, &bound["secret"]["name"]),
            ("Secret", namespace, legacy_secret),
            ("Node", "", &bound["node"]["name"]),
        ];
        let binding = |(kind, namespace, name): (_, &str, &Value)| {
            Some(Binding { kind, namespace: namespace.into(), name: name.as_str()?.into() })
        };
        Self {
            kind: if legacy_secret.is_string() { Kind::LegacyServiceAccountToken } else { Kind::ServiceAccountToken },
            bound_to: objects.into_iter().filter_map(binding).collect(),
            groups: user.groups.clone(),
            ..common
        }
    }
}

impl std::fmt::Display for Binding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

fn slip(token: &str) -> Option<Slip> {
    let decoded = BASE64_STANDARD.decode(token.split_whitespace().collect::<String>()).unwrap_or_default();
    if token.to_ascii_lowercase().starts_with("bearer ") {
        Some(Slip::BearerPrefix)
    } else if token == "REDACTED" || token.starts_with(['$', '<', '{', '"', '\'']) {
        Some(Slip::Placeholder)
    } else if token_claims(String::from_utf8_lossy(&decoded).trim()).is_some() {
        Some(Slip::StillBase64)
    } else {
        // A JSON Web Token starts so and has three parts. An encrypted one has five.
        (token.starts_with("eyJ") && token.matches('.').count() < 2).then_some(Slip::Truncated)
    }
}
