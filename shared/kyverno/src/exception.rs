//! PolicyExceptions of both API groups.

use std::sync::Arc;

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Context, Json, Mode, Object, Request};

use crate::cel_kinds::CelPolicies;
use crate::condition::Conditions;
use crate::context::Scope;
use crate::fault::Fault;
use crate::field::{Field, Read};
use crate::matching::{Known, Match, Place};
use crate::validate::Exclusion;
use crate::{CEL_EXCEPTION, Settings};

pub struct Exception {
    pub object: Object,
    /// `namespace/name`, equal to [`gatehouse_model::step::Skipped::Exception`].
    pub name: String,
    pub targets: Vec<ExceptionTarget>,
    /// Empty for the CEL kinds' exceptions, which have only conditions.
    pub matches: Match,
    /// Whether it has `conditions` or `matchConditions`.
    pub conditional: bool,
    /// False when the install's flags turn it off. See [`crate::Settings::exceptions`].
    pub enabled: bool,
    background: bool,
    conditions: Conditions,
    /// The CEL kinds evaluate their own exceptions.
    cel: Option<Arc<CelPolicies>>,
    /// With some, it lifts only these controls of a `podSecurity` rule.
    pub(crate) pod_security: Vec<Exclusion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExceptionTarget {
    /// As steps spell it.
    pub policy: String,
    /// Patterns with wildcards. For the CEL kinds, which have no rules, this is `*`.
    pub rules: Vec<String>,
}

impl Exception {
    pub(crate) fn read(object: &Object, settings: &Settings, cel: &Arc<CelPolicies>) -> Read<Self> {
        let spec = Field::spec(object);
        let blank = Self {
            object: object.clone(),
            name: crate::qualified_name(object),
            targets: Vec::new(),
            matches: Match::default(),
            conditional: !spec.value["conditions"].is_null() || !spec.value["matchConditions"].items().is_empty(),
            enabled: settings.exceptions.admits(object.namespace()),
            background: spec.value["background"] != false,
            conditions: Conditions::default(),
            cel: object.is(&CEL_EXCEPTION).then(|| cel.clone()),
            pod_security: Vec::new(),
        };
        if blank.cel.is_some() {
            let target = |reference: &serde_json::Value| {
                let (name, namespaced) = (reference["name"].text(), reference["kind"].text().starts_with("Namespaced"));
                let policy = if namespaced { format!("{}/{name}", object.namespace()) } else { name.into() };
                ExceptionTarget { policy, rules: vec!["*".into()] }
            };
            return Ok(Self { targets: spec.value["policyRefs"].items().iter().map(target).collect(), ..blank });
        }
        spec.only(&["background", "conditions", "exceptions", "match", "podSecurity"])?.first_given(&["exceptions"])?;
        spec.first_given(&["match"])?;
        let targets = spec.get("exceptions").each(|target| {
            let policy = target.only(&["policyName", "ruleNames"])?.get("policyName").required_text()?.into();
            Ok(ExceptionTarget { policy, rules: target.get("ruleNames").texts()? })
        })?;
        spec.get("match").only(&["any", "all"])?;
        Ok(Self {
            targets,
            matches: Match::read(&spec.get("match"))?,
            conditions: Conditions::read(&spec.get("conditions"))?,
            pod_security: spec.get("podSecurity").each(Exclusion::read)?,
            ..blank
        })
    }

    pub(crate) fn names_of<'e>(exceptions: &[&'e Self]) -> Vec<&'e str> {
        exceptions.iter().map(|exception| exception.name.as_str()).collect()
    }

    pub fn names(&self, policy: &str, rule: &str) -> bool {
        let names_rule = |target: &ExceptionTarget| target.rules.iter().any(|pattern| wildcard(pattern, rule));
        self.targets.iter().any(|target| target.policy == policy && names_rule(target))
    }

    /// Whether its match block and conditions hold for the request. `Err` says why that is unknown.
    pub fn covers(&self, request: &Request, context: &Context<'_>) -> Result<bool, String> {
        match &self.cel {
            Some(cel) => cel.exception_covers(&self.object, request, context),
            None => self.holds(&Scope::new(request, *context, &Settings::default(), None)),
        }
    }

    /// Whether it takes effect here. Its conditions can read the rule's context.
    pub(crate) fn covers_in(&self, scope: &Scope<'_>) -> Known {
        if self.background || scope.context().mode == Mode::Admission { self.holds(scope) } else { Ok(false) }
    }

    fn holds(&self, scope: &Scope<'_>) -> Known {
        let matches = self.matches.matches(scope.request(), scope.context(), Place::Exception);
        if matches == Ok(false) {
            return matches;
        }
        match self.conditions.evaluate(scope) {
            Ok((true, _)) => matches,
            Err(Fault::Unknown(reason)) => Err(reason),
            _ => Ok(false),
        }
    }
}
