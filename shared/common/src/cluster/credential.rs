//! What we show the server to prove who we are.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::kubeconfig::data_or_file;
use super::{Target, exec, oidc};

/// Where the credential came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CredentialSource {
    #[default]
    None,
    /// The kubeconfig has one, but it is never sent without TLS.
    Withheld,
    /// The kubeconfig or a flag holds the token or certificate.
    Given,
    TokenFile(String),
    Password,
    /// Holds the plugin's command.
    Exec(String),
    /// The kubeconfig's `oidc` auth provider.
    OidcProvider,
}

/// A client certificate and its key, as PEM.
#[derive(Clone)]
pub(super) struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Credential {
    pub source: CredentialSource,
    /// When an exec plugin says that it ends.
    pub expires: Option<jiff::Timestamp>,
    pub(super) token: Option<SecretString>,
    pub(super) identity: Option<Identity>,
    pub(super) authorization: Option<HeaderValue>,
}

impl Credential {
    pub(super) fn obtain(target: &Target) -> anyhow::Result<Self> {
        let user = &target.user;
        let certificate = data_or_file(
            "client-certificate",
            user.client_certificate_data.as_deref(),
            user.client_certificate.as_deref(),
        )?;
        let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
        let identity = match (certificate, data_or_file("client-key", key_data, user.client_key.as_deref())?) {
            (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
            (Some(_), None) => bail!("a client certificate needs its key: set client-key, or pass --client-key"),
            (None, _) => None,
        };
        if !target.server.starts_with("https:") {
            let has_token = user.token.is_some() || user.token_file.is_some() || user.username.is_some();
            let has_one = has_token || identity.is_some() || user.exec.is_some() || user.auth_provider.is_some();
            return Ok(Self::from(if has_one { CredentialSource::Withheld } else { CredentialSource::None }));
        }
        let token_file = user.token_file.as_ref().map(|path| (path, std::fs::read_to_string(path)));
        let mut credential = match (token_file, &user.token) {
            (Some((path, Ok(token))), _) => Self::bearer(CredentialSource::TokenFile(path.clone()), &token)?,
            (_, Some(token)) => Self::bearer(CredentialSource::Given, token.expose_secret())?,
            (Some((path, Err(error))), None) => bail!("could not read the tokenFile {path}: {error}"),
            (None, None) => match (&user.username, &user.auth_provider, &user.exec) {
                (Some(name), ..) => Self::password(name, user.password.as_ref())?,
                (_, Some(provider), _) => oidc::credential(target, provider)?,
                _ if identity.is_some() => Self::from(CredentialSource::Given),
                (.., Some(plugin)) => exec::credential(target, plugin)?,
                _ => Self::default(),
            },
        };
        credential.identity = identity.or(credential.identity);
        Ok(credential)
    }

    pub(super) fn bearer(source: CredentialSource, token: &str) -> anyhow::Result<Self> {
        let authorization = Some(header("Bearer", token.trim())?);
        Ok(Self { token: Some(token.trim().into()), authorization, ..Self::from(source) })
    }

    fn password(name: &str, password: Option<&SecretString>) -> anyhow::Result<Self> {
        let pair = BASE64_STANDARD.encode(format!("{name}:{}", password.map_or("", ExposeSecret::expose_secret)));
        Ok(Self { authorization: Some(header("Basic", &pair)?), ..Self::from(CredentialSource::Password) })
    }

    /// The bearer token, to decode or review. Never print it.
    pub fn token(&self) -> Option<&str> {
        self.token.as_ref().map(ExposeSecret::expose_secret)
    }

    /// The client certificate, as DER.
    pub fn certificate(&self) -> Option<Vec<u8>> {
        Some(CertificateDer::from_pem_slice(&self.identity.as_ref()?.certificate).ok()?.to_vec())
    }

    pub(super) fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }

    pub(super) fn authorization(&self) -> Option<&HeaderValue> {
        self.authorization.as_ref()
    }
}

impl From<CredentialSource> for Credential {
    fn from(source: CredentialSource) -> Self {
        Self { source, ..Self::default() }
    }
}

fn header(scheme: &str, secret: &str) -> anyhow::Result<HeaderValue> {
    let header = HeaderValue::from_str(&format!("{scheme} {secret}"));
    let mut header = header.ok().context("the token holds a line break or another character that cannot be sent")?;
    header.set_sensitive(true);
    Ok(header)
}

/// Obtains the credential for `key` once in a run, however many clients and threads want it.
pub(super) fn once(key: String, obtain: impl FnOnce() -> anyhow::Result<Credential>) -> anyhow::Result<Credential> {
    type Slot = Arc<OnceLock<Result<Credential, String>>>;
    static SLOTS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
    let slot = SLOTS.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
    slot.get_or_init(|| obtain().map_err(|error| format!("{error:#}"))).clone().map_err(|error| anyhow!(error))
}

/// What a JSON Web Token says of itself. The signature is not checked.
pub fn token_claims(token: &str) -> Option<Value> {
    let [_, payload, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let json = BASE64_URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?;
    serde_json::from_slice(&json).ok().filter(Value::is_object)
}
