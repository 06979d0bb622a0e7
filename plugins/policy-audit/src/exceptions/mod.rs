//! Every PolicyException and inline `exclude`, what it covers now, and what is wrong with it.

mod coverage;
mod expiry;
mod flags;
mod scope;

use gatehouse_admission::Options;
use gatehouse_common::program::InputErrors;
use gatehouse_common::render::count;
use gatehouse_common::state::State;
use gatehouse_kyverno::{CEL_EXCEPTION, EXCEPTION, Kyverno};
use gatehouse_model::{Finding, Json, Object, ObjectRef, PolicyInfo, Severity, Snapshot, Source};
use serde::Serialize;
use serde_json::Value;

use self::coverage::{Coverage, Covered};
use crate::answer::{Answer, Known, Wanted};
use crate::issues::Issues;
use crate::observed::Observed;
use crate::output::{Page, some_of};
use crate::{estate, units};

/// The `exclude` block of one rule.
pub struct Exclude<'a> {
    pub policy: &'a PolicyInfo,
    pub rule: &'a str,
    pub field: String,
    pub block: &'a Value,
}

#[derive(Serialize)]
struct Entry {
    /// `PolicyException` or `exclude`.
    r#type: &'static str,
    /// The exception, or the policy that holds the exclude.
    object: ObjectRef,
    /// Each is `policy/rule`, or a policy alone.
    targets: Vec<String>,
    scope: String,
    covers: Vec<Covered>,
    flags: Vec<&'static str>,
}

pub struct Exceptions {
    entries: Vec<Entry>,
    issues: Issues,
    gaps: Vec<String>,
}

pub fn run(state: &mut State, namespace: &str) -> anyhow::Result<Exceptions> {
    let options = Options { explain: true, ..units::options(&[]) };
    let installed = estate::compile(state, &options)?;
    let kyverno = state.resolve(Kyverno::compile)?.map_err(InputErrors)?;
    let policies: Vec<&PolicyInfo> = installed.policies().filter(|policy| policy.source == Source::Kyverno).collect();
    let excludes: Vec<Exclude<'_>> = policies.iter().flat_map(|policy| excludes(policy)).collect();
    let targeted = |policy: &&&PolicyInfo| {
        kyverno.exceptions().iter().any(|exception| exception.targets.iter().any(|target| target.policy == policy.name))
            || excludes.iter().any(|exclude| exclude.policy.name == policy.name)
    };
    // Whether one is unused depends on every namespace, whichever holds it.
    let kinds = estate::with_workloads(estate::kinds_matched(
        state.snapshot(),
        policies.iter().filter(targeted).flat_map(|it| &it.rules),
    ));
    estate::load(state, &kinds, "")?;
    // Only with the exceptions out of the way does it show which of them anything needs.
    let bare = estate::compile_changed(state, &options, without_exceptions)?;
    let coverage = state.resolve(|state| {
        Coverage::of(
            &units::of(estate::objects(state, &kinds, ""), state),
            kyverno.exceptions(),
            &excludes,
            &bare,
            state,
        )
    })?;

    let gaps = estate::gaps(state.snapshot());
    let facts = flags::Facts {
        policies: &policies,
        settings: kyverno.settings(),
        now: Observed::time_of(state.snapshot()),
        gap: gaps.first(),
    };
    let (mut entries, mut issues) = (Vec::new(), Vec::new());
    for (exception, usage) in kyverno.exceptions().iter().zip(coverage.exceptions) {
        let raised = flags::of_exception(exception, &usage, &facts);
        let targets = exception.targets.iter().flat_map(|target| {
            target.rules.iter().map(|rule| {
                if exception.object.is(&CEL_EXCEPTION) {
                    target.policy.clone()
                } else {
                    format!("{}/{rule}", target.policy)
                }
            })
        });
        let scope = scope::of_exception(&exception.object);
        let covers = if exception.enabled { usage.covers } else { Vec::new() };
        entries.push((Entry::new("PolicyException", &exception.object, targets.collect(), scope, covers), raised));
    }
    for (exclude, usage) in excludes.iter().zip(coverage.excludes) {
        let raised = flags::of_exclude(exclude, &usage, &facts);
        let targets = vec![format!("{}/{}", exclude.policy.name, exclude.rule)];
        entries.push((
            Entry::new("exclude", &exclude.policy.object, targets, scope::of_block(exclude.block), usage.covers),
            raised,
        ));
    }
    let concerns = |entry: &Entry| {
        let mut places = entry.covers.iter().map(|covered| &covered.object).chain([&entry.object]);
        namespace.is_empty() || places.any(|object| object.namespace == namespace)
    };
    let entries = entries.into_iter().filter(|(entry, _)| concerns(entry)).map(|(mut entry, raised)| {
        entry.flags = raised.iter().filter_map(|(flag, _)| *flag).collect();
        entry.flags.dedup();
        issues.extend(raised.into_iter().map(|(_, issue)| issue));
        entry
    });
    Ok(Exceptions { entries: entries.collect(), issues: Issues::new(issues, ""), gaps })
}

