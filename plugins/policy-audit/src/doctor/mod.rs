//! Checks that enforcement works, and that it cannot lock the cluster out.

mod backend;
mod certificates;
mod checks;
mod exam;
mod generated;
mod probe;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::ensure;
use gatehouse_admission::Options;
use gatehouse_common::render::count;
use gatehouse_common::state::State;
use gatehouse_model::finding::Status;
use gatehouse_model::selector::wildcard;
use gatehouse_model::{Finding, Object, ObjectRef, Severity, suggest};
use serde::Serialize;

use self::checks::CHECKS;
use self::exam::Exam;
use self::probe::Probe;
use crate::answer::{Answer, Known, Wanted};
use crate::estate;
use crate::issues::{Issue, Issues};
use crate::observed::Observed;
use crate::output::Page;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Args {
    /// Describe each check, and run none
    #[arg(long)]
    pub list: bool,
    /// Only these checks; `*` matches any text
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub check: Vec<String>,
    /// Leave out these checks
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Dry-run an object that violates each enforcing policy, to prove that the cluster refuses it
    #[arg(long)]
    pub probe: bool,
    /// More objects for --probe to try; may be repeated
    #[arg(long, value_name = "PATH", requires = "probe")]
    pub probe_with: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Check {
    /// Stable: baselines and scripts name it.
    pub id: &'static str,
    pub severity: Severity,
    /// What is wrong when it is raised.
    pub summary: &'static str,
    /// `Err` says why the check is undecided. What it found before that still counts.
    #[serde(skip)]
    run: fn(&Exam<'_>, &mut Found) -> Checked,
}

type Checked = Result<(), String>;

/// What one check found.
pub struct Found {
    check: &'static Check,
    issues: Vec<Issue>,
    assumptions: Vec<String>,
}

impl Found {
    fn raise(&mut self, object: &Object, message: impl Into<String>) -> &mut Issue {
        self.issues.push_mut(Issue::new(self.check.id, self.check.severity, object, message))
    }

    fn undecided(&mut self, object: Option<&Object>, reason: impl Into<String>) {
        self.issues.push(Issue::undecided(self.check.id, self.check.severity, object, reason));
    }

    /// Checks one object, so that what is unknown of it does not stop the rest.
    fn about(&mut self, object: &Object, check: impl FnOnce(&mut Self) -> Checked) {
        if let Err(reason) = check(self) {
            self.undecided(Some(object), reason);
        }
    }
}

pub struct Diagnosis {
    issues: Issues,
    /// The checks that ran, each with whether it found nothing.
    ran: Vec<(&'static Check, bool)>,
    assumptions: Vec<String>,
    probes: Vec<Probe>,
    gaps: Vec<String>,
}

pub fn run(state: &mut State, namespace: &str, args: &Args) -> anyhow::Result<Diagnosis> {
    let chosen = choose(args)?;
    let chain = estate::compile(state, &Options::default())?;
    let probes = if args.probe { probe::run(state, namespace, &args.probe_with)? } else { Vec::new() };
    if args.check.is_empty() && args.skip.is_empty() {
        // Checks fetch what they look up. Asking for the bulk of it now saves running them all again.
        state.load(&gatehouse_rbac::Chains::needs())?;
    }
    let observed = Observed::of(state);
    let found = state.resolve(|state| examine(&Exam::new(state, namespace, &chain, &observed, &probes), &chosen))?;
    let ran = found.iter().map(|found| (found.check, found.issues.is_empty())).collect();
    let assumptions: std::collections::BTreeSet<String> =
        found.iter().flat_map(|found| found.assumptions.clone()).collect();
    let issues = Issues::new(found.into_iter().flat_map(|found| found.issues).collect(), namespace);
    Ok(Diagnosis {
        issues,
        ran,
        assumptions: assumptions.into_iter().collect(),
        probes,
        gaps: estate::gaps(state.snapshot()),
    })
}

fn examine(exam: &Exam<'_>, checks: &[&'static Check]) -> Vec<Found> {
    let one = |check: &&'static Check| {
        let mut found = Found { check, issues: Vec::new(), assumptions: Vec::new() };
        if let Err(reason) = (check.run)(exam, &mut found) {
            found.undecided(None, reason);
        }
        found
    };
    checks.iter().map(one).collect()
}

fn choose(args: &Args) -> anyhow::Result<Vec<&'static Check>> {
    let ids = || CHECKS.iter().map(|check| check.id);
    for typed in args.check.iter().chain(&args.skip) {
        ensure!(
            ids().any(|id| wildcard(typed, id)),
            "no check is named {typed:?}{}; --list names them",
            suggest::hint(typed, ids())
        );
    }
    let among = |patterns: &[String], check: &Check| patterns.iter().any(|pattern| wildcard(pattern, check.id));
    let chosen = CHECKS.iter().filter(|check| match check.id == checks::PROBE.id {
        true => args.probe,
        false => (args.check.is_empty() || among(&args.check, check)) && !among(&args.skip, check),
    });
    let chosen: Vec<_> = chosen.collect();
    ensure!(!chosen.is_empty(), "no check is left to run; {} needs --probe", checks::PROBE.id);
    Ok(chosen)
}

