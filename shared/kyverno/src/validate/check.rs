//! `pattern`, `anyPattern`, `deny` and `foreach`, with Kyverno's messages.

use gatehouse_model::{Operation, Outcome, Step};
use itertools::Itertools;

use crate::condition::Conditions;
use crate::context::Scope;
use crate::fault::{Eval, Fault, tolerate};
use crate::field::{Field, Read};
use crate::guard::Loop;
use crate::outcome::{fail, pass, skip};
use crate::path::Path;
use crate::pattern::{Mismatch, Pattern};
use crate::template::{Prepared, Template};
use crate::val::Val;

#[derive(Debug)]
pub enum Check {
    Pattern(Prepared<Pattern>),
    AnyPattern(Prepared<Vec<Pattern>>),
    Deny(Conditions),
    Each(Vec<Each>),
}

#[derive(Debug)]
pub struct Each {
    head: Loop,
    /// Whether patterns apply to the element rather than the object. By default they do if it is a map.
    element_scope: Option<bool>,
    body: Check,
}

#[derive(Debug)]
pub struct Wording {
    rule: String,
    written: String,
    message: Template,
    passed: String,
}

/// Where a check runs.
#[derive(Clone, Copy)]
struct Site<'s, 'a> {
    wording: &'s Wording,
    scope: &'s Scope<'a>,
    element: Option<&'s Val<'a>>,
    nesting: usize,
}

impl Wording {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let (name, message) = (rule.get("name").text()?, rule.get("validate").get("message"));
        let (written, passed) = (message.text()?.into(), format!("validation rule '{name}' passed."));
        Ok(Self { rule: name.into(), written, message: Template::read(&message)?, passed })
    }

    /// A message that cannot be filled in changes no verdict, so it is shown as it was written.
    fn message(&self, scope: &Scope<'_>) -> String {
        let rendered = self.message.render(scope).ok();
        rendered.as_ref().and_then(Val::as_str).unwrap_or(&self.written).into()
    }

    fn invalid(&self, scope: &Scope<'_>, detail: impl std::fmt::Display) -> String {
        match self.message(scope) {
            message if message.is_empty() => format!("validation error: {detail}"),
            message => format!("validation error: {}. {detail}", message.strip_suffix('.').unwrap_or(&message)),
        }
    }

    /// `said` has the messages of the conditions that held.
    fn denied(&self, scope: &Scope<'_>, said: &str) -> String {
        let rendered = Template::of_text(said).and_then(|said| said.render(scope)).ok();
        let (own, said) = (self.message(scope), rendered.as_ref().and_then(Val::as_str).unwrap_or(said));
        match [own.as_str(), said].into_iter().filter(|part| !part.is_empty()).join("; ") {
            nothing if nothing.is_empty() => format!("validation error: rule {} failed", self.rule),
            message => message,
        }
    }
}

impl Check {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        let key = field.one_of(&["pattern", "anyPattern", "deny", "foreach"])?;
        let body = field.get(key);
        Ok(match key {
            "pattern" => Self::Pattern(Prepared::read(&body)?),
            "anyPattern" => Self::AnyPattern(Prepared::read(&body)?),
            "deny" => Self::Deny(Conditions::read(&body.only(&["conditions"])?.get("conditions"))?),
            _ => Self::Each(body.each(|each| {
                let head = Loop::read(each, &["elementScope", "pattern", "anyPattern", "deny", "foreach"])?;
                Ok(Each { head, element_scope: each.get("elementScope").flag()?, body: Self::read(each)? })
            })?),
        })
    }

    pub fn run<'a>(&'a self, wording: &Wording, scope: &Scope<'a>) -> Eval<Option<Step>> {
        self.at(Site { wording, scope, element: None, nesting: 0 })
    }

    fn at<'a>(&'a self, site: Site<'_, 'a>) -> Eval<Option<Step>> {
        let Site { wording, scope, .. } = site;
        let unsubstituted = |fault: Fault| fault.during("variable substitution failed");
        match self {
            Self::Pattern(pattern) => pattern.with(scope, |pattern| site.pattern(pattern)).map_err(unsubstituted)?,
            Self::AnyPattern(patterns) => patterns.with(scope, |any| site.any_pattern(any)).map_err(unsubstituted)?,
            Self::Deny(conditions) => {
                match conditions.evaluate(scope).map_err(|fault| fault.during("failed to check deny conditions"))? {
                    (true, said) => Ok(Some(Step { field: site.field(""), ..fail(wording.denied(scope, &said)) })),
                    (false, _) => Ok(Some(pass(&wording.passed))),
                }
            }
            Self::Each(loops) => {
                let mut applied = false;
                for each in loops {
                    if let Some(stop) = each.run(site, &mut applied)? {
                        return Ok(Some(Step { message: format!("validation failure: {}", stop.message), ..stop }));
                    }
                }
                Ok(applied.then(|| pass("rule passed")))
            }
        }
    }
}

