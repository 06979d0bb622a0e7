use gatehouse_model::{GroupKind, Json, Severity};

use crate::doctor::{Check, Checked, Exam, Found};
use crate::summary::reports::{KINDS, Report};

pub const CHECK: Check = Check {
    id: "report-orphaned",
    severity: Severity::Low,
    summary: "A policy report is about an object that no longer exists",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each(&KINDS, found, |object, found| {
        let report: Report<'_> = object.view().map_err(|error| error.to_string())?;
        let Some(scope) = &report.scope else { return Ok(()) };
        let id = scope.id(object.namespace());
        if [&id.api_version, &id.kind, &id.name].iter().any(|text| text.is_empty()) {
            return Ok(());
        }
        let uid = |held: &gatehouse_model::Object| held.to_value()["metadata"]["uid"].text().to_owned();
        let evidence = match exam.find(&GroupKind::of(&id.api_version, &id.kind), &id.namespace, &id.name)? {
            None => format!("there is no {id}"),
            Some(held) if !scope.uid().is_empty() && !["", scope.uid()].contains(&uid(held).as_str()) => {
                format!("{id} was deleted and made again")
            }
            Some(_) => return Ok(()),
        };
        found
            .raise(object, "the report outlived its object, and its results still count")
            .evidence(evidence)
            .fix("delete the report; if more appear, check the reports controller");
        Ok(())
    })
}