impl Entry {
    fn new(r#type: &'static str, object: &Object, targets: Vec<String>, scope: String, covers: Vec<Covered>) -> Self {
        Self { r#type, object: object.id().clone(), targets, scope, covers, flags: Vec::new() }
    }
}

fn excludes(policy: &PolicyInfo) -> impl Iterator<Item = Exclude<'_>> {
    let rules = policy.object.json()["spec"]["rules"].items().iter().enumerate();
    let excluding = rules.filter(|(_, rule)| scope::filters(&rule["exclude"]).next().is_some());
    excluding.map(move |(index, rule)| Exclude {
        policy,
        rule: rule["name"].text(),
        field: format!("spec.rules[{index}].exclude"),
        block: &rule["exclude"],
    })
}

fn without_exceptions(state: &Snapshot) -> Snapshot {
    let mut bare = state.clone();
    for kind in [EXCEPTION, CEL_EXCEPTION] {
        for exception in state.seen(&kind, "") {
            bare.remove(&kind, exception.namespace(), exception.name());
        }
    }
    bare
}

#[derive(Serialize)]
struct Document<'a, Issues> {
    exceptions: &'a [Entry],
    #[serde(flatten)]
    issues: Issues,
}

impl Answer for Exceptions {
    const KIND: &'static str = "Exceptions";
    const FAIL_ON: Severity = Severity::Low;

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let status = gatehouse_model::finding::Status::Pass;
        let sound =
            self.entries.iter().filter(move |entry| entry.flags.is_empty() && wanted(status)).map(move |entry| {
                let message =
                    format!("exempts {} from {}", count(entry.covers.len(), "object"), entry.targets.join(", "));
                Finding { status, ..Finding::new(entry.r#type, Severity::Info, entry.object.clone(), message) }
            });
        self.issues.findings(wanted).chain(sound)
    }

    fn gaps(&self) -> &[String] {
        &self.gaps
    }

    fn excuse(&mut self, known: Known<'_>) {
        self.issues.excuse(known);
    }

    fn document(&self) -> impl Serialize {
        Document { exceptions: &self.entries, issues: self.issues.document() }
    }

    fn text(&self, page: &mut Page) {
        page.table(
            "",
            &["EXCEPTION", "POLICY", "COVERS NOW", "FLAGS", "SCOPE"],
            self.entries.iter().collect(),
            |entry| {
                let ObjectRef { namespace, name, .. } = &entry.object;
                let name = if entry.r#type == "exclude" { "(exclude)".into() } else { format!("{namespace}/{name}") };
                let written =
                    entry.targets.iter().filter(|target| !target.contains("/autogen-") || entry.targets.len() == 1);
                let covers: Vec<String> = entry.covers.iter().map(|covered| covered.object.to_string()).collect();
                let covers = match &covers[..] {
                    [only] => only.clone(),
                    _ => count(covers.len(), "object"),
                };
                let flags = if entry.flags.is_empty() { "-".into() } else { entry.flags.join(", ") };
                vec![name, some_of(&Vec::from_iter(written)), covers, flags, entry.scope.clone()]
            },
        );
        self.issues.text(page);
        page.line(&format!("{}: {}", count(self.entries.len(), "exception"), self.issues.tally()));
    }
}
