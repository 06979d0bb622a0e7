//! A ClusterPolicy or a Policy, compiled.

use gatehouse_cel_policy::{FailurePolicy, MatchConditions, env};
use gatehouse_model::{
    Action, GroupKind, InputError, Json, Object, Origin, PolicyInfo, Provenance, RuleInfo, RuleType, Snapshot, Source,
};
use itertools::Itertools;

use crate::action::Enforcement;
use crate::field::{Field, Read};
use crate::generate::Generate;
use crate::guard::Guard;
use crate::mutate::Mutate;
use crate::validate::Validate;
use crate::{Filter, KindPattern, Match, POLICY, autogen};

#[derive(Debug)]
pub struct Policy {
    pub object: Object,
    /// As reports spell it.
    pub name: String,
    /// Empty for a ClusterPolicy.
    pub namespace: String,
    pub rules: Vec<Rule>,
    pub match_conditions: MatchConditions,
    pub failure_policy: FailurePolicy,
    pub admission: bool,
    pub background: bool,
    pub emit_warning: bool,
    /// `applyRules: One`.
    pub first_only: bool,
}

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub matches: Match,
    pub exclude: Match,
    pub guard: Guard,
    pub body: Body,
    /// For a rule that autogen made: the kinds that it is for.
    pub derived_for: Vec<&'static str>,
    /// The kinds that autogen made other rules for out of this one.
    pub delegates: Vec<&'static str>,
    /// The places of the exceptions that name it.
    pub exceptions: Vec<usize>,
}

#[derive(Debug)]
pub enum Body {
    Validate(Validate),
    Mutate(Mutate),
    Generate(Generate),
}

const SPEC: [&str; 15] = [
    "admission",
    "applyRules",
    "background",
    "emitWarning",
    "failurePolicy",
    "generateExisting",
    "generateExistingOnPolicyUpdate",
    "mutateExistingOnPolicyUpdate",
    "rules",
    "schemaValidation",
    "useServerSideApply",
    "validationFailureAction",
    "validationFailureActionOverrides",
    "webhookConfiguration",
    "webhookTimeoutSeconds",
];
const BODIES: [&str; 4] = ["validate", "mutate", "generate", "verifyImages"];
const RULE: [&str; 9] = [
    "celPreconditions",
    "context",
    "exclude",
    "imageExtractors",
    "match",
    "name",
    "preconditions",
    "reportProperties",
    "skipBackgroundRequests",
];

impl Rule {
    fn read(field: &Field<'_>, enforcement: &Enforcement) -> Read<Self> {
        let name = field.only(&[&RULE[..], &BODIES].concat())?.get("name").required_text()?.into();
        let matches = Match::read(&field.get("match"))?;
        if matches.filters.is_empty() {
            return Err(field.get("match").error("must say what the rule is about"));
        }
        let inherit = |mut own: Validate| {
            own.enforcement.inherit(enforcement);
            own
        };
        let (exclude, guard) = (Match::read(&field.get("exclude"))?, Guard::read(field)?);
        let body = match field.one_of(&BODIES)? {
            "validate" => Body::Validate(inherit(Validate::read(field)?)),
            "verifyImages" => Body::Validate(inherit(Validate::read_images(field)?)),
            "mutate" => Body::Mutate(Mutate::read(field)?),
            _ => Body::Generate(Generate::read(field)?),
        };
        let (derived_for, delegates, exceptions) = Default::default();
        Ok(Self { name, matches, exclude, guard, body, derived_for, delegates, exceptions })
    }

    /// The kinds whose stored objects it can match. Plain files may hold objects without their CRD.
    fn kinds(&self, state: &Snapshot) -> Vec<GroupKind> {
        let every = self.matches.kinds().next().is_none().then(|| KindPattern::parse("*"));
        let patterns = self.matches.kinds().chain(&every).filter(|kind| matches!(&*kind.subresource, "" | "*"));
        let kinds = patterns.flat_map(|pattern| {
            let held = state.kinds().filter(|kind| kind.kind == pattern.kind && pattern.names_group(&kind.group));
            pattern.expand(state.discovery()).into_iter().chain(held.cloned())
        });
        kinds.sorted().dedup().collect()
    }
}

/// Refuses a kind that the cluster lacks. Plain files may lack a CRD, so there only a slip for a known kind counts.
fn check_kinds(rule: &Field<'_>, state: &Snapshot) -> Read<()> {
    let discovery = state.discovery();
    let check = |field: &Field<'_>| {
        let pattern = KindPattern::parse(field.text()?);
        let known = !discovery.named(&pattern.kind).is_empty() || state.kinds().any(|kind| kind.kind == pattern.kind);
        if known || pattern.kind.contains(['*', '?']) {
            return Ok(());
        }
        let kind = &pattern.kind;
        match pattern.slip_for(discovery) {
            Some(meant) => {
                Err(field.error(format!("there is no kind {kind:?} (did you mean {meant:?}? If not, add its CRD)")))
            }
            None if state.provenance() == Provenance::Files || !discovery.broken_groups.is_empty() => Ok(()),
            None => Err(field.error(format!("the cluster has no kind {kind:?}"))),
        }
    };
    let check_filter = |filter: &Field<'_>| filter.get("resources").get("kinds").each(check).map(drop);
    for block in [rule.get("match"), rule.get("exclude")] {
        check_filter(&block)?;
        block.get("any").each(check_filter)?;
        block.get("all").each(check_filter)?;
    }
    Ok(())
}

