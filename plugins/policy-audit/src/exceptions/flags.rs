//! What can be wrong with an exception.

use gatehouse_common::render::count;
use gatehouse_kyverno::{CEL_EXCEPTION, Exception, ExceptionScope, Settings, written_rule};
use gatehouse_model::selector::wildcard;
use gatehouse_model::{Json, Object, PolicyInfo, Severity, suggest};
use jiff::Timestamp;

use super::coverage::Usage;
use super::scope::{self, Breadth};
use super::{Exclude, expiry};
use crate::issues::Issue;
use crate::output::some_of;

pub struct Facts<'a> {
    pub policies: &'a [&'a PolicyInfo],
    pub settings: &'a Settings,
    pub now: Timestamp,
    /// Set when something could not be read, so that absence proves nothing.
    pub gap: Option<&'a String>,
}

/// Each with its flag, which an undecided one lacks.
type Raised = Vec<(Option<&'static str>, Issue)>;

struct Flags<'a> {
    object: &'a Object,
    raised: Raised,
}

impl Flags<'_> {
    fn raise(&mut self, flag: &'static str, severity: Severity, message: impl Into<String>) -> &mut Issue {
        let issue = Issue::new(&format!("exception-{flag}"), severity, self.object, message);
        &mut self.raised.push_mut((Some(flag), issue)).1
    }

    fn undecided(&mut self, flag: &str, severity: Severity, reason: &str) {
        self.raised.push((None, Issue::undecided(&format!("exception-{flag}"), severity, Some(self.object), reason)));
    }
}

pub fn of_exception(exception: &Exception, usage: &Usage, facts: &Facts<'_>) -> Raised {
    let mut flags = Flags { object: &exception.object, raised: Vec::new() };
    let aims_well = aim(exception, facts, &mut flags);
    ignored(exception, facts.settings, &mut flags);
    if let Some((end, key)) = expiry::of(&exception.object).filter(|(end, _)| *end < facts.now) {
        let issue = flags.raise(
            "expired",
            Severity::Medium,
            format!("it was to end on {}, and is still there", end.strftime("%F")),
        );
        issue.evidence(format!("{key} says so")).fix("delete it, or approve it again with a new date");
    }
    too_broad(exception, usage, &mut flags);
    missing_autogen(exception, usage, facts, &mut flags);
    if aims_well {
        unused(exception, usage, facts, &mut flags);
    }
    flags.raised
}

fn target<'a>(exception: &Exception, name: &str, facts: &Facts<'a>) -> Option<&'a PolicyInfo> {
    // An exception of one API group never applies to a policy of the other.
    facts
        .policies
        .iter()
        .copied()
        .find(|policy| policy.name == name && policy.object.group() == exception.object.group())
}

/// Says whether any of what it names exists.
fn aim(exception: &Exception, facts: &Facts<'_>, flags: &mut Flags<'_>) -> bool {
    let mut hits = false;
    for wanted in &exception.targets {
        let name = &wanted.policy;
        let Some(policy) = target(exception, name, facts) else {
            if let Some(gap) = facts.gap {
                flags.undecided("missing-policy", Severity::Medium, gap);
                continue;
            }
            let hint = suggest::hint(
                name,
                facts.policies.iter().map(|policy| policy.name.as_str()).filter(|other| other != name),
            );
            let issue = flags.raise(
                "missing-policy",
                Severity::Medium,
                format!("there is no policy {name} in {}{hint}", exception.object.group()),
            );
            issue.part(name).fix("correct the name (a namespaced Policy is NAMESPACE/NAME), or delete the exception");
            continue;
        };
        let rules = || policy.rules.iter().map(|rule| rule.name.as_str());
        let exists = |pattern: &&String| rules().any(|rule| wildcard(pattern, rule));
        let (real, missing): (Vec<_>, Vec<_>) = wanted.rules.iter().partition(exists);
        hits |= !real.is_empty();
        // Naming an autogen form that is turned off does no harm.
        for rule in missing.into_iter().filter(|rule| !rules().any(|real| real == written_rule(rule))) {
            let message = format!("policy {name} has no rule {rule}{}", suggest::hint(rule, rules()));
            let issue = flags.raise("missing-rule", Severity::Medium, message);
            issue
                .part(format!("{name}/{rule}"))
                .evidence(format!("its rules: {}", some_of(&Vec::from_iter(rules()))))
                .fix("correct ruleNames");
        }
    }
    hits
}

fn ignored(exception: &Exception, settings: &Settings, flags: &mut Flags<'_>) {
    let (why, fix) = match &settings.exceptions {
        _ if exception.enabled => return,
        ExceptionScope::Namespace(only) => {
            (format!("takes exceptions only from namespace {only}"), format!("move it to namespace {only}"))
        }
        _ => (
            "has exceptions off".into(),
            "start Kyverno with --enablePolicyException=true and an --exceptionNamespace".into(),
        ),
    };
    let issue = flags.raise("ignored", Severity::High, format!("it does nothing: this install {why}")).fix(fix);
    settings
        .controller
        .iter()
        .for_each(|controller| _ = issue.evidence(format!("the arguments of {} say so", controller.id())));
}

