//! Audit or Enforce, for a rule in a namespace.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Action, Context};

use crate::Selector;
use crate::field::{Field, Read};
use crate::matching::{Known, all};

/// What a policy, or one rule of it, says.
#[derive(Clone, Debug, Default)]
pub struct Enforcement {
    pub action: Option<Action>,
    overrides: Vec<Override>,
}

#[derive(Clone, Debug)]
struct Override {
    action: Action,
    namespaces: Option<Vec<String>>,
    selector: Option<Selector>,
}

fn action(field: &Field<'_>) -> Read<Option<Action>> {
    match field.text()? {
        "audit" => Ok(Some(Action::Audit)),
        "enforce" => Ok(Some(Action::Deny)),
        "Warn" | "warn" => Err(field.error("Warn is not an action: use Audit, and set spec.emitWarning to true")),
        _ => field.choice(&[("Audit", Action::Audit), ("Enforce", Action::Deny)]),
    }
}

impl Override {
    fn read(field: &Field<'_>) -> Read<Self> {
        let written = field.only(&["action", "namespaces", "namespaceSelector"])?.get("action");
        Ok(Self {
            action: action(&written)?.ok_or_else(|| written.error("is required"))?,
            namespaces: field.given("namespaces").as_ref().map(Field::texts).transpose()?,
            selector: field.given("namespaceSelector").as_ref().map(Selector::read).transpose()?,
        })
    }

    fn applies(&self, namespace: &str, context: &Context<'_>) -> Known {
        let by_name = self.namespaces.as_ref().map(|names| names.iter().any(|name| wildcard(name, namespace)));
        let by_label =
            self.selector.as_ref().map_or(Ok(true), |selector| selector.matches_namespace(namespace, context));
        all([Ok(by_name.unwrap_or(self.selector.is_some())), by_label])
    }
}

impl Enforcement {
    /// Reads `key` and `keyOverrides`.
    pub fn read(owner: &Field<'_>, key: &str) -> Read<Self> {
        Ok(Self {
            action: action(&owner.get(key))?,
            overrides: owner.get(&format!("{key}Overrides")).each(Override::read)?,
        })
    }

    /// A rule's own word stands. Where it has none, its policy's does.
    pub fn inherit(&mut self, policy: &Self) {
        if self.action.is_none() {
            self.action = policy.action;
            self.overrides.extend(policy.overrides.iter().cloned());
        }
    }

    /// `Err` says why the action is unknown.
    pub fn action_in(&self, namespace: &str, context: &Context<'_>) -> Result<Action, String> {
        // From the last, so that an override which may apply leaves doubt only if it would change the answer.
        let mut action = Ok(self.action.unwrap_or(Action::Audit));
        for earlier in self.overrides.iter().rev() {
            match earlier.applies(namespace, context) {
                Ok(true) => action = Ok(earlier.action),
                Err(reason) if action != Ok(earlier.action) => action = Err(reason),
                _ => {}
            }
        }
        action
    }
}
