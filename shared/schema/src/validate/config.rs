//! ConfigMaps, Secrets, claims, quotas, LimitRanges and CRDs.

use gatehouse_model::{Json, Quantity};
use serde_json::Value;

use super::names::Form;
use crate::decode::decode_bytes;
use crate::field::{At, Errors};

const DATA_BYTES: usize = 1024 * 1024;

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

pub fn config_map(map: &At<'_>, errors: &mut Errors) {
    let bytes = data(&map.get("data"), str::len, errors) + data(&map.get("binaryData"), decoded_size, errors);
    fits(&map.get("data"), bytes, errors);
}

pub fn secret(secret: &At<'_>, errors: &mut Errors) {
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
        let is_json =
            || decode_bytes(entry.text()).is_some_and(|bytes| serde_json::from_slice::<Value>(&bytes).is_ok());
        if entry.value.is_null() {
            errors.extend((!stored).then(|| entry.required("")));
        } else if entry.path.contains(".docker") && !is_json() {
            errors.push(entry.invalid_as(&"<secret contents redacted>".into(), "must be JSON"));
        }
    }
}

pub fn claim(claim: &At<'_>, errors: &mut Errors) {
    let spec = claim.get("spec");
    if !spec.has("accessModes") {
        errors.push(spec.get("accessModes").required("at least 1 access mode is required"));
    }
    let storage = spec.get("resources").get("requests").key("storage");
    match Quantity::from_json(storage.value) {
        None => errors.push(storage.required("")),
        Some(size) if size.nanos <= 0 => errors.push(storage.invalid("must be greater than zero")),
        Some(_) => {}
    }
    Form::Subdomain.check(&spec.get("storageClassName"), errors);
}

pub fn quota(quota: &At<'_>, errors: &mut Errors) {
    const COUNTED: &str = "pods services services.nodeports services.loadbalancers replicationcontrollers \
                           resourcequotas secrets configmaps persistentvolumeclaims requests.storage";
    let hard = quota.get("spec").get("hard");
    for (name, amount) in hard.value.entries() {
        let bare = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
        let compute = matches!(bare, "cpu" | "memory" | "ephemeral-storage") || bare.starts_with("hugepages-");
        if !compute && !name.contains('/') && !COUNTED.split_whitespace().any(|counted| counted == name) {
            errors.push(hard.key(name).invalid_as(&name.as_str().into(), "must be a standard resource for quota"));
        }
        if Quantity::from_json(amount).is_some_and(|amount| amount.nanos < 0) {
            errors.push(hard.key(name).invalid("must be greater than or equal to 0"));
        }
    }
}

pub fn limit_range(range: &At<'_>, errors: &mut Errors) {
    // Each bound must not pass those after it.
    const RISING: [(&str, &str); 4] =
        [("min", "min"), ("defaultRequest", "default request"), ("default", "default"), ("max", "max")];
    for limit in range.get("spec").get("limits").items() {
        if limit.value["type"] == "Pod" {
            let defaults = ["default", "defaultRequest"].into_iter().filter_map(|name| limit.find(name));
            errors.extend(defaults.map(|at| at.forbidden("may not be specified when `type` is 'Pod'")));
        }
        for (place, (lower, lower_words)) in RISING.iter().enumerate() {
            for ((name, amount), (upper, upper_words)) in limit.value[lower]
                .entries()
                .flat_map(|entry| RISING[place + 1..].iter().map(move |upper| (entry, upper)))
            {
                if let (Some(low), Some(high)) =
                    (Quantity::from_json(amount), Quantity::from_json(&limit.value[upper][name]))
                    && low > high
                {
                    let detail = format!("{lower_words} value {low} is greater than {upper_words} value {high}");
                    errors.push(limit.get(lower).key(name).invalid(detail));
                }
            }
        }
    }
}

pub fn definition(crd: &At<'_>, errors: &mut Errors) {
    let (spec, name) = (crd.get("spec"), crd.get("metadata").get("name"));
    if name.text() != format!("{}.{}", spec.value["names"]["plural"].text(), spec.value["group"].text()) {
        errors.push(name.invalid("must be spec.names.plural+\".\"+spec.group"));
    }
    if !spec.value["group"].text().contains('.') {
        errors.push(spec.get("group").invalid("should be a domain with at least one dot"));
    }
    errors.extend(spec.get("scope").one_of(&["Cluster", "Namespaced"]));
    let versions = spec.get("versions");
    if versions.items().filter(|version| version.value["storage"] == true).count() != 1 {
        errors.push(versions.says("Invalid value", "must have exactly one version marked as storage version"));
    }
    for schema in versions.items().map(|version| version.get("schema").get("openAPIV3Schema")) {
        errors.extend(schema.value.is_null().then(|| schema.required("schemas are required")));
    }
}
