//! Validating and mutating admission policies.

use gatehouse_model::Source::{MutatingAdmissionPolicy, ValidatingAdmissionPolicy};

use super::DRY_RUN;
use crate::explain::pattern::{Pattern, narrow, pattern};

const POLICY: &str = "kubectl get validatingadmissionpolicy {policy} -o yaml";
const BINDING: &str = "kubectl get validatingadmissionpolicybinding {rule} -o yaml";

pub static PATTERNS: &[Pattern] = &[
    pattern! { "admission-policy-warning", ValidatingAdmissionPolicy,
        texts: ["Validation failed for ValidatingAdmissionPolicy '{policy}' with binding '{rule}': {message}"],
        cause: "The object breaks the admission policy {policy}, whose binding only warns.",
        fix: "Change the object as the message says, before the binding is set to Deny.",
        next: [POLICY, BINDING],
        refine: |pattern, facts| vec![pattern.diagnosis(&facts.with("warning", "yes"))],
    },
    pattern! { "admission-policy", ValidatingAdmissionPolicy,
        texts: ["ValidatingAdmissionPolicy '{policy}' with binding '{rule}' denied request: {message}",
            "ValidatingAdmissionPolicy '{policy}' denied request: {message}"],
        cause: "The object breaks the admission policy {policy}.",
        fix: "Change the object as the message says, or ask the policy's owner to narrow its binding.",
        next: [DRY_RUN, POLICY],
        refine: |general, facts| narrow(general, FAULTS, &facts, facts.get("message")),
    },
    pattern! { "mutating-policy-error", MutatingAdmissionPolicy,
        texts: ["policy '{policy}' with binding '{rule}' denied request: {message}",
            "policy \"{policy}\" with binding \"{rule}\" denied request: {message}",
            "policy '{policy}' denied request: {message}", "policy \"{policy}\" denied request: {message}"],
        cause: "The mutating policy {policy} could not be applied, and its failurePolicy is Fail.",
        fix: "Correct the policy's mutation, or its parameters.",
        next: ["kubectl get mutatingadmissionpolicy {policy} -o yaml"],
        malfunction: true,
    },
];

static FAULTS: &[Pattern] = &[
    pattern! { "admission-policy-error", ValidatingAdmissionPolicy,
        texts: [" resulted in error: ", "compilation error: ", "running out of cost budget"],
        cause: "An expression of {policy} could not be evaluated, and its failurePolicy is Fail. The object may be fine.",
        fix: "Correct the expression. A field that may be absent needs has() or the ?. operator.",
        next: [POLICY],
        malfunction: true,
    },
    pattern! { "admission-policy-params", ValidatingAdmissionPolicy,
        texts: ["failed to configure binding", "failed to configure policy"],
        cause: "The parameters of {policy} are missing or of an unknown kind, so it refuses all that it matches.",
        fix: "Create the object that the binding's paramRef names, or set parameterNotFoundAction to Allow.",
        next: [BINDING, super::DOCTOR],
        malfunction: true,
    },
];
