use gatehouse_model::{GroupKind, Json, LabelSelector, Severity};
use serde::Deserialize;
use serde_json::Value;

use crate::doctor::{Check, Checked, Exam, Found};
use crate::estate::ADMISSION_POLICIES;

pub const CHECK: Check = Check {
    id: "binding-no-params",
    severity: Severity::High,
    summary: "An admission policy binding's parameters do not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    ADMISSION_POLICIES.iter().try_for_each(|(policy_kind, binding_kind)| {
        exam.each(std::slice::from_ref(binding_kind), found, |binding, found| {
            let spec = &binding.json()["spec"];
            let policy = exam.state.held(policy_kind, "", spec["policyName"].text());
            let Some(kind) = policy.map(|policy| &policy.json()["spec"]["paramKind"]).filter(|kind| kind.is_object())
            else {
                return Ok(());
            };
            let (kind, reference) = (GroupKind::of(kind["apiVersion"].text(), kind["kind"].text()), &spec["paramRef"]);
            let (effect, evidence) = match reference["parameterNotFoundAction"].text() {
                _ if reference.is_null() => {
                    ("its policy runs with null params", format!("the policy takes a {kind}, and there is no paramRef"))
                }
                _ if exist(exam, &kind, reference)? => return Ok(()),
                "Allow" => ("every request passes unchecked", format!("no {kind} matches paramRef {reference}")),
                _ => ("every request that it matches fails", format!("no {kind} matches paramRef {reference}")),
            };
            found
                .raise(binding, format!("the binding has no parameters, so {effect}"))
                .field("spec.paramRef")
                .evidence(evidence)
                .fix(format!("create the {}, or correct paramRef", kind.kind));
            Ok(())
        })
    })
}

/// With no namespace in the reference each request uses its own, so parameters in any namespace count.
fn exist(exam: &Exam<'_>, kind: &GroupKind, reference: &Value) -> Result<bool, String> {
    let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
    if !namespace.is_empty() && !name.is_empty() {
        return Ok(exam.find(kind, namespace, name)?.is_some());
    }
    let selector = LabelSelector::deserialize(&reference["selector"]).ok();
    let objects = exam.list(kind, namespace)?;
    Ok(objects
        .iter()
        .any(|object| object.name() == name || selector.as_ref().is_some_and(|it| it.matches(object.labels()))))
}
