use gatehouse_model::Severity;

use crate::doctor::backend::way_out;
use crate::doctor::{Check, Checked, Exam, Found};
use crate::output::some_of;

pub const CHECK: Check = Check {
    id: "webhook-blocks-itself",
    severity: Severity::Critical,
    summary: "A Fail webhook intercepts its own Pods, so it cannot come back after an outage",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_failing_closed(found, |webhook, found| {
        let Some(home) = webhook.client_config.service.as_ref().filter(|_| exam.has_pod_rule(webhook)) else {
            return Ok(());
        };
        // With no selector on labels and no condition, any Pod of the namespace stands for its own.
        let blind =
            webhook.resources.object_selector.is_empty() && webhook.conditions.as_ref().is_ok_and(|it| it.is_empty());
        let own = match exam.backends(webhook) {
            Ok(backends) if !backends.is_empty() => exam.intercepted(webhook, &backends)?,
            Err(reason) if !blind => return Err(reason),
            _ => {
                let labels =
                    exam.service(webhook).ok().flatten().map(|service| service.json()["spec"]["selector"].clone());
                let any = exam.intercepts(webhook, &exam.plain_pod(&home.namespace, &labels.unwrap_or_default()))?;
                Vec::from_iter(any.then(|| format!("namespace {}", home.namespace)))
            }
        };
        if !own.is_empty() {
            found
                .webhook(webhook, "failurePolicy", "must admit its own Pods, so once they are all gone none can start")
                .evidence(format!(
                    "failurePolicy is Fail, and its rules and selectors match the Pods of {}",
                    some_of(&own)
                ))
                .fix(way_out(webhook, &home.namespace));
        }
        Ok(())
    })
}
