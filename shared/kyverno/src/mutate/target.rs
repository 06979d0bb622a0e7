//! The existing objects that a mutate rule changes.

use gatehouse_model::{Json, Object};

use crate::context::Scope;
use crate::fault::Eval;
use crate::field::{Field, Read};
use crate::guard::Guard;
use crate::objects::{Search, find};
use crate::template::Template;

#[derive(Debug)]
pub struct Target {
    selection: Template,
    pub guard: Guard,
}

impl Target {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        const SELECTION: [&str; 6] = ["apiVersion", "kind", "namespace", "name", "uid", "selector"];
        field.only(&[&SELECTION[..], &["context", "preconditions"]].concat())?.get("kind").required_text()?;
        Ok(Self { selection: field.template_of(&SELECTION)?, guard: Guard::read(field)? })
    }

    pub fn objects<'a>(&self, scope: &Scope<'a>) -> Eval<Vec<&'a Object>> {
        let wanted =
            self.selection.render(scope).map_err(|fault| fault.during("failed to substitute variables in target"))?;
        let wanted = wanted.to_json();
        let [api_version, kind, namespace, name] =
            ["apiVersion", "kind", "namespace", "name"].map(|key| wanted[key].text());
        let namespace = if scope.policy_namespace.is_empty() { namespace } else { scope.policy_namespace };

        find(scope.context().state, &Search { api_version, kind, namespace, name, selector: &wanted["selector"] })
    }
}
