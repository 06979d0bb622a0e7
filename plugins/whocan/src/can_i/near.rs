//! Grants that almost allow a refused request.

use std::io::{self, Write};

use gatehouse_common::program::Output;
use gatehouse_common::render::safe;
use gatehouse_model::{Access, Lookup};
use gatehouse_rbac::{Binding, Rbac, Rule, Subject};
use itertools::Itertools;
use serde::Serialize;

use crate::identity::Identity;
use crate::question::Question;
use crate::report::Name;

/// The one thing that is wrong, from the likeliest cause to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Cause {
    MissingRole,
    Subject,
    Scope,
    Group,
    Subresource,
    Name,
    Namespace,
    Verb,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Miss<'a> {
    cause: Cause,
    message: String,
    binding: Name<'a>,
    role_ref: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a Rule>,
}

pub fn misses<'a>(rbac: &'a Rbac, identity: &Identity, question: &Question) -> Vec<Miss<'a>> {
    let access = question.access();
    let mut misses = vec![];
    let mut miss = |cause, binding: &'a Binding, rule, what: String| {
        let (message, role_ref) = (format!("{binding} {what}"), (&binding.role_ref).into());
        misses.push(Miss { cause, message, binding: (&binding.object).into(), role_ref, rule });
    };
    for binding in rbac.bindings_for(&identity.user) {
        let rules = rbac.rules_of(binding);
        if !binding.reaches(&access) {
            let (cause, what) = match question.namespace.as_deref() {
                None => (Cause::Scope, "has the rule, but only a ClusterRoleBinding can grant this".into()),
                Some(_) => (Cause::Namespace, format!("allows it only in the namespace {}", binding.namespace())),
            };
            if let Some(rule) = rules.iter().find(|rule| question.is_allowed_by(rule)) {
                miss(cause, binding, Some(rule), what);
            }
        } else if matches!(rbac.role_of(binding), Lookup::Absent) {
            miss(Cause::MissingRole, binding, None, format!("refers to {}, which is missing", binding.role_ref));
        }
        for rule in rules.iter().filter(|_| binding.reaches(&access)) {
            if let Some((cause, what)) = one_field_off(rule, access) {
                miss(cause, binding, Some(rule), format!("{what}: {rule}"));
            }
        }
    }
    // A ServiceAccount of the same name in another namespace, or one written as a User.
    let own = identity.subject();
    let is_namesake = |other: &&Subject| other.name == own.name && **other != own;
    for namesake in rbac.subjects().filter(is_namesake).sorted() {
        for grant in rbac.bindings_of(namesake).filter_map(|binding| rbac.grants_by(binding, &access).next()) {
            miss(Cause::Subject, grant.binding, Some(grant.rule), format!("allows it to {namesake}, not to {own}"));
        }
    }
    misses.sort_by_key(|miss| miss.cause);
    misses
}

fn one_field_off(rule: &Rule, access: Access<'_>) -> Option<(Cause, &'static str)> {
    let subresources = rule.resources.iter().filter_map(|listed| Some(listed.split_once('/')?.1));
    if rule.allows(&access) {
        None
    } else if rule.allows_some_name(&access) {
        Some((Cause::Name, "allows it only for certain names"))
    } else if rule.verbs.iter().any(|verb| rule.allows(&Access { verb, ..access })) {
        Some((Cause::Verb, "allows other verbs"))
    } else if rule.api_groups.iter().any(|group| rule.allows(&Access { group, ..access })) {
        rule.resources.iter().all(|listed| listed != "*").then_some((Cause::Group, "names another API group"))
    } else if subresources.chain([""]).any(|subresource| rule.allows(&Access { subresource, ..access })) {
        Some((Cause::Subresource, "covers another part of the resource"))
    } else {
        None
    }
}

pub fn write(out: &mut Output, misses: &[Miss<'_>]) -> io::Result<()> {
    const MOST: usize = 8;
    if !misses.is_empty() {
        writeln!(out, "\nNear misses:")?;
    }
    misses.iter().take(MOST).try_for_each(|miss| writeln!(out, "  {}", safe(&miss.message)))?;
    if misses.len() > MOST {
        writeln!(out, "  and {} more, which -o json lists", misses.len() - MOST)?;
    }
    Ok(())
}
