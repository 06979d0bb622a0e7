use gatehouse_model::{Severity, kinds};
use gatehouse_rbac::Inventory;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "token-secret",
    severity: Severity::Medium,
    summary: "A Secret holds a ServiceAccount token that never expires",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    for token in Inventory(exam.state).token_secrets(exam.namespace) {
        found
            .raise(&token.object, format!("it holds a token for {} that never expires", token.account))
            .evidence("its type is kubernetes.io/service-account-token")
            .fix("use a projected token or `kubectl create token`, then delete the Secret");
    }
    exam.state.installed(&kinds::SECRET, exam.namespace).map(drop)
}
