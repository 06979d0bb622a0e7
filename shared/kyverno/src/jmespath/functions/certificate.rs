//! `x509_decode`, which gives the fields of Go's certificate and request types.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gatehouse_model::object::MASKED;
use serde_json::{Value, json};
use x509_parser::num_bigint::BigUint;
use x509_parser::prelude::*;
use x509_parser::public_key::PublicKey;

use super::Call;
use crate::fault::{Eval, Fault};
use crate::val::Val;

/// Fields that Go has and we do not fill in. A rule that reads one is unknown.
const LEFT_OUT: &str = "Attributes AuthorityKeyId CRLDistributionPoints ExcludedDNSDomains ExcludedEmailAddresses \
    ExcludedIPRanges ExcludedURIDomains ExtKeyUsage Extensions ExtraExtensions IssuingCertificateURL MaxPathLen \
    MaxPathLenZero OCSPServer PermittedDNSDomains PermittedDNSDomainsCritical PermittedEmailAddresses \
    PermittedIPRanges PermittedURIDomains Policies PolicyIdentifiers RawIssuer RawSubject RawSubjectPublicKeyInfo \
    RawTBSCertificate RawTBSCertificateRequest Signature SignatureAlgorithm SubjectKeyId URIs \
    UnhandledCriticalExtensions UnknownExtKeyUsage";

/// Go writes an empty list as null.
fn list(items: impl Iterator<Item = String>) -> Value {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).into()
}

fn name(name: &X509Name<'_>) -> Value {
    let texts = |number: u8| {
        let id = format!("2.5.4.{number}");
        let attributes = name.iter_attributes().filter(move |attribute| attribute.attr_type().to_id_string() == id);
        attributes.filter_map(|attribute| attribute.as_str().ok().map(String::from))
    };
    json!({
        "CommonName": texts(3).last().unwrap_or_default(), "SerialNumber": texts(5).last().unwrap_or_default(),
        "Country": list(texts(6)), "Locality": list(texts(7)), "Province": list(texts(8)),
        "StreetAddress": list(texts(9)), "Organization": list(texts(10)), "OrganizationalUnit": list(texts(11)),
        "PostalCode": list(texts(17)), "Names": MASKED, "ExtraNames": null,
    })
}

fn common<'e>(
    subject: &X509Name<'_>,
    key: &SubjectPublicKeyInfo<'_>,
    extensions: impl Iterator<Item = &'e ParsedExtension<'e>>,
) -> Eval<Value> {
    let Ok(PublicKey::RSA(key)) = key.parsed() else {
        return Err(Fault::error("certificate should use rsa algorithm"));
    };
    let (mut hosts, mut mails, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
    for extension in extensions {
        let ParsedExtension::SubjectAlternativeName(names) = extension else { continue };
        for name in &names.general_names {
            match *name {
                GeneralName::DNSName(host) => hosts.push(host.to_owned()),
                GeneralName::RFC822Name(mail) => mails.push(mail.to_owned()),
                GeneralName::IPAddress(bytes) => {
                    let v4 = <[u8; 4]>::try_from(bytes).map(std::net::IpAddr::from);
                    addresses.extend(v4.or(<[u8; 16]>::try_from(bytes).map(Into::into)).map(|ip| ip.to_string()));
                }
                _ => {}
            }
        }
    }
    Ok(json!({
        "Subject": name(subject), "PublicKeyAlgorithm": 1,
        "PublicKey": {"N": BigUint::from_bytes_be(key.modulus).to_string(), "E": key.try_exponent().unwrap_or_default()},
        "DNSNames": list(hosts.into_iter()), "EmailAddresses": list(mails.into_iter()),
        "IPAddresses": list(addresses.into_iter()),
    }))
}

pub fn decode<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let text = call.text(0)?;
    let (_, pem) = parse_x509_pem(text.as_bytes()).map_err(|_| Fault::error("failed to decode PEM block"))?;
    let (shared, own) = if text.contains("-----BEGIN CERTIFICATE REQUEST-----") {
        let (_, request) = X509CertificationRequest::from_der(&pem.contents).map_err(Fault::error)?;
        let (info, extensions) = (&request.certification_request_info, request.requested_extensions());
        (
            common(&info.subject, &info.subject_pki, extensions.into_iter().flatten())?,
            json!({"Version": info.version.0}),
        )
    } else if pem.label == "CERTIFICATE" {
        let certificate = pem.parse_x509().map_err(Fault::error)?;
        let time = |time: ASN1Time| jiff::Timestamp::from_second(time.timestamp()).unwrap_or_default().to_string();
        let own = json!({
            "Version": certificate.version().0 + 1, "Issuer": name(certificate.issuer()),
            "SerialNumber": certificate.serial.to_string().parse::<serde_json::Number>().ok(),
            "NotBefore": time(certificate.validity().not_before), "NotAfter": time(certificate.validity().not_after),
            "IsCA": certificate.is_ca(), "BasicConstraintsValid": matches!(certificate.basic_constraints(), Ok(Some(_))),
            "KeyUsage": certificate.key_usage().ok().flatten().map_or(0, |usage| usage.value.flags),
        });
        let extensions = certificate.extensions().iter().map(X509Extension::parsed_extension);
        (common(certificate.subject(), certificate.public_key(), extensions)?, own)
    } else {
        return Err(Fault::error("PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST"));
    };
    let rest = LEFT_OUT.split_whitespace().map(|field| (field, Val::from(MASKED)));
    let rest = Val::map(rest.chain([("Raw", STANDARD.encode(&pem.contents).into())]));
    Ok(rest.merged(Val::owned(&shared)).merged(Val::owned(&own)))
}
