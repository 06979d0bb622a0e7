//! Nothing is created in a Namespace that is missing or on its way out, and the system's Namespaces stay.

use gatehouse_model::{Lookup, Operation, Provenance, Request, Source, kinds};

use super::{Checked, Plugin, Report};

pub const PLUGIN: Plugin =
    Plugin { source: Source::Plugin("NamespaceLifecycle"), handles, mutate: Some(admit), validate: None };

fn handles(request: &Request) -> bool {
    if request.operation == Operation::Delete {
        request.resource.is(&kinds::NAMESPACE)
    } else {
        !request.namespace.is_empty()
    }
}

fn admit(request: &mut Request, report: &mut Report<'_>) -> Checked {
    if request.operation == Operation::Delete {
        if ["default", "kube-system", "kube-public"].contains(&request.name.as_str()) {
            report.deny("this namespace may not be deleted", "metadata.name", "delete the objects in it instead");
        }
        return Ok(());
    }
    let name = &request.namespace;
    match report.state.get(&kinds::NAMESPACE, "", name) {
        Lookup::Found(namespace) => {
            if request.operation == Operation::Create && namespace.json()["status"]["phase"] == "Terminating" {
                let message =
                    format!("unable to create new content in namespace {name} because it is being terminated");
                report.deny(message, "metadata.namespace", "wait until the Namespace is gone, and create it again");
            }
        }
        Lookup::Absent => {
            let fix = format!("create the Namespace {name} first, or put it earlier in the files");
            report.deny(format!("namespaces {name:?} not found"), "metadata.namespace", fix);
        }
        Lookup::Unknown(_) if report.state.provenance() == Provenance::Files => {
            report.assume(format!("Namespace {name} exists"))
        }
        Lookup::Unknown(reason) => return Err(reason),
    }
    Ok(())
}
