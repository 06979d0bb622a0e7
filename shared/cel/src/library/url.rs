//! URLs as Go's `net/url` reads them. The `url` crate follows browsers, which drop default ports and rewrite hosts.

use std::collections::BTreeMap;

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Url {
    scheme: String,
    host: String,
    path: String,
    query: String,
}

opaque!(Url, URL, "kubernetes.URL");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("url", &[T::String], URL, |c| {
        let failed = |cause| Error::failed(format!("URL parse error during conversion from string: {cause}"));
        Url::parse(c.str(0)).map(Value::opaque).map_err(failed)
    }),
    F::global("isURL", &[T::String], T::Bool, |c| Ok(Url::parse(c.str(0)).is_ok().into())),
    F::method("getScheme", &[URL], T::String, |c| Ok(Value::text(&c.opaque::<Url>(0)?.scheme))),
    F::method("getHost", &[URL], T::String, |c| Ok(Value::text(&c.opaque::<Url>(0)?.host))),
    F::method("getHostname", &[URL], T::String, |c| Ok(Value::text(split_port(&c.opaque::<Url>(0)?.host).0))),
    F::method("getPort", &[URL], T::String, |c| Ok(Value::text(split_port(&c.opaque::<Url>(0)?.host).1))),
    F::method("getEscapedPath", &[URL], T::String, |c| Ok(escaped(&c.opaque::<Url>(0)?.path).into())),
    F::method("getQuery", &[URL], T::Map, query),
];

impl Url {
    /// Takes an absolute URL or an absolute path, like `ParseRequestURI`.
    pub(super) fn parse(text: &str) -> std::result::Result<Self, String> {
        let refuse = |cause: &str| Err(format!("parse {text:?}: {cause}"));
        if text.is_empty() {
            return refuse("empty url");
        }
        if text.contains(|c: char| c.is_ascii_control()) {
            return refuse("net/url: invalid control character in URL");
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None if rest.starts_with('/') || text == "*" => ("", rest),
            None if scheme.is_empty() => return refuse("invalid URI for request"),
            None => ("", ""),
        };
        let host = authority.rsplit('@').next().unwrap_or_default();
        let port = split_port(host).1;
        if !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return refuse(&format!("invalid port \":{port}\" after host"));
        }
        if let Some(bad) = host.chars().find(|c| " \\^`{|}".contains(*c)) {
            return refuse(&format!("invalid character \"{bad}\" in host name"));
        }
        let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !path.split('%').skip(1).all(is_escape) {
            return refuse("invalid URL escape");
        }
        Ok(Self { scheme: scheme.to_ascii_lowercase(), host: host.into(), path: path.into(), query: query.into() })
    }
}

fn split_port(host: &str) -> (&str, &str) {
    let (name, port) = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""));
    (name.trim_start_matches('[').trim_end_matches(']'), port)
}

/// A path that is not already well escaped is decoded and escaped afresh.
fn escaped(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.bytes().all(|byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return path.to_owned();
    }
    let escape = |byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
    percent_encoding::percent_decode_str(path).map(escape).collect()
}

fn query<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let mut values = BTreeMap::<String, Vec<Value<'a>>>::new();
    for (key, value) in form_urlencoded::parse(call.opaque::<Url>(0)?.query.as_bytes()) {
        values.entry(key.into_owned()).or_default().push(Value::text(&value));
    }
    Ok(Value::map(values.into_iter().map(|(key, values)| (key, Value::list(values)))))
}
