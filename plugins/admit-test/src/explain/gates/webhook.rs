//! Admission webhooks that said no, or could not be asked.

use gatehouse_model::Source::Webhook;

use super::{DOCTOR, DRY_RUN, gatekeeper, kyverno, vault};
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, narrow, pattern};

const CONFIGURATIONS: &str = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations";

type Reader = fn(&Facts, &str) -> Vec<Diagnosis>;

/// Webhooks whose denials we can read, by a part of their name.
const ENGINES: [(&str, Reader); 3] =
    [(".kyverno.svc", kyverno::denial), (".gatekeeper.sh", gatekeeper::denial), ("vault.hashicorp.com", vault::denial)];

pub static PATTERNS: &[Pattern] = &[
    pattern! { "webhook-silent", Webhook(String::new()),
        texts: ["admission webhook \"{webhook}\" denied the request without explanation"],
        cause: "The webhook {webhook} refused the request and gave no reason.",
        fix: "Find its Service in its configuration, and read the logs of the Pods behind it.",
        next: [CONFIGURATIONS],
    },
    pattern! { "webhook-denied", Webhook(String::new()),
        texts: ["admission webhook \"{webhook}\" denied the request:{body}"],
        cause: "The webhook {webhook} refused the request. The HTTP code is its own choice, and says nothing of RBAC.",
        fix: "Change the object as the message says, or ask the webhook's owner.",
        next: [DRY_RUN, CONFIGURATIONS],
        refine: denied,
    },
    pattern! { "webhook-failed", Webhook(String::new()),
        texts: ["failed calling webhook \"{webhook}\": {message}", "failed calling admission webhook \"{webhook}\": {message}"],
        cause: "The call to the webhook {webhook} failed, and its failurePolicy is Fail. The object was not judged.",
        fix: "Read the webhook's logs.",
        next: [DOCTOR, CONFIGURATIONS],
        malfunction: true,
        refine: |general, facts| narrow(general, FAILURES, &facts, facts.get("message")),
    },
    pattern! { "webhook-no-dry-run", Webhook(String::new()),
        texts: ["admission webhook \"{webhook}\" does not support dry run"],
        cause: "The webhook {webhook} declares side effects, so the server refuses dry-runs that would reach it.",
        fix: "Set its sideEffects to None or NoneOnDryRun, if that is true of it.",
        next: [CONFIGURATIONS],
        malfunction: true,
    },
    pattern! { "webhook-bad-patch", Webhook(String::new()),
        texts: ["Internal error occurred: {_} operation does not apply: {message}", "Internal error occurred: jsonpatch {message}"],
        cause: "A mutating webhook sent a patch that does not fit the object. This fails even under failurePolicy Ignore.",
        fix: "Find the webhook that writes to that path. Adding the missing parent field to the object works around it.",
        next: ["kubectl get mutatingwebhookconfigurations", "kubectl admit-test -f {file} -v"],
        malfunction: true,
    },
];

static FAILURES: &[Pattern] = &[
    pattern! { "webhook-down", Webhook(String::new()),
        texts: ["connection refused", "no endpoints available", "service \"{_}\" not found", "no such host", ": EOF"],
        cause: "The webhook {webhook} is not running, and its failurePolicy is Fail, so all that it matches is refused.",
        fix: "Bring its Pods back. If it blocks them too, or was uninstalled, delete its configuration: no webhook can block that.",
        next: [DOCTOR, CONFIGURATIONS],
        malfunction: true,
    },
    pattern! { "webhook-timeout", Webhook(String::new()),
        texts: ["deadline exceeded", "i/o timeout", "Timeout exceeded", "handshake timeout", "no route to host"],
        cause: "The webhook {webhook} did not answer in time, and its failurePolicy is Fail.",
        fix: "Check its load, and any firewall or NetworkPolicy between the control plane and its Pods' port.",
        next: [DOCTOR, CONFIGURATIONS],
        malfunction: true,
    },
    pattern! { "webhook-certificate", Webhook(String::new()),
        texts: ["x509: ", "tls: ", "unable to load root certificates"],
        cause: "The API server does not trust the certificate of the webhook {webhook}. Your kubeconfig is not at fault.",
        fix: "Renew the webhook's certificate, or put its authority in the configuration's caBundle.",
        next: [DOCTOR, CONFIGURATIONS],
        malfunction: true,
    },
];

fn denied(general: &Pattern, mut facts: Facts) -> Vec<Diagnosis> {
    let body = facts.take("body");
    let engine = ENGINES.iter().find(|(mark, _)| facts.get("webhook").contains(mark));
    let read = engine.map(|(_, read)| read(&facts, &body)).filter(|diagnoses| !diagnoses.is_empty());
    read.unwrap_or_else(|| vec![general.diagnosis(&facts.with("message", &body))])
}
