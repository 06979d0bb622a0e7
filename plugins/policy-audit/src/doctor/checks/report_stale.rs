use std::collections::BTreeSet;

use gatehouse_model::Severity;

use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;
use crate::summary::reports::{KINDS, Report};

pub const CHECK: Check = Check {
    id: "report-stale",
    severity: Severity::Low,
    summary: "A policy report is more than a day old, or names a Kyverno policy that is gone",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let policies: BTreeSet<&str> =
        exam.kyverno_policies().flat_map(|policy| [&policy.name, policy.object.name()]).collect();
    // Files that hold reports and no policy say nothing of which policies exist.
    let knows_policies = exam.kyverno_policies_complete().is_ok() && !(exam.is_from_files() && policies.is_empty());
    exam.each(&KINDS, found, |object, found| {
    let report: Report<'_> = object.view().map_err(|error| error.to_string())?;
    let newest = report.results.iter().filter_map(|entry| Some(entry.timestamp?.seconds)).max();
    let days = newest.map_or(0, |newest| exam.observed.time().as_second().saturating_sub(newest) / 86_400);
    let named = report.results.iter().filter(|entry| knows_policies && entry.source() == "kyverno").map(|entry| entry.policy());
    let gone = Vec::from_iter(named.filter(|name| !policies.contains(name)).collect::<BTreeSet<_>>());
    let evidence = match (days, &gone[..]) {
        (..=0, []) => return Ok(()),
        (_, []) => format!("its newest result is {} old", gatehouse_common::render::count(days as usize, "day")),
        (_, gone) => format!("it has results for {}, which no longer exists", some_of(gone)),
    };
    found
        .raise(object, "the report is out of date")
        .evidence(evidence)
        .fix("check that the reports controller runs with background scans on; `kubectl policy-audit scan` is always fresh");
    Ok(())
})
}
