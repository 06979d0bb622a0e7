use gatehouse_model::{Json, Severity};

use crate::doctor::backend::when_down;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-service-missing",
    severity: Severity::High,
    summary: "A webhook's Service does not exist, or lacks its port",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        let Some(wanted) = &webhook.client_config.service else { return Ok(()) };
        let (name, port) = (format!("Service {}/{}", wanted.namespace, wanted.name), wanted.port.unwrap_or(443));
        let fault = match exam.service(webhook)?.map(|service| &service.json()["spec"]) {
            None => format!("there is no {name}"),
            Some(spec)
                if spec["type"] == "ExternalName" || spec["ports"].items().iter().any(|it| it["port"] == port) =>
            {
                return Ok(());
            }
            Some(_) => format!("{name} has no port {port}"),
        };
        found
            .webhook(webhook, "clientConfig.service", format_args!("cannot be reached, so {}", when_down(webhook)))
            .evidence(fault)
            .fix("restore the Service, or delete the configuration if what it belonged to was uninstalled");
        Ok(())
    })
}
