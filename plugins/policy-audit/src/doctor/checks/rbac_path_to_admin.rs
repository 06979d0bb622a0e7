use gatehouse_model::{Severity, workload};
use gatehouse_rbac::{Chains, Step, StepKind, Subject, SubjectKind, Target};

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "rbac-path-to-admin",
    severity: Severity::High,
    summary: "A subject that is not cluster-admin can become it; info for one that is bound to it",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let chains = Chains::find(exam.rbac(), &Target::ClusterAdmin);
    for link in chains.links.iter().filter(|link| !link.subject.is_control_plane()) {
        let Some(binding) = link.steps.iter().find_map(|step| step.grants.first()).map(|grant| grant.binding) else {
            continue;
        };
        if let Some(reason) = &link.unknown {
            found.undecided(
                Some(&binding.object),
                format!("{} may be able to become cluster-admin: {reason}", link.subject),
            );
            continue;
        }
        // Naming an administrator is a decision. Reaching that power by a side door seldom is.
        let named = link.length == 1
            && exam.rbac().rules_of(binding).iter().any(|rule| rule.is_everything())
            && binding.is_cluster_wide();
        let issue = found.raise(
            &binding.object,
            format!("{} {} cluster-admin", link.subject, if named { "is" } else { "can become" }),
        );
        // An admission controller cannot work without its webhook. Whoever can become it is a finding of their own.
        let by_webhook = |step: &Step<'_>| matches!(step.kind, StepKind::MutatingWebhook | StepKind::ValidatingWebhook);
        let inherent = link.steps.first().is_some_and(by_webhook) && serves_a_webhook(exam, &link.subject);
        issue.part(link.subject.to_string()).severity(if named || inherent { Severity::Info } else { CHECK.severity });
        issue.fix(if inherent {
            "it serves a webhook and needs that right, so guard its namespace as you do kube-system"
        } else {
            "narrow this binding if that is not meant; `kubectl who-can become` finds the one that cuts most chains"
        });
        chains.steps(link).take(8).for_each(|step| _ = issue.evidence(step.to_string()));
    }
    chains.gaps.into_iter().next().map_or(Ok(()), Err)
}

fn serves_a_webhook(exam: &Exam<'_>, subject: &Subject) -> bool {
    let at_home = exam.webhooks.iter().filter(|webhook| {
        webhook.client_config.service.as_ref().is_some_and(|service| service.namespace == subject.namespace)
    });
    let backends = at_home.flat_map(|webhook| exam.backends(webhook).unwrap_or_default());
    let mut templates = backends.filter_map(|object| workload::template(object.json()));
    subject.kind == SubjectKind::ServiceAccount
        && templates.any(|template| workload::service_account(&template["spec"]) == subject.name)
}
