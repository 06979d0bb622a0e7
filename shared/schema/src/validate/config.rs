//! Namespaces, ConfigMaps, Secrets and Leases.

use gatehouse_model::Json;
use serde_json::{Map, Value};

use super::meta;
use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use crate::decode::decode_bytes;
use crate::field::{At, Errors};

const DATA_BYTES: usize = 1024 * 1024;

pub const NAMESPACE: &[Rule] = &[("spec.finalizers", Meets(meta::standard_finalizer))];

pub const LEASE: &[Rule] = &[("spec.leaseDurationSeconds", AtLeast(1)), ("spec.leaseTransitions", AtLeast(0))];

pub const CONFIG_MAP: &[Rule] = &[
    ("", Meets(config_map)),
    (
        "data",
        Unless(|at, map| {
            let (key, _) = at.value.entries().find(|(key, _)| map["binaryData"].get(key).is_some())?;
            Some(at.key(key).invalid_as(&key.as_str().into(), "duplicate of key present in binaryData"))
        }),
    ),
];

pub const SECRET: &[Rule] = &[("", Meets(secret))];

/// Checks the keys of a map of data, and gives the size of its values.
fn data(data: &At<'_>, size: fn(&str) -> usize, errors: &mut Errors) -> usize {
    data.value.entries().for_each(|(key, _)| Form::DataKey.check_entry(&data.key(key), key, errors));
    data.value.entries().map(|(_, value)| size(value.text())).sum()
}

fn decoded_size(text: &str) -> usize {
    decode_bytes(text).map_or(0, |bytes| bytes.len())
}

fn fits(at: &At<'_>, bytes: usize, errors: &mut Errors) {
    errors
        .extend((bytes > DATA_BYTES).then(|| at.says("Too long", format!("may not be more than {DATA_BYTES} bytes"))));
}

fn config_map(map: &At<'_>, errors: &mut Errors) {
    let bytes = data(&map.get("data"), str::len, errors) + data(&map.get("binaryData"), decoded_size, errors);
    fits(&map.get("data"), bytes, errors);
}

fn secret(secret: &At<'_>, errors: &mut Errors) {
    let at = secret.get("data");
    let bytes = data(&at, decoded_size, errors);
    fits(&at, bytes, errors);
    let needed: &[&str] = match secret.value["type"].text() {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if !at.has("password") => &["username"],
        "kubernetes.io/service-account-token" => {
            let account = secret.get("metadata").get("annotations").key("kubernetes.io/service-account.name");
            return errors.extend(account.text().is_empty().then(|| account.required("")));
        }
        _ => &[],
    };
    // A stored Secret is listed without its data, so an update may rely on keys that we cannot see.
    let stored = secret.get("metadata").has("uid");
    for entry in needed.iter().map(|key| at.key(key)) {
        let is_json = || {
            decode_bytes(entry.text())
                .is_some_and(|bytes| serde_json::from_slice::<Option<Map<String, Value>>>(&bytes).is_ok())
        };
        if entry.value.is_null() || (entry.value == "" && entry.path.contains("ssh")) {
            errors.extend((!stored).then(|| entry.required("")));
        } else if entry.path.contains(".docker") && !is_json() {
            errors.push(entry.invalid_as(&"<secret contents redacted>".into(), "must be a JSON object"));
        }
    }
}
