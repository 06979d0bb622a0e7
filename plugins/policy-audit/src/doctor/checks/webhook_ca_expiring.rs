use gatehouse_model::Severity;

use crate::doctor::backend::when_down;
use crate::doctor::certificates;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-ca-expiring",
    severity: Severity::Medium,
    summary: "A webhook's caBundle ends within 30 days; high once it has ended",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let now = exam.observed.time();
    exam.each_webhook(found, |webhook, found| {
        // During a rotation the bundle holds the old authority beside the new, so the last to end is what counts.
        let Some(end) = certificates::expiries(&webhook.client_config.ca_bundle).into_iter().max() else {
            return Ok(());
        };
        if end.duration_since(now).as_hours() < 30 * 24 {
            let (verb, severity) = if end < now { ("ended", Severity::High) } else { ("ends", CHECK.severity) };
            let message = format!(
                "trusts an authority that {verb} on {}, after which {}",
                end.strftime("%F"),
                when_down(webhook)
            );
            found
                .webhook(webhook, "clientConfig.caBundle", message)
                .severity(severity)
                .evidence(format!("no certificate in caBundle lasts beyond {end}"))
                .fix("issue a new authority and serving certificate, and put the authority in caBundle");
        }
        Ok(())
    })
}
