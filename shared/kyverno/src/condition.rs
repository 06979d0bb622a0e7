//! `preconditions`, and the `conditions` of `deny` and of exceptions.

use itertools::Itertools;

use crate::context::Scope;
use crate::fault::Eval;
use crate::field::{Field, Read};
use crate::operator::{OPERATORS, Operator};
use crate::template::Template;

/// With none at all, they hold.
#[derive(Debug, Default)]
pub struct Conditions {
    any: Option<Vec<Condition>>,
    all: Vec<Condition>,
}

#[derive(Debug)]
struct Condition {
    key: Template,
    operator: Operator,
    value: Template,
    message: String,
}

impl Condition {
    fn read(field: &Field<'_>) -> Read<Self> {
        let operator = field.only(&["key", "operator", "value", "message"])?.get("operator");
        let name = operator.required_text()?;
        let any_case = OPERATORS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, known)| *known);
        let known = if any_case.is_some() { any_case } else { operator.choice(&OPERATORS)? };
        Ok(Self {
            key: Template::read(&field.get("key"))?,
            operator: known.ok_or_else(|| operator.error("is required"))?,
            value: Template::read(&field.get("value"))?,
            message: field.get("message").text()?.into(),
        })
    }

    fn holds(&self, scope: &Scope<'_>) -> Eval<bool> {
        let side = |template: &Template, name: &str| {
            let failed = format_args!("failed to substitute variables in condition {name}");
            template.render(scope).map_err(|fault| fault.during(failed))
        };
        self.operator.holds(&side(&self.key, "key")?, &side(&self.value, "value")?, scope.budget())
    }
}

impl Conditions {
    /// A plain list is the old spelling of `all`.
    pub fn read(field: &Field<'_>) -> Read<Self> {
        if field.value.is_array() {
            return Ok(Self { any: None, all: field.each(Condition::read)? });
        }
        let any = field.only(&["any", "all"])?.given("any").map(|any| any.each(Condition::read)).transpose()?;
        Ok(Self { any, all: field.get("all").each(Condition::read)? })
    }

    /// Whether they hold, and the messages of the conditions that decided so.
    pub fn evaluate(&self, scope: &Scope<'_>) -> Eval<(bool, String)> {
        let mut said = Vec::new();
        let mut holds = self.any.is_none();
        for (conditions, decisive) in [(self.any.as_deref().unwrap_or_default(), true), (&self.all[..], false)] {
            for condition in conditions {
                let held = condition.holds(scope)?;
                said.extend((!condition.message.is_empty()).then_some((held, &condition.message)));
                if held == decisive {
                    holds = held;
                    break;
                }
            }
        }
        Ok((holds, said.iter().filter(|(held, _)| *held == holds).map(|(_, message)| message).join("; ")))
    }
}
