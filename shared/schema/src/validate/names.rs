//! The forms of names, in the server's words.

use crate::field::{At, Errors, FieldError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Subdomain,
    Label,
    /// A label that starts with a letter.
    ServiceName,
    PathSegment,
    QualifiedName,
    LabelValue,
    DataKey,
    PortName,
}

const LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const SUBDOMAIN: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const SERVICE_NAME: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NAME_PART: &str = "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";
const DATA_KEY: &str = "a valid config key must consist of alphanumeric characters, '-', '_' or '.' (e.g. 'key.name',  or 'KEY_NAME',  or 'key-name', regex used for validation is '[-._a-zA-Z0-9]+')";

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
        }
    }

    /// Checks a field that is set to some text. One that must be set is its type's concern.
    pub fn check(self, at: &At<'_>, errors: &mut Errors) {
        errors.extend(self.error(at));
    }

    pub fn error(self, at: &At<'_>) -> Option<FieldError> {
        let fault = Some(at.text()).filter(|text| !text.is_empty()).and_then(|text| self.fault(text))?;
        Some(at.invalid(fault).fix(self.fix()))
    }

    /// Checks a key or a value of the map at `at`.
    pub fn check_entry(self, at: &At<'_>, text: &str, errors: &mut Errors) {
        errors.extend(self.fault(text).map(|fault| at.invalid_as(&text.into(), fault).fix(self.fix())));
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Subdomain => "use lower-case letters, digits, '-' and '.'",
            Self::Label => "use at most 63 lower-case letters, digits and '-'",
            Self::ServiceName => "use at most 63 lower-case letters, digits and '-', starting with a letter",
            Self::PathSegment => "leave '/' and '%' out of the name",
            Self::QualifiedName | Self::LabelValue => "use at most 63 letters, digits, '-', '_' and '.'",
            Self::DataKey => "use letters, digits, '-', '_' and '.'",
            Self::PortName => "use at most 15 lower-case letters, digits and '-'",
        }
    }
}

/// A port's number, or its name.
pub fn port(at: &At<'_>, errors: &mut Errors) {
    errors.extend(at.between(1, 65535));
    Form::PortName.check(at, errors);
}

/// Each item's `name` has the form, and differs from those in `seen`.
pub fn unique<'a>(item: &At<'a>, form: Form, seen: &mut std::collections::HashSet<&'a str>, errors: &mut Errors) {
    let name = item.get("name");
    form.check(&name, errors);
    if !name.text().is_empty() && !seen.insert(name.text()) {
        errors.push(name.duplicate());
    }
}