impl Policy {
    /// Each broken rule gives one error.
    pub fn compile(object: &Object, state: &Snapshot) -> Result<Self, Vec<InputError>> {
        let spec = Field::spec(object);
        let (mut policy, enforcement) = Self::read_settings(&spec).map_err(|error| vec![error])?;
        let written = spec.get("rules").each(|rule| Ok(rule.clone())).map_err(|error| vec![error])?;
        let read = |(place, field): (usize, &Field<'_>)| {
            let rule = Rule::read(field, &enforcement)?;
            if written[..place].iter().any(|earlier| earlier.value["name"] == rule.name) {
                return Err(field.get("name").error("another rule has this name"));
            }
            if matches!(object.origin(), Origin::File { .. }) {
                check_kinds(field, state)?;
            }
            Ok(rule)
        };
        let errors: Vec<InputError>;
        (policy.rules, errors) = written.iter().enumerate().map(read).partition_result();
        if !errors.is_empty() {
            return Err(errors);
        }
        let derived = autogen::derive(object.json());
        for autogen::Derived { from, rule, kinds } in &derived {
            let rule = Rule::read(&Field { value: rule, ..written[*from].clone() }, &enforcement)
                .map_err(|error| vec![error])?;
            policy.rules[*from].delegates.extend(kinds);
            policy.rules.push(Rule { derived_for: kinds.clone(), ..rule });
        }
        // Derived rules that were saved with the policy give way to fresh ones.
        policy
            .rules
            .retain(|rule| derived.is_empty() || !rule.derived_for.is_empty() || !rule.name.starts_with("autogen-"));
        policy.background &= !policy.reads_requester();
        Ok(policy)
    }

    fn read_settings(spec: &Field<'_>) -> Read<(Self, Enforcement)> {
        let (object, webhook) = (spec.only(&SPEC)?.object, spec.get("webhookConfiguration"));
        if spec.value["rules"].items().is_empty() {
            return Err(spec.get("rules").error("a policy needs at least one rule"));
        }
        let conditions =
            webhook.only(&["failurePolicy", "timeoutSeconds", "matchConditions"])?.given("matchConditions");
        let conditions = conditions.map(|list| {
            MatchConditions::compile(&env(), list.value, &list.path).map_err(|problems| list.first_of(problems))
        });
        let on_failure = |owner: &Field<'_>| {
            owner.get("failurePolicy").choice(&[("Fail", FailurePolicy::Fail), ("Ignore", FailurePolicy::Ignore)])
        };
        let namespace = Some(object.namespace()).filter(|namespace| !namespace.is_empty()).unwrap_or("default");
        let policy = Self {
            object: object.clone(),
            name: crate::qualified_name(object),
            namespace: if object.is(&POLICY) { namespace.into() } else { String::new() },
            rules: Vec::new(),
            match_conditions: conditions.transpose()?.unwrap_or_default(),
            failure_policy: on_failure(&webhook)?.or(on_failure(spec)?).unwrap_or_default(),
            admission: spec.get("admission").flag()?.unwrap_or(true),
            background: spec.get("background").flag()?.unwrap_or(true),
            emit_warning: spec.get("emitWarning").flag()?.unwrap_or(false),
            first_only: spec.get("applyRules").choice(&[("All", false), ("One", true)])?.unwrap_or(false),
        };
        Ok((policy, Enforcement::read(spec, "validationFailureAction")?))
    }

    /// A background scan has no requester, so it leaves such a policy out.
    fn reads_requester(&self) -> bool {
        let mut filters = self.rules.iter().flat_map(|rule| rule.matches.filters.iter().chain(&rule.exclude.filters));
        let variables = || self.object.raw().split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
        let about_user = |text: &str| {
            ["request.userInfo", "request.roles", "request.clusterRoles"].iter().any(|name| text.contains(name))
                || text.trim_start().starts_with("serviceAccountName")
        };
        filters.any(Filter::names_requesters) || variables().any(about_user)
    }

    /// What a violation of a rule that audits or enforces does.
    pub fn effect_of(&self, action: Action) -> Action {
        if action == Action::Audit && self.emit_warning { Action::Warn } else { action }
    }

    pub fn info(&self, state: &Snapshot) -> PolicyInfo {
        let annotation = |key: &str| self.object.json()["metadata"]["annotations"][key].as_str();
        let rule = |rule: &Rule| {
            let (rule_type, action) = match &rule.body {
                Body::Validate(body) => {
                    (RuleType::Validate, self.effect_of(body.enforcement.action.unwrap_or(Action::Audit)))
                }
                Body::Mutate(_) => (RuleType::Mutate, Action::Audit),
                Body::Generate(_) => (RuleType::Generate, Action::Audit),
            };
            RuleInfo { name: rule.name.clone(), rule_type, action, kinds: rule.kinds(state), binding: None }
        };
        PolicyInfo {
            source: Source::Kyverno,
            name: self.name.clone(),
            object: self.object.clone(),
            parts: Vec::new(),
            severity: annotation("policies.kyverno.io/severity").and_then(|severity| severity.parse().ok()),
            category: annotation("policies.kyverno.io/category").map(Into::into),
            rules: self.rules.iter().map(rule).collect(),
        }
    }
}
