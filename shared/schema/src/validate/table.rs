//! Rules as tables of paths and checks.

use std::collections::HashSet;

use gatehouse_model::Json;
use serde_json::Value;

use super::names::Form;
use crate::field::{At, Errors, FieldError};

/// Dotted paths with spaces between them, and what holds for each value that is set there. A path goes into the items
/// of lists, and an empty one is the value that the table is about.
pub type Rule = (&'static str, Check);

#[derive(Clone, Copy)]
pub enum Check {
    /// The field is set wherever its parent is.
    Required,
    Is(Form),
    IsEmptyOr(Form),
    OneOf(&'static [&'static str]),
    AtLeast(i64),
    Between(i64, i64),
    /// Exactly one of these fields is set.
    Either(&'static [&'static str]),
    /// The list's items differ in this field, or (`""`) as a whole.
    Unique(&'static str),
    /// The list has no more items than this.
    AtMost(usize),
    Follows(&'static [Rule]),
    Meets(fn(&At<'_>, &mut Errors)),
    /// Gets the value, and the one that the table is about.
    Unless(fn(&At<'_>, &Value) -> Option<FieldError>),
}

pub fn check(rules: &[Rule], holder: &At<'_>, errors: &mut Errors) {
    for (paths, check) in rules {
        for path in paths.split(' ') {
            // These are about a field that may be missing, or about a list rather than its items.
            let is_whole = matches!(check, Check::Required | Check::Unique(_) | Check::AtMost(_));
            let (path, last) = if is_whole { path.rsplit_once('.').unwrap_or(("", path)) } else { (path, "") };
            holder.each(path, &mut |at| match last {
                "" => check.apply(at, holder.value, errors),
                _ if at.has(last) || matches!(check, Check::Required) => {
                    check.apply(&at.get(last), holder.value, errors)
                }
                _ => {}
            });
        }
    }
}

impl Check {
    fn apply(self, at: &At<'_>, holder: &Value, errors: &mut Errors) {
        match self {
            Self::Required => errors.extend((at.value.is_null() || at.value == "").then(|| at.required(""))),
            Self::Is(_) if at.value == "" => errors.push(at.required("")),
            Self::Is(form) | Self::IsEmptyOr(form) => form.check(at, errors),
            Self::OneOf(allowed) => errors.extend(at.one_of(allowed)),
            Self::AtLeast(least) => errors.extend(at.at_least(least)),
            Self::Between(least, most) => errors.extend(at.between(least, most)),
            Self::Either(names) => errors.extend(either(at, names)),
            Self::Unique(field) => {
                let keys = at.items().filter_map(|item| if field.is_empty() { Some(item) } else { item.find(field) });
                let mut seen = HashSet::new();
                errors.extend(keys.filter(|key| !seen.insert(key.value)).map(|key| key.duplicate()));
            }
            Self::AtMost(most) if at.value.items().len() > most => {
                errors.push(at.says("Too many", format!("must have at most {most} items")));
            }
            Self::AtMost(_) => {}
            Self::Follows(rules) => check(rules, at, errors),
            Self::Meets(rules) => rules(at, errors),
            Self::Unless(fault) => errors.extend(fault(at, holder)),
        }
    }
}

fn either(at: &At<'_>, names: &[&str]) -> Option<FieldError> {
    let detail = match names.iter().filter(|name| at.has(name)).count() {
        0 => format!("must specify one of: `{}`", names.join("`, `")),
        1 => return None,
        _ => "may not have more than one field specified at a time".to_owned(),
    };
    Some(at.invalid_as(&"".into(), detail))
}