#[derive(Serialize)]
struct Document<'a, Issues> {
    #[serde(flatten)]
    issues: Issues,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    probes: &'a [Probe],
    assumptions: &'a [String],
}

impl Answer for Diagnosis {
    const KIND: &'static str = "Doctor";
    const FAIL_ON: Severity = Severity::Low;

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let clean = self.ran.iter().filter(move |(_, clean)| *clean && wanted(Status::Pass));
        let passed = |check: &Check| Finding {
            status: Status::Pass,
            ..Finding::new(check.id, check.severity, ObjectRef::default(), "nothing found")
        };
        self.issues.findings(wanted).chain(clean.map(move |(check, _)| passed(check)))
    }

    fn gaps(&self) -> &[String] {
        &self.gaps
    }

    fn excuse(&mut self, known: Known<'_>) {
        self.issues.excuse(known);
    }

    fn document(&self) -> impl Serialize {
        Document { issues: self.issues.document(), probes: &self.probes, assumptions: &self.assumptions }
    }

    fn text(&self, page: &mut Page) {
        self.issues.text(page);
        page.table("Probes", &["POLICY", "RESULT", "OBJECT", "DETAIL"], self.probes.iter().collect(), |probe| {
            let object = probe.object.as_ref().map_or("-".into(), ObjectRef::to_string);
            vec![probe.policy.clone(), probe.result.as_str().into(), object, probe.detail.clone()]
        });
        page.table("", &["ASSUMED"], self.assumptions.iter().collect(), |assumption| vec![assumption.clone()]);
        page.line(&format!("{}: {}", count(self.ran.len(), "check"), self.issues.tally()));
    }
}

/// The answer to `--list`.
pub struct Catalogue;

impl Answer for Catalogue {
    const KIND: &'static str = "Checks";

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        let row = |check: &Check| Finding {
            status: Status::Skip,
            ..Finding::new(check.id, check.severity, ObjectRef::default(), check.summary)
        };
        CHECKS.iter().filter(move |_| wanted(Status::Skip)).map(row)
    }

    fn gaps(&self) -> &[String] {
        &[]
    }

    fn excuse(&mut self, _: Known<'_>) {}

    fn document(&self) -> impl Serialize {
        std::collections::BTreeMap::from([("checks", CHECKS)])
    }

    fn text(&self, page: &mut Page) {
        page.table("", &["ID", "SEVERITY", "RAISED WHEN"], CHECKS.iter().collect(), |check| {
            vec![check.id.into(), check.severity.as_str().into(), check.summary.into()]
        });
    }
}
