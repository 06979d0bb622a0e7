use gatehouse_model::{Access, Authorizer, Json, Object, Severity, UserInfo, kinds, workload};
use gatehouse_vault::Install;
use serde_json::Value;

use crate::doctor::backend::pod_labels;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "vault-injector-wiring",
    severity: Severity::High,
    summary: "One of the Vault injector's six objects is missing, or does not point at the next",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let installs = Install::find(exam.state)?;
    let (deployments, complete) = exam.seen(&[kinds::DEPLOYMENT]);
    let injectors: Vec<&Object> =
        deployments.into_iter().filter(|deployment| container(deployment).is_some()).collect();
    for injector in injectors.iter().filter(|_| installs.is_empty()) {
        broken(
            found,
            injector,
            "webhook",
            "no MutatingWebhookConfiguration has the webhook vault.hashicorp.com".into(),
        );
    }
    for install in &installs {
        found.about(&install.configuration, |found| follow(exam, install, found));
    }
    complete
}

/// From the webhook through its Service to the Deployment, and on to that one's account and rights.
fn follow(exam: &Exam<'_>, install: &Install, found: &mut Found) -> Checked {
    let (configuration, reference) = (&install.configuration, &install.webhook()["clientConfig"]["service"]);
    let (namespace, name) = (reference["namespace"].text(), reference["name"].text());
    if name.is_empty() {
        return Ok(());
    }
    let Some(service) = exam.find(&kinds::SERVICE, namespace, name)? else {
        broken(found, configuration, "service", format!("there is no Service {namespace}/{name}"));
        return Ok(());
    };
    let selector = &service.json()["spec"]["selector"];
    let selected =
        |it: &&Object| selector.is_object() && selector.entries().all(|(key, value)| pod_labels(it)[key] == *value);
    let Some(deployment) = exam.list(&kinds::DEPLOYMENT, namespace)?.into_iter().find(selected) else {
        broken(found, service, "deployment", format!("the selector of {} matches no Deployment's Pods", service.id()));
        return Ok(());
    };
    let account = workload::service_account(&deployment.json()["spec"]["template"]["spec"]);
    if exam.account_is_missing(namespace, account, found)? {
        broken(found, deployment, "account", format!("there is no ServiceAccount {namespace}/{account}"));
    }
    // With automatic TLS the injector writes its own authority into the configuration that this variable names.
    let mut variables = container(deployment).into_iter().flat_map(|container| container["env"].items());
    let automatic =
        variables.find(|variable| variable["name"] == "AGENT_INJECT_TLS_AUTO").map_or("", |it| it["value"].text());
    if automatic.is_empty() {
        return Ok(());
    }
    if automatic != configuration.name() {
        broken(
            found,
            deployment,
            "tls",
            format!("AGENT_INJECT_TLS_AUTO is {automatic}, and the configuration is {}", configuration.name()),
        );
    }
    let (group, resource) = (kinds::ADMISSION_GROUP, "mutatingwebhookconfigurations");
    let patch = Access { verb: "patch", group, resource, name: configuration.name(), ..Access::default() };
    if !exam.rbac().allows(&UserInfo::service_account(namespace, account), &patch)? {
        let evidence =
            format!("no ClusterRole and ClusterRoleBinding let ServiceAccount {namespace}/{account} patch {resource}");
        broken(found, deployment, "rights", evidence);
    }
    Ok(())
}

fn container(deployment: &Object) -> Option<&Value> {
    // Most Deployments need no parsing to tell.
    let spec =
        deployment.raw().contains(r#""agent-inject""#).then(|| &deployment.json()["spec"]["template"]["spec"])?;
    spec["containers"]
        .items()
        .iter()
        .find(|it| it["args"].texts().chain(it["command"].texts()).any(|word| word == "agent-inject"))
}

fn broken(found: &mut Found, object: &Object, link: &str, evidence: String) {
    found
        .raise(object, "the Vault injector is not wired up, so Pods may start without their secrets")
        .part(link)
        .evidence(evidence)
        .fix("install the injector again from its chart, or correct the name");
}
