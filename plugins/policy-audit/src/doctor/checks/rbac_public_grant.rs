use gatehouse_model::Severity;
use gatehouse_rbac::{Rule, Subject};

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "rbac-public-grant",
    severity: Severity::High,
    summary: "Anonymous or all authenticated users are granted more than discovery; critical if anonymous",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_binding(found, |binding, found| {
        let is_public =
            |subject: &&Subject| subject.is_everyone() || **subject == Subject::group("system:serviceaccounts");
        for subject in binding.subjects.iter().filter(is_public) {
            let rules: Vec<&Rule> = exam.rbac().rules_of(binding).iter().filter(|rule| !is_harmless(rule)).collect();
            if rules.is_empty() {
                return exam.rbac().doubt(binding).map_or(Ok(()), Err);
            }
            let anonymous = matches!(subject.name.as_str(), "system:anonymous" | "system:unauthenticated");
            let issue = found.raise(&binding.object, format!("{subject} is granted {}", binding.role_ref));
            issue.part(&subject.name).field("subjects").fix("bind the role to the groups or accounts that need it");
            issue.severity(if anonymous { Severity::Critical } else { CHECK.severity });
            rules.iter().take(5).for_each(|rule| _ = issue.evidence(rule.to_string()));
        }
        Ok(())
    })
}

/// What Kubernetes and kubeadm grant everyone: discovery, health, questions about oneself, and public keys.
fn is_harmless(rule: &Rule) -> bool {
    const PUBLIC: [&str; 9] =
        ["/api", "/apis", "/healthz", "/livez", "/readyz", "/openapi", "/version", "/.well-known", "/openid"];
    rule.permissions().all(|access| {
        let reads = matches!(access.verb, "get" | "list" | "watch");
        let is_under =
            |root: &&str| access.path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        match (access.resource, access.name) {
            ("", _) => reads && PUBLIC.iter().any(is_under),
            ("clustertrustbundles", _) | ("configmaps", "cluster-info") => reads,
            (resource, _) => resource.starts_with("selfsubject"),
        }
    })
}
