//! The forms of names, paths and addresses.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::field::{At, Errors, FieldError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Any text but the empty one.
    Any,
    Subdomain,
    Label,
    /// A label that starts with a letter.
    ServiceName,
    PathSegment,
    QualifiedName,
    LabelValue,
    DataKey,
    PortName,
    /// A [`Self::ServiceName`] in any case.
    Kind,
    /// A [`Self::QualifiedName`] in any case.
    Provisioner,
    Driver,
    /// Such as `example.com/controller`, of at most this length.
    DomainPath(usize),
    /// At most one `/`.
    ApiVersion,
    /// One whose group and version are well formed too.
    GroupVersion,
    ContainerResource,
    Variable,
    Identifier,
    Header,
    Sysctl,
    /// Without `..`, as are the relative ones.
    Path,
    RelativePath,
    /// Of a file that the kubelet writes, beside its own that start with `..`.
    FilePath,
    AbsolutePath,
    Address,
    Range,
}

const LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const SUBDOMAIN: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const SERVICE_NAME: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NAME_PART: &str = "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const DATA_KEY: &str = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. 'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";
const VARIABLE: &str =
    "a valid environment variable name must consist only of printable ASCII characters other than '='";
const HEADER: &str = "a valid HTTP header must consist of alphanumeric characters or '-'";
const SYSCTL: &str = r"must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$";
const ADDRESS: &str = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
const RANGE: &str = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

/// Starts and ends with an `edge` character, with those or `inner` ones between.
fn is_word(text: &str, edge: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inner.contains(c))
}

fn is_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

