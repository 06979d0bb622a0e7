use std::collections::BTreeSet;

use gatehouse_kyverno::Generation;
use gatehouse_model::{Access, ApiResource, Authorizer, Object, PolicyInfo, Severity, UserInfo, kinds, workload};
use serde_json::json;

use crate::doctor::generated::Expected;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-generate-rights",
    severity: Severity::High,
    summary: "The background controller may not write what a generate rule makes",
    run,
};

/// Something that a policy makes the background controller write.
struct Write<'a> {
    /// Empty for a GeneratingPolicy, which has no rules.
    rule: &'a str,
    field: &'a str,
    api_version: &'a str,
    kind: &'a str,
    namespace: &'a str,
    synchronize: bool,
}

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_kyverno_policy(found, |policy, found| {
        let writes = writes(exam, policy)?;
        if writes.is_empty() {
            return Ok(());
        }
        let (controller, mut raised) = (controller(exam)?, BTreeSet::new());
        for Write { rule, field, api_version, kind, namespace, synchronize } in writes {
            if [api_version, kind].iter().any(|text| text.contains("{{")) {
                return Err(format!("what {}/{rule} generates depends on the request", policy.name));
            }
            let served = exam.state.discovery().find(api_version, kind).map(|resource| ApiResource::clone(resource));
            let resource = served.unwrap_or_else(|| ApiResource::guess(api_version, kind, true));
            let namespace = if namespace.contains("{{") || !resource.namespaced { "" } else { namespace };
            let mut lacking = Vec::new();
            for verb in ["get", "create"].into_iter().chain(["update", "delete"].into_iter().filter(|_| synchronize)) {
                let access =
                    Access { verb, group: &resource.group, resource: &resource.plural, namespace, ..Access::default() };
                lacking.extend((!exam.rbac().allows(&controller, &access)?).then_some(verb));
            }
            if !lacking.is_empty() && raised.insert((rule, kind)) {
                let who = if rule.is_empty() { "the policy".into() } else { format!("rule {rule}") };
                let (user, verbs) = (&controller.username, lacking.join(", "));
                found
                    .raise(
                        &policy.object,
                        format!("{who} cannot generate its {kind}, and the trigger is admitted all the same"),
                    )
                    .part(format!("{rule} {kind}"))
                    .field(field)
                    .evidence(format!("{user} may not {verbs} {}", resource.qualified()))
                    .fix(format!("apply this ClusterRole:\n{}", role(&resource).trim_end()));
            }
        }
        Ok(())
    })
}

/// A rule declares what it makes. A GeneratingPolicy computes it, so that is learnt from the triggers that exist.
fn writes<'a>(exam: &'a Exam<'_>, policy: &PolicyInfo) -> Result<Vec<Write<'a>>, String> {
    if !policy.object.kind().ends_with("GeneratingPolicy") {
        let declared = exam.kyverno()?.generations().iter().filter(|generation| generation.policy == policy.name);
        let write = |it: &'a Generation| Write {
            rule: &it.rule,
            field: &it.field,
            api_version: &it.api_version,
            kind: &it.kind,
            namespace: &it.namespace,
            synchronize: it.synchronize,
        };
        return Ok(declared.map(write).collect());
    }
    let made = exam.generated().iter().flatten().filter(|expected| expected.rule == policy.name);
    let writes = made.map(|Expected { object, synchronize, .. }| Write {
        rule: "",
        field: "spec.generate",
        api_version: object.api_version(),
        kind: object.kind(),
        namespace: object.namespace(),
        synchronize: *synchronize,
    });
    Some(writes.collect::<Vec<_>>())
        .filter(|writes| !writes.is_empty())
        .ok_or_else(|| format!("what {} generates is unknown: it makes nothing from the objects at hand", policy.name))
}

const CONTROLLER: &str = "kyverno-background-controller";

/// The account of the controller's Deployment, or the one that a binding names.
fn controller(exam: &Exam<'_>) -> Result<UserInfo, String> {
    let is_controller = |object: &&Object| {
        object.name() == CONTROLLER
            || object.labels().get("app.kubernetes.io/component").is_some_and(|it| it == "background-controller")
    };
    let deployments = exam.state.installed(&kinds::DEPLOYMENT, "")?;
    let running = deployments.into_iter().find(is_controller).and_then(|deployment| {
        Some(UserInfo::service_account(
            deployment.namespace(),
            workload::service_account(&workload::template(deployment.json())?["spec"]),
        ))
    });
    let bound =
        || exam.rbac().subjects().filter(|subject| subject.name == CONTROLLER).min().map(|subject| subject.identity());
    match running.or_else(bound) {
        Some(user) => Ok(user),
        None if exam.is_from_files() => Err("the files do not hold Kyverno's background controller".into()),
        None => Ok(UserInfo::service_account("kyverno", CONTROLLER)),
    }
}

fn role(resource: &ApiResource) -> String {
    let labels = json!({"rbac.kyverno.io/aggregate-to-background-controller": "true"});
    let verbs = ["get", "list", "watch", "create", "update", "delete"];
    gatehouse_manifest::to_yaml(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": format!("kyverno:generate-{}", resource.qualified()), "labels": labels},
        "rules": [{"apiGroups": [resource.group], "resources": [resource.plural], "verbs": verbs}],
    }))
}
