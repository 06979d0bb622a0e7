//! Nobody may ask the cluster for a client certificate in `system:masters`.

use base64::Engine;
use gatehouse_model::{GroupKind, Json, Request, Source};
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::prelude::FromDer;

use super::{Checked, Plugin, Report, creates};

const SIGNING_REQUEST: GroupKind = GroupKind::known("certificates.k8s.io", "CertificateSigningRequest");
const SIGNER: &str = "kubernetes.io/kube-apiserver-client";

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("CertificateSubjectRestriction"),
    handles: |request| creates(request, &SIGNING_REQUEST) && request.object["spec"]["signerName"] == SIGNER,
    mutate: None,
    validate: Some(validate),
};

fn asks_for_masters(encoded: &str) -> Option<bool> {
    let text = base64::engine::general_purpose::STANDARD.decode(encoded.replace(['\r', '\n'], "")).ok()?;
    let (_, pem) = x509_parser::pem::parse_x509_pem(&text).ok()?;
    let (_, request) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let mut groups = request.certification_request_info.subject.iter_organization();
    Some(groups.any(|group| group.as_str() == Ok(gatehouse_rbac::MASTERS)))
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    match asks_for_masters(request.object["spec"]["request"].text()) {
        Some(false) => {}
        Some(true) => report.deny(
            format!("use of {SIGNER} signer with system:masters group is not allowed"),
            "spec.request",
            "ask for another group, and bind it to a role",
        ),
        None => report.deny("failed to parse CSR", "spec.request", "give a PEM certificate request, in base64"),
    }
    Ok(())
}