impl Each {
    /// The step of the element that ends the rule, if one does.
    fn run<'a>(&'a self, site: Site<'_, 'a>, applied: &mut bool) -> Eval<Option<Step>> {
        let elements = tolerate(self.head.elements(site.scope))?.unwrap_or_default();
        let mut unknown = None;
        for (place, element) in elements.iter().enumerate() {
            if self.element_scope == Some(true) && !matches!(element.1, Val::Map(_)) {
                let why = "cannot use elementScope=true foreach rules for elements that are not maps";
                let types = format!("expected type=map got type={}", element.1.go_type());
                return Err(Fault::Error(format!("failed to process foreach: {why}, {types}")));
            }
            match self.element(site, element) {
                Ok(Some(step)) if step.outcome == Outcome::Fail => return Ok(Some(step)),
                Ok(step) => *applied |= step.is_some_and(|step| step.outcome == Outcome::Pass),
                // A later element may still fail the rule for certain.
                Err(fault @ Fault::Unknown(_)) => {
                    unknown = site.scope.budget().spend(0).map(|()| unknown.or(Some(fault)))?
                }
                // Kyverno passes over an error in any element but the last.
                Err(fault) if place + 1 == elements.len() => {
                    return Err(unknown.unwrap_or(fault.during("validation failure")));
                }
                Err(_) => {}
            }
        }
        unknown.map_or(Ok(None), Err)
    }

    fn element<'a>(&'a self, site: Site<'_, 'a>, element: &(usize, Val<'a>)) -> Eval<Option<Step>> {
        let is_map = matches!(element.1, Val::Map(_));
        let Some(scope) = self.head.enter(site.scope, element, site.nesting)? else { return Ok(None) };
        let element = if self.element_scope.unwrap_or(is_map) { Some(&element.1) } else { site.element };
        self.body.at(Site { scope: &scope, element, nesting: site.nesting + 1, ..site })
    }
}

impl<'a> Site<'_, 'a> {
    /// What patterns are held against. An object that is being deleted is not checked.
    fn subject(&self) -> Option<Val<'a>> {
        let request = self.scope.request();
        self.element.cloned().or_else(|| (request.operation != Operation::Delete).then(|| (&request.object).into()))
    }

    /// The object's field for one of the subject's.
    fn field(&self, below: &str) -> Option<String> {
        let Some(element) = self.element else { return (!below.is_empty()).then(|| below.into()) };
        let own = Path::default().find(element, self.scope.request().subject())?;
        let dot = if own.is_empty() || below.is_empty() || below.starts_with('[') { "" } else { "." };
        Some(format!("{own}{dot}{below}")).filter(|field| !field.is_empty())
    }

    fn pattern(&self, pattern: &Pattern) -> Eval<Option<Step>> {
        let (Self { wording, scope, .. }, Some(subject)) = (self, self.subject()) else { return Ok(None) };
        let rule = &wording.rule;
        Ok(Some(match pattern.mismatch(&subject, scope.budget())? {
            None => pass(&wording.passed),
            Some(Mismatch::Skip(why)) => skip(why),
            Some(Mismatch::Fail { pointer, field }) => {
                let message = wording.invalid(scope, format_args!("rule {rule} failed at path {pointer}"));
                Step { field: self.field(&field), ..fail(message) }
            }
            Some(Mismatch::Error(why)) => {
                return Err(Fault::Error(wording.invalid(scope, format_args!("rule {rule} execution error: {why}"))));
            }
        }))
    }

    fn any_pattern(&self, patterns: &[Pattern]) -> Eval<Option<Step>> {
        let (Self { wording, scope, .. }, Some(subject)) = (self, self.subject()) else { return Ok(None) };
        let rule = &wording.rule;
        let (mut failed, mut skipped, mut first_field) = (Vec::new(), Vec::new(), None);
        for (index, pattern) in patterns.iter().enumerate() {
            match pattern.mismatch(&subject, scope.budget())? {
                None => return Ok(Some(pass(format!("validation rule '{rule}' anyPattern[{index}] passed.")))),
                Some(Mismatch::Skip(why)) => skipped.push(format!("rule {rule}[{index}] skipped: {why}")),
                Some(Mismatch::Error(why)) => failed.push(format!("rule {rule}[{index}] failed: {why}")),
                Some(Mismatch::Fail { pointer, field }) => {
                    failed.push(format!("rule {rule}[{index}] failed at path {pointer}"));
                    first_field.get_or_insert(field);
                }
            }
        }
        Ok(Some(match (failed.is_empty(), skipped.is_empty()) {
            (false, _) => {
                let field = self.field(&first_field.unwrap_or_default());
                Step { field, ..fail(wording.invalid(scope, failed.join(" "))) }
            }
            (true, false) => skip(skipped.join(" ")),
            (true, true) => pass(&wording.written),
        }))
    }
}
