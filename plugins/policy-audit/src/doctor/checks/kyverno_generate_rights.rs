use gatehouse_kyverno::Generation;
use gatehouse_model::{Access, ApiResource, Authorizer, Object, Severity, UserInfo, kinds, workload};
use serde_json::json;

use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "kyverno-generate-rights",
    severity: Severity::High,
    summary: "The background controller may not write what a generate rule makes",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_kyverno_policy(found, |policy, found| {
        for generation in exam.kyverno()?.generations().iter().filter(|generation| generation.policy == policy.name) {
            let Generation { rule, api_version, kind, namespace, .. } = generation;
            if [api_version, kind].iter().any(|text| text.contains("{{")) {
                return Err(format!("what {}/{rule} generates depends on the request", policy.name));
            }
            let served = exam.state.discovery().find(api_version, kind).map(|resource| ApiResource::clone(resource));
            let resource = served.unwrap_or_else(|| ApiResource::guess(api_version, kind, true));
            let namespace = if namespace.contains("{{") || !resource.namespaced { "" } else { namespace };
            let controller = controller(exam)?;
            let mut lacking = Vec::new();
            for verb in
                ["get", "create"].into_iter().chain(["update", "delete"].into_iter().filter(|_| generation.synchronize))
            {
                let access =
                    Access { verb, group: &resource.group, resource: &resource.plural, namespace, ..Access::default() };
                lacking.extend((!exam.rbac().allows(&controller, &access)?).then_some(verb));
            }
            if !lacking.is_empty() {
                found
                    .raise(
                        &policy.object,
                        format!("rule {rule} cannot generate its {kind}, and the trigger is admitted all the same"),
                    )
                    .part(format!("{rule} {kind}"))
                    .field(&generation.field)
                    .evidence(format!(
                        "{} may not {} {}",
                        controller.username,
                        lacking.join(", "),
                        resource.qualified()
                    ))
                    .fix(format!("apply this ClusterRole:\n{}", role(&resource).trim_end()));
            }
        }
        Ok(())
    })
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
