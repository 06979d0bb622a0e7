//! TLS that accepts the certificates that kubectl accepts, and no others.

use std::sync::Arc;

use anyhow::{Context, ensure};
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme};
use x509_parser::time::ASN1Time;

use super::credential::Identity;

/// `authority` is PEM. Without it, the system's authorities are trusted.
pub(super) fn config(
    server: &str,
    authority: Option<&[u8]>,
    insecure: bool,
    identity: Option<&Identity>,
) -> anyhow::Result<ClientConfig> {
    let roots = authority.map(certificates).transpose().context("could not read the certificate authority")?;
    // This fails only when an earlier call has done it.
    #[allow(deprecated, reason = "ring is kube's default provider, and the one that every build of ours has")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut base = kube::Config::new(http::Uri::default());
    base.accept_invalid_certs = insecure;
    // The system's authorities are slow to load, and may be missing.
    if roots.is_some() || insecure || server.starts_with("http:") {
        base.root_cert = Some(Vec::new());
    }
    let mut config = base.rustls_client_config().context("could not load the system's certificate authorities")?;
    if let Some(roots) = roots {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), config.crypto_provider().clone());
        let chains = chains.build().context("invalid certificate authority")?;
        config.dangerous().set_certificate_verifier(Arc::new(Verifier { roots, chains }));
    }
    if let Some(identity) = identity {
        let chain = certificates(&identity.certificate).context("could not read the client certificate")?;
        let key =
            PrivateKeyDer::from_pem_slice(&identity.key).ok().context("the client key is not a PEM private key")?;
        let key = config
            .crypto_provider()
            .key_provider
            .load_private_key(key)
            .ok()
            .context("the client key must be RSA of 2048 bits or more, P-256, P-384 or Ed25519")?;
        // The usual constructor refuses a certificate that it cannot parse, such as X.509 v1. That is for the server.
        let pair = CertifiedKey::new(chain, key);
        ensure!(
            pair.keys_match() != Err(InconsistentKeys::KeyMismatch.into()),
            "the client key does not belong to the client certificate"
        );
        config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(pair));
    }
    Ok(config)
}

fn certificates(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).filter_map(Result::ok).collect();
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}

/// Adds what to do about a failed handshake.
pub(super) fn with_remedy(cause: String) -> String {
    const AUTHORITY: &str = "the server's certificate is not signed by a trusted authority; \
                             set certificate-authority in the kubeconfig, or pass --certificate-authority";
    let remedies = [
        ("UnknownIssuer", AUTHORITY),
        ("BadSignature", AUTHORITY),
        ("not valid for name", "use a name that the certificate holds, or pass --tls-server-name"),
        (
            "CaUsedAsEndEntity",
            "the server presents a CA certificate as its own; to trust it, put that very certificate in \
             certificate-authority, or else give the server a certificate without CA:TRUE",
        ),
    ];
    match remedies.iter().find(|(sign, _)| cause.contains(sign)) {
        Some((_, remedy)) => format!("{cause}: {remedy}"),
        None => cause,
    }
}

/// Also accepts a server that presents one of the trusted certificates itself, as Teleport does.
#[derive(Debug)]
struct Verifier {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.roots.iter().any(|root| root == leaf) {
            return self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now);
        }
        // No chain is needed, but the name, dates and purpose still count, and the handshake proves the key.
        verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        let (_, parsed) = x509_parser::parse_x509_certificate(leaf).map_err(|_| CertificateError::BadEncoding)?;
        let purposes = parsed.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
        if !ASN1Time::from_timestamp(now.as_secs().cast_signed()).is_ok_and(|now| parsed.validity().is_valid_at(now)) {
            Err(CertificateError::Expired.into())
        } else if purposes.is_some_and(|purposes| !purposes.value.server_auth && !purposes.value.any) {
            Err(CertificateError::InvalidPurpose.into())
        } else {
            Ok(ServerCertVerified::assertion())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
