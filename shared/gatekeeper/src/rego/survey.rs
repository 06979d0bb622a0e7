//! What a template's modules call and read, found before they run.

use std::collections::{BTreeMap, BTreeSet};

use regorus::unstable::{BUILTINS, Expr, Module};

use super::spelling::{self, Respelled};
use super::walk::{self, Node};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum InventoryUse {
    #[default]
    None,
    /// Each reference names its kind.
    Kinds(BTreeSet<String>),
    Any,
}

#[derive(Default)]
pub struct Survey {
    pub inventory: InventoryUse,
    /// Functions that neither the modules nor regorus define, with the number of arguments that each is given.
    pub missing_functions: BTreeMap<String, u8>,
    pub respelled: Respelled,
}

impl Survey {
    pub fn of(modules: &[Module]) -> Self {
        let mut survey = Self::default();
        for module in modules {
            survey.respelled.extend(spelling::literals(module));
            let imports: BTreeMap<_, _> = walk::imports(module).collect();
            // Any module of a package may define a name.
            let rules: BTreeSet<_> =
                modules.iter().flat_map(|it| &it.policy).filter_map(|rule| walk::rule_path(rule)[0]).collect();
            let mut inner = BTreeSet::new();
            for node in walk::nodes(module) {
                let Node::Expr(expr) = node else { continue };
                if let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = expr {
                    inner.insert(refr.eidx());
                }
                let mut path = walk::path(if let Expr::Call { fcn, .. } = expr { fcn } else { expr });
                let Some(root) = path[0] else { continue };
                if let Expr::Call { params, .. } = expr {
                    let name = path.into_iter().flatten().collect::<Vec<_>>().join(".");
                    let own = root == "data" || imports.contains_key(root) || rules.contains(root);
                    if !own && name != "print" && !BUILTINS.contains_key(name.as_str()) {
                        survey.missing_functions.insert(name, u8::try_from(params.len()).unwrap_or(u8::MAX));
                    }
                } else if !inner.contains(&expr.eidx()) {
                    if let Some(imported) = imports.get(root) {
                        path.splice(..1, imported.iter().copied());
                    }
                    survey.inventory.note(&path);
                }
            }
        }
        survey
    }
}

impl InventoryUse {
    fn note(&mut self, path: &[Option<&str>]) {
        let kind = match path {
            [Some("data"), Some("inventory"), Some("cluster"), _, kind, ..]
            | [Some("data"), Some("inventory"), Some("namespace"), _, _, kind, ..] => *kind,
            [Some("data")] | [Some("data"), Some("inventory") | None, ..] => None,
            _ => return,
        };
        match (&mut *self, kind) {
            (Self::Any, _) | (_, None) => *self = Self::Any,
            (Self::None, Some(kind)) => *self = Self::Kinds([kind.to_owned()].into()),
            (Self::Kinds(kinds), Some(kind)) => drop(kinds.insert(kind.to_owned())),
        }
    }
}
