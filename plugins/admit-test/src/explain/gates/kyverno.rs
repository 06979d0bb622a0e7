//! Kyverno's denials and warnings, of both policy families.

use gatehouse_model::Json;
use gatehouse_model::Source::Kyverno;

use super::DRY_RUN;
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, earliest, find, pattern};

const RULE_FIX: &str = "Change the object as the message says, or ask for a PolicyException that names this rule.";
const CLUSTER_POLICY: &str = "kubectl get clusterpolicy {policy} -o yaml";

/// Known without the webhook's name before them.
pub static PATTERNS: &[Pattern] = &[
    pattern! { "kyverno-rule", Kyverno,
        texts: ["resource {resource}/{namespace}/{name} was blocked due to the following policies{body}",
            "policy {resource}/{namespace}/{name} for resource violation{_}:{body}"],
        cause: "The object breaks the rule {rule} of the Kyverno policy {policy}.",
        fix: RULE_FIX,
        next: [DRY_RUN, CLUSTER_POLICY],
        refine: blocked,
    },
    pattern! { "kyverno-audit", Kyverno,
        texts: ["Warning: policy {path}: {message}", "policy {policy}/{rule} fail: {message}"],
        cause: "The object breaks the rule {rule} of the Kyverno policy {policy}, which reported it and did not block it.",
        fix: RULE_FIX,
        next: ["kubectl policy-audit readiness {policy}", CLUSTER_POLICY],
        refine: |pattern, facts| {
            let path = facts.get("path").to_owned();
            let facts = match path.rsplit_once('.') {
                Some((policy, rule)) => facts.with("policy", policy).with("rule", rule),
                None if path.is_empty() => facts,
                None => return Vec::new(),
            };
            vec![pattern.diagnosis(&with_field(facts).with("warning", "yes"))]
        },
    },
    pattern! { "kyverno-policy-warning", Kyverno,
        texts: ["Warning: Policy {policy} failed: {message}", "Warning: Policy {policy} error: {message}"],
        cause: "The object breaks the Kyverno policy {policy}, which only warns.",
        fix: "Change the object as the message says, before the policy is set to Deny.",
        next: ["kubectl policy-audit readiness {policy}"],
    },
];

static CEL_KINDS: &[Pattern] = &[
    pattern! { "kyverno-policy", Kyverno,
        texts: ["Policy {policy} failed: {message}"],
        cause: "The object breaks the Kyverno policy {policy}.",
        fix: "Change the object as the message says, or ask for a PolicyException.",
        next: [DRY_RUN, "kubectl get {policies}.policies.kyverno.io {policy} -o yaml"],
    },
    pattern! { "kyverno-policy-error", Kyverno,
        texts: ["Policy {policy} error: {message}", "Policy {policy}: {message}"],
        cause: "The Kyverno policy {policy} could not be evaluated. The object may be fine.",
        fix: "Correct the expression. A field that may be absent needs has() or the ?. operator.",
        next: ["kubectl get {policies}.policies.kyverno.io {policy} -o yaml"],
        malfunction: true,
    },
];

static OTHER: Pattern = pattern! { "kyverno-denied", Kyverno,
    texts: [],
    cause: "Kyverno refused the request.",
    fix: "Change the object as the message says. If the object is a policy, Kyverno found it invalid.",
    next: [DRY_RUN],
};

pub fn denial(facts: &Facts, body: &str) -> Vec<Diagnosis> {
    let mut diagnoses = earliest(&PATTERNS[..1], facts, body);
    if diagnoses.is_empty() {
        let policies = match facts.get("webhook").split('.').next() {
            Some("nvpol") => "namespacedvalidatingpolicies",
            Some("ivpol") => "imagevalidatingpolicies",
            Some("mpol") => "mutatingpolicies",
            _ => "validatingpolicies",
        };
        let facts = facts.clone().with("policies", policies);
        let reasons = body.replace("; Policy ", "\nPolicy ");
        diagnoses = reasons.lines().flat_map(|reason| earliest(CEL_KINDS, &facts, reason)).collect();
    }
    if diagnoses.is_empty() { vec![OTHER.diagnosis(&facts.clone().with("message", body))] } else { diagnoses }
}

/// The reasons are YAML: policies, their rules, and each rule's message.
fn blocked(pattern: &Pattern, mut facts: Facts) -> Vec<Diagnosis> {
    let body = facts.take("body");
    // Other output may follow, after a blank line or not.
    let is_yaml = |line: &&str| line.starts_with(' ') || line.trim_end().ends_with(':') || line.is_empty();
    let yaml: Vec<_> = body.lines().take_while(is_yaml).collect();
    let documents = gatehouse_manifest::documents("", yaml.join("\n")).unwrap_or_default();
    let mut diagnoses = Vec::new();
    for (policy, rules) in documents.iter().flat_map(|document| document.value.entries()) {
        for (rule, message) in rules.entries() {
            let facts = facts.clone().with("policy", policy).with("rule", rule).with("message", message.text());
            diagnoses.push(pattern.diagnosis(&with_field(facts)));
        }
    }
    // Events and chats fold the YAML into one line.
    if diagnoses.is_empty() {
        let folded = body.split_whitespace().collect::<Vec<_>>().join(" ");
        let first = facts.matching("{policy}: {rule}: {message}", &folded);
        diagnoses.push(match first {
            Some(facts) => pattern.diagnosis(&with_field(facts)),
            None => OTHER.diagnosis(&facts.with("message", &body)),
        });
    }
    diagnoses
}

/// Turns `failed at path /spec/containers/0/image/` into `spec.containers[0].image`.
fn with_field(facts: Facts) -> Facts {
    let Some(found) = find("failed at path /{pointer}", facts.get("message")) else { return facts };
    let found = Facts::default().adding(found);
    let pointer = found.get("pointer").split([' ', '\'']).next().unwrap_or_default();
    let step = |step: &str| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
    let field: String = pointer.split_terminator('/').map(step).collect();
    facts.with("field", field.trim_start_matches('.'))
}
