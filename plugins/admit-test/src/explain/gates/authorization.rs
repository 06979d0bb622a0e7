//! The server knows who is asking, and says no.

use gatehouse_model::Source::Authorization;

use super::authentication::ANONYMOUS;
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, narrow, pattern};

const WHO_CAN: &str = "kubectl who-can {verb} {target} -n {namespace}";
const CAN_I: &str = "kubectl who-can can-i {verb} {target} -n {namespace} --as={user}";

pub static PATTERNS: &[Pattern] = &[
    pattern! { "forbidden", Authorization,
        texts: ["User \"{user}\" cannot {verb} resource \"{resource}\" in API group \"{group}\"{rest}",
            "User \"{user}\" cannot {verb} path \"{resource}\"{rest}"],
        cause: "No role bound to {user} allows {verb} on {resource} {scope}.",
        fix: "Bind a role that allows it with {binding}, or act as someone who may.",
        next: [CAN_I, WHO_CAN],
        refine: forbidden,
    },
    pattern! { "escalation", Authorization,
        texts: ["user \"{user}\" (groups={_}) is attempting to grant RBAC permissions not currently held:{body}"],
        cause: "The role or binding would grant rights that {user} does not hold.",
        fix: "Take those rights out, or have it applied by someone who holds them, or holds escalate or bind on the role.",
        next: ["kubectl who-can escalate clusterroles", "kubectl who-can bind clusterroles -n {namespace}"],
        refine: |pattern, facts| {
            let rules: Vec<_> = facts.get("body").lines().filter(|line| line.starts_with('{')).collect();
            vec![pattern.diagnosis(&facts.clone().with("message", &rules.join("\n")))]
        },
    },
    pattern! { "bound-role-missing", Authorization,
        texts: ["clusterrolebindings.rbac.authorization.k8s.io \"{role}\" not found",
            "rolebindings.rbac.authorization.k8s.io \"{role}\" not found"],
        cause: "The binding refers to a role named {role} that does not exist, so the server cannot check that you may grant it.",
        fix: "Create the role first. A server dry-run forgets a role from the same file, so there it is a false failure.",
        next: [super::DRY_RUN],
        // The same words answer a `kubectl get` of a binding that is not there.
        refine: |pattern, facts| if facts.get("sending").is_empty() { Vec::new() } else { vec![pattern.diagnosis(&facts)] },
    },
];

static REASONS: &[Pattern] = &[
    pattern! { "binding-without-role", Authorization,
        texts: ["RBAC: {_}.rbac.authorization.k8s.io \"{role}\" not found"],
        cause: "{user} may not {verb} {resource} {scope}, and one of their bindings refers to the missing role {role}.",
        fix: "Create the role {role}, or replace the binding with one to a role that exists.",
        next: [CAN_I, super::DOCTOR],
    },
    pattern! { "node-authorizer", Authorization,
        texts: ["no relationship found between node '{node}'", "can only {_} its own", "can only {_}node"],
        cause: "A kubelet may reach only its own Node and what the Pods bound to it use.",
        fix: "Check that the Pod is bound to this node, and that the node's name matches its credential.",
        next: ["kubectl get pods -n {namespace} -o wide"],
    },
];

static IMPERSONATION: Pattern = pattern! { "impersonation", Authorization,
    texts: [],
    cause: "{user} may not impersonate these {resource}, so the request was never tried as them.",
    fix: "Drop --as and --as-group, or get the impersonate verb. `kubectl who-can can-i --as` needs neither.",
    next: [WHO_CAN],
};

fn forbidden(general: &Pattern, mut facts: Facts) -> Vec<Diagnosis> {
    let rest = facts.take("rest");
    // The server names no namespace for a request at the cluster scope, whatever the object's is.
    let facts = facts.with("namespace", "").learning(" in the namespace \"{namespace}\"", &format!(" {rest}"));
    let (resource, group) = (facts.get("resource"), facts.get("group"));
    let (plural, subresource) =
        resource.split_once('/').filter(|(plural, _)| !plural.is_empty()).unwrap_or((resource, ""));
    let joined = |first: &str, separator, second: &str| match second {
        "" => first.to_owned(),
        _ => format!("{first}{separator}{second}"),
    };
    let qualified = joined(plural, ".", group);
    let (scope, binding) = match facts.get("namespace") {
        "" => ("at the cluster scope".to_owned(), "a ClusterRoleBinding"),
        namespace => (format!("in namespace {namespace}"), "a RoleBinding in that namespace"),
    };
    let reason = rest.split_once(": ").map_or("", |(_, reason)| reason);
    let facts = (facts.clone().with("target", &joined(&qualified, "/", facts.get("name"))))
        .with("resource", &joined(&qualified, "/", subresource))
        .with("scope", &scope)
        .with("binding", binding)
        .with("message", reason);
    let mut diagnoses = match (facts.get("user"), facts.get("verb")) {
        ("system:anonymous", _) => return vec![ANONYMOUS.diagnosis(&facts)],
        (_, "impersonate") => vec![IMPERSONATION.diagnosis(&facts)],
        _ => narrow(general, REASONS, &facts, reason),
    };
    let commands = diagnoses.iter_mut().flat_map(|diagnosis| &mut diagnosis.next);
    for command in commands.filter(|command| command.starts_with("kubectl who-can")) {
        if !subresource.is_empty() {
            *command += &format!(" --subresource={}", gatehouse_common::render::quote(subresource));
        }
        if facts.get("namespace").is_empty() && !plural.starts_with('/') {
            *command += " -A";
        }
    }
    diagnoses
}
