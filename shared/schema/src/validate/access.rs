//! Roles, bindings and webhook configurations.

use std::collections::HashSet;

use gatehouse_model::Json;
use gatehouse_model::kinds::RBAC_GROUP;

use super::names::{self, Form};
use crate::field::{At, Errors};

pub fn role(role: &At<'_>, errors: &mut Errors) {
    for rule in role.get("rules").items() {
        if !rule.has("verbs") {
            errors.push(rule.get("verbs").required("verbs must contain at least one value"));
        }
        match rule.find("nonResourceURLs") {
            Some(urls) if role.value["kind"] == "Role" => {
                errors.push(urls.invalid("namespaced rules cannot apply to non-resource URLs"))
            }
            Some(urls) if ["apiGroups", "resources", "resourceNames"].iter().any(|name| rule.has(name)) => {
                errors.push(urls.invalid("rules cannot apply to both regular resources and non-resource URLs"));
            }
            Some(_) => {}
            None => {
                for (name, what) in [("apiGroups", "api group"), ("resources", "resource")] {
                    let detail = || format!("resource rules must supply at least one {what}");
                    errors.extend((!rule.has(name)).then(|| rule.get(name).required(&detail())));
                }
            }
        }
    }
}

pub fn binding(binding: &At<'_>, errors: &mut Errors) {
    let (role, namespaced) = (binding.get("roleRef"), binding.value["kind"] == "RoleBinding");
    errors.extend(role.get("apiGroup").one_of(&[RBAC_GROUP]));
    errors.extend(role.get("kind").one_of(if namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] }));
    for subject in binding.get("subjects").items() {
        errors.extend(subject.get("kind").one_of(&["ServiceAccount", "User", "Group"]));
        let is_account = subject.value["kind"] == "ServiceAccount";
        errors.extend(subject.get("apiGroup").one_of(&[if is_account { "" } else { RBAC_GROUP }]));
        if is_account {
            Form::Subdomain.check(&subject.get("name"), errors);
            errors.extend((!namespaced && !subject.has("namespace")).then(|| subject.get("namespace").required("")));
        }
    }
}

pub fn webhooks(configuration: &At<'_>, errors: &mut Errors) {
    let mut seen = HashSet::new();
    for webhook in configuration.get("webhooks").items() {
        names::unique(&webhook, Form::Subdomain, &mut seen, errors);
        let (name, client) = (webhook.get("name"), webhook.get("clientConfig"));
        if name.text().split('.').count() < 3 {
            errors.push(name.invalid("should be a domain with at least three segments separated by dots"));
        }
        errors.extend(webhook.get("sideEffects").one_of(&["None", "NoneOnDryRun"]));
        let timeout = webhook.get("timeoutSeconds");
        errors.extend(
            timeout.between(1, 30).map(|_| timeout.invalid("the timeout value must be between 1 and 30 seconds")),
        );
        if client.has("url") == client.has("service") {
            errors.push(client.required("exactly one of url or service is required"));
        } else if client.has("url") && !client.value["url"].text().starts_with("https://") {
            errors.push(client.get("url").says("Invalid value", "'https' is the only allowed URL scheme"));
        }
    }
}
