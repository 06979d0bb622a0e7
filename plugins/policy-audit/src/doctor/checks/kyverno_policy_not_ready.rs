use gatehouse_common::render::command;
use gatehouse_model::{Json, Origin, Severity};

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-policy-not-ready",
    severity: Severity::High,
    summary: "Kyverno reports a policy as not ready, or has not picked it up",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_kyverno_policy(found, |policy, found| {
        let (object, status) = (&policy.object, &policy.object.json()["status"]);
        let conditions = || status["conditions"].items().iter().chain(status["conditionStatus"]["conditions"].items());
        let by_condition =
            conditions().find(|condition| condition["type"] == "Ready").map(|condition| condition["status"] == "True");
        let evidence = match by_condition.or(status["conditionStatus"]["ready"].as_bool()).or(status["ready"].as_bool())
        {
            Some(true) => return Ok(()),
            // A manifest has no status.
            None if !matches!(object.origin(), Origin::Cluster) => return Ok(()),
            None => "it has no ready condition".to_owned(),
            Some(false) => {
                let why = conditions()
                    .filter(|it| it["status"] != "True")
                    .map(|it| it["message"].text())
                    .find(|it| !it.is_empty());
                format!("its status says: {}", why.unwrap_or("not ready"))
            }
        };
        let kind = format!("{}.{}", object.kind().to_lowercase(), object.group());
        let place = ["-n", object.namespace()].into_iter().filter(|_| !object.namespace().is_empty());
        let describe = command(["kubectl", "describe", &kind, object.name()].into_iter().chain(place));
        let issue = found.raise(object, "the policy is not ready, so Kyverno may not be applying it");
        issue.evidence(evidence).fix(format!("read its events, and the admission controller's log: {describe}"));
        Ok(())
    })
}
