//! Roles and bindings.

use gatehouse_model::kinds::RBAC_GROUP;

use super::meta;
use super::names::Form;
use super::table::Check::*;
use super::table::Rule;
use crate::field::{At, Errors};

pub const ROLE: &[Rule] = &[
    ("", Meets(role)),
    ("aggregationRule.clusterRoleSelectors", Required),
    ("aggregationRule.clusterRoleSelectors", Meets(meta::selector)),
];

pub const BINDING: &[Rule] = &[("", Meets(binding)), ("roleRef.name", Is(Form::PathSegment))];

fn role(role: &At<'_>, errors: &mut Errors) {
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

fn binding(binding: &At<'_>, errors: &mut Errors) {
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
