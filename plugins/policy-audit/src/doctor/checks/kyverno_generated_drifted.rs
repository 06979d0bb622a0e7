use gatehouse_model::Severity;

use crate::doctor::generated::drift;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "kyverno-generated-drifted",
    severity: Severity::Medium,
    summary: "A generated object differs from what its rule makes",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_generated(found, |expected, found| {
        let (object, kind) = (&expected.object, expected.object.group_kind());
        if exam.find(&kind, object.namespace(), object.name())?.is_none() {
            return Ok(());
        }
        let Some(stored) = exam.state.content(&kind, object.namespace(), object.name()).known()? else { return Ok(()) };
        let fields = drift(object.json(), stored.json());
        if !fields.is_empty() {
            let fix = match expected.synchronize {
                true => "synchronize should have undone this, so read the background controller's log",
                false => "set synchronize: true on the rule, or put the object back by hand",
            };
            let issue = found.raise(stored, format!("it is no longer what {} generates", expected.rule));
            issue.evidence(format!("these fields differ: {}", some_of(&fields))).fix(fix);
        }
        Ok(())
    })
}