fn is_name_part(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

impl Form {
    /// The first thing wrong with the text.
    pub fn fault(self, text: &str) -> Option<String> {
        let unless = |holds: bool, fault: &str| (!holds).then(|| fault.to_owned());
        let within = |most: usize| (text.len() > most).then(|| format!("must be no more than {most} characters"));
        match self {
            Self::Subdomain => within(253).or_else(|| unless(text.split('.').all(is_label), SUBDOMAIN)),
            Self::Label if text.contains('.') && Self::Subdomain.fault(text).is_none() => {
                unless(false, "must not contain dots")
            }
            Self::Label => within(63).or_else(|| unless(is_label(text), LABEL)),
            Self::ServiceName => {
                within(63).or_else(|| unless(is_label(text) && text.starts_with(char::is_alphabetic), SERVICE_NAME))
            }
            Self::PathSegment if matches!(text, "." | "..") => Some(format!("may not be '{text}'")),
            Self::PathSegment => text.matches(['/', '%']).next().map(|found| format!("may not contain '{found}'")),
            Self::QualifiedName => match text.split_once('/') {
                Some((_, name)) if name.contains('/') => Some(NAME_PART.replacen("name part", "a qualified name", 1)),
                Some((prefix, name)) => {
                    let of_prefix = Self::Subdomain.fault(prefix).map(|fault| format!("prefix part {fault}"));
                    of_prefix.or_else(|| Self::QualifiedName.fault(name))
                }
                None => within(63)
                    .map(|fault| format!("name part {fault}"))
                    .or_else(|| unless(is_name_part(text), NAME_PART)),
            },
            Self::LabelValue => within(63).or_else(|| unless(text.is_empty() || is_name_part(text), LABEL_VALUE)),
            Self::DataKey => within(253)
                .or_else(|| unless(is_word(text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c), ""), DATA_KEY))
                .or_else(|| unless(text != ".", "must not be '.'"))
                .or_else(|| unless(!text.starts_with(".."), "must not start with '..'")),
            Self::PortName => within(15)
                .or_else(|| {
                    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
                    unless(plain, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)")
                })
                .or_else(|| unless(text.contains(char::is_alphabetic), "must contain at least one letter (a-z)"))
                .or_else(|| unless(!text.contains("--"), "must not contain consecutive hyphens"))
                .or_else(|| unless(is_label(text), "must not begin or end with a hyphen")),
            Self::Any => None,
            Self::Kind => Self::ServiceName.fault(&text.to_lowercase()),
            Self::Provisioner => Self::QualifiedName.fault(&text.to_lowercase()),
            Self::Driver => within(63).or_else(|| Self::Subdomain.fault(&text.to_lowercase())),
            Self::DomainPath(most) => within(most).or_else(|| match text.split_once('/') {
                Some((domain, path)) if !domain.is_empty() && !path.is_empty() => Self::Subdomain.fault(domain),
                _ => unless(false, "must be a domain-prefixed path (such as \"acme.io/foo\")"),
            }),
            Self::ApiVersion => unless(text.matches('/').count() < 2, "unexpected GroupVersion string"),
            Self::GroupVersion => match text.split_once('/') {
                Some((group, version)) => Self::Subdomain.fault(group).or_else(|| Self::ServiceName.fault(version)),
                None => Self::ServiceName.fault(text),
            },
            Self::ContainerResource if matches!(text, "cpu" | "memory" | "ephemeral-storage") => None,
            Self::ContainerResource => Self::QualifiedName.fault(text).or_else(|| {
                unless(
                    text.contains('/') || text.starts_with("hugepages-"),
                    "must be a standard resource for containers",
                )
            }),
            Self::Variable => unless(text.chars().all(|c| c != '=' && (' '..='~').contains(&c)), VARIABLE),
            Self::Identifier => {
                let is_word = is_word(text, |c| c.is_ascii_alphanumeric() || c == '_', "");
                unless(is_word && !text.starts_with(char::is_numeric), "must be a valid CEL identifier")
            }
            Self::Header => unless(is_word(text, |c| c.is_ascii_alphanumeric() || c == '-', ""), HEADER),
            Self::Sysctl => {
                let is_part = |part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-_");
                unless(text.len() <= 253 && text.split(['.', '/']).all(is_part), SYSCTL)
            }
            Self::Path => unless(text.split('/').all(|part| part != ".."), "must not contain '..'"),
            Self::RelativePath => {
                unless(!text.starts_with('/'), "must be a relative path").or_else(|| Self::Path.fault(text))
            }
            Self::FilePath => {
                Self::RelativePath.fault(text).or_else(|| unless(!text.starts_with(".."), "must not start with '..'"))
            }
            Self::AbsolutePath => unless(text.starts_with('/'), "must be an absolute path"),
            Self::Address => unless(text.parse::<IpAddr>().is_ok(), ADDRESS),
            Self::Range => unless(text.trim().parse::<IpNet>().is_ok(), RANGE),
        }
    }

    /// Checks a field that is set to some text. One that must be set is its type's concern.
    pub fn check(self, at: &At<'_>, errors: &mut Errors) {
        errors.extend(self.error(at));
    }

    pub fn error(self, at: &At<'_>) -> Option<FieldError> {
        let fault = Some(at.text()).filter(|text| !text.is_empty()).and_then(|text| self.fault(text))?;
        Some(FieldError { fix: self.fix(), ..at.invalid(fault) })
    }

    /// Checks a key or a value of the map at `at`.
    pub fn check_entry(self, at: &At<'_>, text: &str, errors: &mut Errors) {
        errors
            .extend(self.fault(text).map(|fault| FieldError { fix: self.fix(), ..at.invalid_as(&text.into(), fault) }));
    }

    /// `None` where the fault says it all.
    fn fix(self) -> Option<String> {
        let fix = match self {
            Self::Subdomain => "use lower-case letters, digits, '-' and '.'",
            Self::Label => "use at most 63 lower-case letters, digits and '-'",
            Self::ServiceName => "use at most 63 lower-case letters, digits and '-', starting with a letter",
            Self::PathSegment => "leave '/' and '%' out of the name",
            Self::QualifiedName | Self::LabelValue => "use at most 63 letters, digits, '-', '_' and '.'",
            Self::DataKey => "use letters, digits, '-', '_' and '.'",
            Self::PortName => "use at most 15 lower-case letters, digits and '-'",
            _ => return None,
        };
        Some(fix.into())
    }
}

/// A port's number, or its name.
pub fn port(at: &At<'_>, errors: &mut Errors) {
    errors.extend(at.between(1, 65535));
    errors.extend(if at.value == "" { Some(at.required("")) } else { Form::PortName.error(at) });
}

/// Each item's `name` has the form, and differs from those in `seen`.
pub fn unique<'a>(item: &At<'a>, form: Form, seen: &mut std::collections::HashSet<&'a str>, errors: &mut Errors) {
    let name = item.get("name");
    form.check(&name, errors);
    if !name.text().is_empty() && !seen.insert(name.text()) {
        errors.push(name.duplicate());
    }
}
