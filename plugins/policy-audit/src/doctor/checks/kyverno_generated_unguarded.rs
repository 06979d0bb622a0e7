use gatehouse_model::{RuleType, Severity};

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-generated-unguarded",
    severity: Severity::Low,
    summary: "A generate rule lacks synchronize, so edits and deletions of its objects stay",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_kyverno_policy(found, |policy, found| {
        let generations = exam.kyverno()?.generations().iter().filter(|it| it.policy == policy.name && !it.synchronize);
        let mut unguarded: Vec<_> =
            generations.map(|it| (format!("rule {}", it.rule), it.field.as_str(), "synchronize")).collect();
        let generates = policy.rules.iter().any(|rule| rule.rule_type == RuleType::Generate);
        let synchronized = policy.object.json()["spec"]["evaluation"]["synchronize"]["enabled"] == true;
        if generates && policy.object.kind().ends_with("GeneratingPolicy") && !synchronized {
            unguarded.push(("the policy".into(), "spec", "evaluation.synchronize.enabled"));
        }
        unguarded.dedup_by(|a, b| a.0 == b.0);
        for (what, field, switch) in unguarded {
            found
                .raise(
                    &policy.object,
                    format!("anyone who may edit or delete what {what} generates can undo it for good"),
                )
                .part(what)
                .field(field)
                .evidence(format!("{switch} is not true"))
                .fix(format!("set {switch}: true, unless the objects are meant as a starting point"));
        }
        Ok(())
    })
}