fn too_broad(exception: &Exception, usage: &Usage, flags: &mut Flags<'_>) {
    let (spec, is_cel) = (&exception.object.json()["spec"], exception.object.is(&CEL_EXCEPTION));
    let lists_values = ["images", "allowedValues"].iter().any(|key| !spec[*key].items().is_empty());
    let breadth = if exception.conditional || lists_values { Breadth::Narrow } else { scope::breadth(&spec["match"]) };
    let every_rule = exception.targets.iter().any(|target| !is_cel && target.rules.iter().any(|rule| rule == "*"));
    let (severity, message, fix) = match breadth {
        Breadth::Cluster => (Severity::High, "it covers the whole cluster", "name the objects that need it"),
        Breadth::Namespaces => (
            Severity::Medium,
            "it covers whole namespaces, and whatever is put there later",
            "name the objects that need it",
        ),
        Breadth::Narrow if every_rule => {
            (Severity::Low, "it lifts every rule, and any that is added later", "name the rules")
        }
        Breadth::Narrow => return,
    };
    let needed = usage.covers.iter().filter(|covered| covered.needed == Some(true)).count();
    let evidence = format!(
        "it matches {}, which is {} now, {needed} of them in need of it",
        scope::of_exception(&exception.object),
        count(usage.covers.len(), "object")
    );
    flags.raise("too-broad", severity, message).field("spec.match").evidence(evidence).fix(fix);
}

fn missing_autogen(exception: &Exception, usage: &Usage, facts: &Facts<'_>, flags: &mut Flags<'_>) {
    let mut lacking: Vec<&str> = usage.half_covered.iter().map(|(_, rule)| rule.as_str()).collect();
    let kinds: Vec<_> = exception.matches.filters.iter().flat_map(|filter| &filter.kinds).collect();
    for policy in exception.targets.iter().filter_map(|wanted| target(exception, &wanted.policy, facts)) {
        let unnamed = policy.rules.iter().filter(|rule| {
            let matches_kind =
                rule.kinds.iter().any(|kind| kinds.iter().any(|pattern| wildcard(&pattern.kind, &kind.kind)));
            matches_kind
                && !exception.names(&policy.name, &rule.name)
                && exception.names(&policy.name, written_rule(&rule.name))
        });
        lacking.extend(unnamed.map(|rule| rule.name.as_str()));
    }
    lacking.sort_unstable();
    lacking.dedup();
    if !lacking.is_empty() {
        let issue =
            flags.raise("missing-autogen", Severity::Medium, "it covers Pods and not the workloads that make them");
        issue
            .field("spec.exceptions")
            .fix(format!("name {} in ruleNames, and the workloads' kinds in match", lacking.join(" and ")));
        usage
            .half_covered
            .iter()
            .take(5)
            .for_each(|(object, rule)| _ = issue.evidence(format!("{object} still fails {rule}")));
    }
}

fn unused(exception: &Exception, usage: &Usage, facts: &Facts<'_>, flags: &mut Flags<'_>) {
    let policies = exception.targets.iter().filter_map(|wanted| target(exception, &wanted.policy, facts));
    let mut rules = policies.flat_map(|policy| policy.object.json()["spec"]["rules"].items());
    let per_request = scope::depends_on_request(&exception.object.json()["spec"]["match"])
        || rules.any(|rule| scope::depends_on_request(&rule["match"]));
    if per_request || usage.covers.iter().any(|covered| covered.needed == Some(true)) {
        return;
    }
    if let Some(reason) = usage.doubt.as_ref().or(facts.gap) {
        return flags.undecided("unused", Severity::Low, reason);
    }
    let evidence = match usage.covers.len() {
        0 => "it covers nothing that exists".into(),
        covered => format!("what it covers ({}) would pass without it", count(covered, "object")),
    };
    flags.raise("unused", Severity::Low, "nothing needs it").evidence(evidence).fix("delete it");
}

/// Excluding a namespace is how policies keep out of kube-system, so that alone is not flagged.
pub fn of_exclude(exclude: &Exclude<'_>, usage: &Usage, facts: &Facts<'_>) -> Raised {
    let mut flags = Flags { object: &exclude.policy.object, raised: Vec::new() };
    let (rule, scope) = (exclude.rule, scope::of_block(exclude.block));
    let has_wildcard = scope::filters(exclude.block).any(|filter| {
        ["namespaces", "names"].iter().any(|key| filter["resources"][*key].texts().any(|pattern| pattern == "*"))
    });
    let issue = if has_wildcard && scope::breadth(exclude.block) == Breadth::Cluster {
        flags
            .raise("too-broad", Severity::High, format!("the exclude of rule {rule} covers the whole cluster"))
            .fix("name what it is for")
    } else if usage.covers.is_empty() && facts.gap.is_none() && !scope::depends_on_request(exclude.block) {
        flags
            .raise("unused", Severity::Info, format!("the exclude of rule {rule} covers nothing that exists"))
            .fix("remove it, unless it is a precaution")
    } else {
        return flags.raised;
    };
    issue.part(rule).field(&exclude.field).evidence(format!("it matches {scope}"));
    flags.raised
}
