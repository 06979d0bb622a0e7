use gatehouse_model::Severity;
use gatehouse_rbac::{Chains, Target};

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
        issue.part(link.subject.to_string()).severity(if named { Severity::Info } else { CHECK.severity });
        issue.fix(
            "narrow this binding if that is not meant; `kubectl who-can become` finds the one that cuts most chains",
        );
        chains.steps(link).take(8).for_each(|step| _ = issue.evidence(step.to_string()));
    }
    chains.gaps.into_iter().next().map_or(Ok(()), Err)
}
