//! Named formats: `format.dns1123Label().validate(name)`.

use base64::Engine;

use super::time::parse_timestamp;
use super::url::Url;
use crate::{Call, Function as F, Result, Type as T, Value, opaque};

#[derive(Debug, PartialEq)]
struct Format(&'static str);

opaque!(Format, FORMAT, "kubernetes.NamedFormat");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("format.dns1123Label", &[], FORMAT, itself),
    F::global("format.dns1123Subdomain", &[], FORMAT, itself),
    F::global("format.dns1035Label", &[], FORMAT, itself),
    F::global("format.qualifiedName", &[], FORMAT, itself),
    F::global("format.dns1123LabelPrefix", &[], FORMAT, itself),
    F::global("format.dns1123SubdomainPrefix", &[], FORMAT, itself),
    F::global("format.dns1035LabelPrefix", &[], FORMAT, itself),
    F::global("format.labelValue", &[], FORMAT, itself),
    F::global("format.uri", &[], FORMAT, itself),
    F::global("format.uuid", &[], FORMAT, itself),
    F::global("format.byte", &[], FORMAT, itself),
    F::global("format.date", &[], FORMAT, itself),
    F::global("format.datetime", &[], FORMAT, itself),
    F::global("format.named", &[T::String], T::Optional, |c| {
        let mut names = FUNCTIONS.iter().filter(|f| f.returns == FORMAT).filter_map(|f| f.name.strip_prefix("format."));
        Ok(Value::optional(names.find(|name| *name == c.str(0)).map(|name| Value::opaque(Format(name)))))
    }),
    F::method("validate", &[FORMAT, T::String], T::Optional, |c| {
        let problems = problems(c.opaque::<Format>(0)?.0, c.str(1));
        Ok(Value::optional((!problems.is_empty()).then(|| Value::list(problems.into_iter().map(Into::into)))))
    }),
];

fn itself<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(Value::opaque(Format(call.name.trim_start_matches("format."))))
}

/// A kind of name, with the server's explanation of it.
struct Rule {
    longest: usize,
    pattern: &'static str,
    explanation: &'static str,
    examples: &'static [&'static str],
}

const LABEL: Rule = Rule {
    longest: 63,
    pattern: "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
    explanation: "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must \
                  start and end with an alphanumeric character",
    examples: &["my-name", "123-abc"],
};
const SUBDOMAIN: Rule = Rule {
    longest: 253,
    pattern: r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
    explanation: "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and \
                  must start and end with an alphanumeric character",
    examples: &["example.com"],
};
const SERVICE_LABEL: Rule = Rule {
    longest: 63,
    pattern: "[a-z]([-a-z0-9]*[a-z0-9])?",
    explanation: "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
                  alphabetic character, and end with an alphanumeric character",
    examples: &["my-name", "abc-123"],
};
const NAME: Rule = Rule {
    longest: 63,
    pattern: "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]",
    explanation: "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
                  alphanumeric character",
    examples: &["MyName", "my.name", "123-abc"],
};
const LABEL_VALUE: Rule = Rule {
    longest: 63,
    pattern: "(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?",
    explanation: "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and \
                  must start and end with an alphanumeric character",
    examples: &["MyValue", "my_value", "12345"],
};

fn is_whole_match(pattern: &str, text: &str) -> bool {
    crate::regex::compile(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(text))
}

impl Rule {
    fn problems(&self, text: &str) -> Vec<String> {
        let Self { longest, pattern, explanation, examples } = self;
        let long = (text.len() > *longest).then(|| format!("must be no more than {longest} characters"));
        let malformed = (!is_whole_match(pattern, text)).then(|| {
            let examples = examples.join("',  or '");
            format!("{explanation} (e.g. '{examples}', regex used for validation is '{pattern}')")
        });
        long.into_iter().chain(malformed).collect()
    }
}

fn problems(format: &str, text: &str) -> Vec<String> {
    let unless = |valid: bool, problem: &str| if valid { Vec::new() } else { vec![problem.to_owned()] };
    match format {
        // A generated name's prefix may end in a dash.
        _ if let Some(format) = format.strip_suffix("Prefix") => match text.strip_suffix('-') {
            Some(stem) if !stem.is_empty() => {
                problems(format, &format!("{}a", &stem[..stem.floor_char_boundary(stem.len() - 1)]))
            }
            _ => problems(format, text),
        },
        "dns1123Label" if !is_whole_match(LABEL.pattern, text) && is_whole_match(SUBDOMAIN.pattern, text) => {
            unless(false, "must not contain dots")
        }
        "dns1123Label" => LABEL.problems(text),
        "dns1123Subdomain" => SUBDOMAIN.problems(text),
        "dns1035Label" => SERVICE_LABEL.problems(text),
        "labelValue" => LABEL_VALUE.problems(text),
        "qualifiedName" => {
            let part = |part: &'static str, rule: &Rule, text| {
                rule.problems(text).into_iter().map(move |problem| format!("{part} part {problem}"))
            };
            match text.split_once('/') {
                Some((prefix, name)) => part("prefix", &SUBDOMAIN, prefix).chain(part("name", &NAME, name)).collect(),
                None => part("name", &NAME, text).collect(),
            }
        }
        "uri" => Url::parse(text).err().into_iter().collect(),
        "uuid" => {
            let pattern = "(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{4}-?[0-9a-f]{12}";
            unless(is_whole_match(pattern, text), "does not match the UUID format")
        }
        "byte" => {
            unless(!text.is_empty() && base64::engine::general_purpose::STANDARD.decode(text).is_ok(), "invalid base64")
        }
        "date" => unless(parse_timestamp(&format!("{text}T00:00:00Z")).is_some(), "invalid date"),
        _ => unless(parse_timestamp(&text.to_uppercase()).is_some(), "invalid datetime"),
    }
}
