use gatehouse_model::{Labels, Severity};

use crate::doctor::exam::fails_closed;
use crate::doctor::{Check, Checked, Exam, Found};

pub const CHECK: Check = Check {
    id: "webhook-catch-all",
    severity: Severity::Medium,
    summary: "A webhook matches every resource; low if it fails open",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    exam.each_webhook(found, |webhook, found| {
        // One that objects or namespaces opt into by a label is spared the rest.
        let selectors = [&webhook.resources.object_selector, &webhook.resources.namespace_selector];
        if selectors.iter().any(|selector| !selector.matches(&Labels::new())) {
            return Ok(());
        }
        let catches_all = |groups: &[String], resources: &[String]| {
            groups.iter().any(|group| group == "*" || group.is_empty())
                && resources.iter().any(|it| it == "*" || it == "*/*")
        };
        let rules = &webhook.resources.resource_rules;
        let Some(index) = rules.iter().position(|rule| catches_all(&rule.api_groups, &rule.resources)) else {
            return Ok(());
        };
        found
            .webhook(
                webhook,
                &format!("rules[{index}]"),
                "is called for every resource, the control plane's own writes included",
            )
            .severity(if fails_closed(webhook) { CHECK.severity } else { Severity::Low })
            .evidence(format!(
                "rules[{index}] has apiGroups {:?} and resources {:?}",
                rules[index].api_groups, rules[index].resources
            ))
            .fix("list the resources that it checks");
        Ok(())
    })
}
