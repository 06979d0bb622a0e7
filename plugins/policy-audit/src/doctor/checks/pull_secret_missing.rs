use gatehouse_model::{Json, Severity, kinds, workload};

use crate::doctor::{Check, Checked, Exam, Found};
use crate::lasting;

pub const CHECK: Check = Check {
    id: "pull-secret-missing",
    severity: Severity::Medium,
    summary: "A ServiceAccount or workload names an image pull Secret that does not exist",
    run,
};

fn run(exam: &Exam<'_>, found: &mut Found) -> Checked {
    let holders: Vec<_> = [kinds::SERVICE_ACCOUNT].into_iter().chain(kinds::WORKLOADS).collect();
    exam.each(&holders, found, |object, found| {
        // What a workload owns repeats what the workload and its account say.
        if !object.raw().contains("\"imagePullSecrets\"") || workload::root(exam.state, object).id() != object.id() {
            return Ok(());
        }
        let value = object.to_value();
        let holder = workload::template(&value).map_or(&value, |template| &template["spec"]);
        for name in holder["imagePullSecrets"]
            .items()
            .iter()
            .map(|secret| secret["name"].text())
            .filter(|name| !name.is_empty())
        {
            if exam.find(&kinds::SECRET, object.namespace(), name)?.is_none() {
                found
                    .raise(
                        object,
                        "its image pull Secret does not exist, so a pull from a private registry fails on a new node",
                    )
                    .lasting_name(lasting::from_owners(object, exam.state))
                    .part(name)
                    .evidence(format!("there is no Secret {}/{name}", object.namespace()))
                    .fix("create the Secret, or remove it from imagePullSecrets");
            }
        }
        Ok(())
    })
}
