//! `validate` and `verifyImages` rules.

mod cel;
mod check;
mod images;
mod pod_security;

use gatehouse_model::{Operation, Step};

use self::cel::Cel;
use self::check::{Check, Wording};
use self::images::Images;
pub use self::pod_security::Exclusion;
use self::pod_security::PodSecurity;
use crate::action::Enforcement;
use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::{Exception, outcome};

#[derive(Debug)]
pub struct Validate {
    pub enforcement: Enforcement,
    /// Whether an update gets through when the object failed the rule before it too.
    pub allows_existing: bool,
    method: Method,
}

#[derive(Debug)]
enum Method {
    Check(Check, Wording),
    PodSecurity(PodSecurity),
    Cel(Cel),
    Images(Images),
    /// Holds what it is that we do not simulate.
    Unknown(&'static str),
}

const METHODS: [&str; 8] = ["pattern", "anyPattern", "deny", "foreach", "podSecurity", "cel", "manifests", "assert"];

impl Validate {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let field = rule.get("validate");
        let settings = ["message", "failureAction", "failureActionOverrides", "allowExistingViolations"];
        let method = match field.only(&[&METHODS[..], &settings].concat())?.one_of(&METHODS)? {
            "podSecurity" => Method::PodSecurity(PodSecurity::read(&field.get("podSecurity"))?),
            "cel" => Method::Cel(Cel::read(rule)?),
            "manifests" => Method::Unknown("the rule verifies the manifest's signature"),
            "assert" => Method::Unknown("validate.assert is not simulated"),
            _ => Method::Check(Check::read(&field)?, Wording::read(rule)?),
        };
        let allows_existing = field.get("allowExistingViolations").flag()?.unwrap_or(true);
        Ok(Self {
            enforcement: Enforcement::read(&field, "failureAction")?,
            allows_existing: allows_existing && !matches!(method, Method::Cel(_)),
            method,
        })
    }

    pub fn read_images(rule: &Field<'_>) -> Read<Self> {
        let list = rule.get("verifyImages");
        let enforcement = list.each(|entry| Enforcement::read(entry, "failureAction"))?.into_iter().next();
        let method = Method::Images(Images::read(rule)?);
        Ok(Self { enforcement: enforcement.unwrap_or_default(), allows_existing: false, method })
    }

    /// `None` when the rule finds nothing to check. `exceptions` are those that cover the request.
    pub fn run<'a>(&'a self, name: &str, scope: &Scope<'a>, exceptions: &[&Exception]) -> Eval<Option<Step>> {
        let deleting = scope.request().operation == Operation::Delete;
        match &self.method {
            Method::PodSecurity(_) | Method::Images(_) if deleting => Ok(None),
            Method::PodSecurity(standard) => standard.run(name, scope.request(), exceptions).map(Some),
            _ if !exceptions.is_empty() => Ok(Some(outcome::excepted(&Exception::names_of(exceptions)))),
            Method::Check(check, wording) => check.run(wording, scope),
            Method::Cel(cel) => cel.run(name, scope),
            Method::Images(images) => images.run(scope),
            Method::Unknown(what) => Err(Fault::Unknown((*what).into())),
        }
    }
}
