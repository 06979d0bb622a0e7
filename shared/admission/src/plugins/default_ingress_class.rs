//! An Ingress that names no IngressClass gets the default one.

use gatehouse_model::{Json, Request, Source, kinds};

use super::{Checked, Plugin, Report, creates, default_class};

const MARKS: [&str; 1] = ["ingressclass.kubernetes.io/is-default-class"];

pub const PLUGIN: Plugin = Plugin {
    source: Source::Plugin("DefaultIngressClass"),
    handles: |request| creates(request, &kinds::INGRESS),
    mutate: Some(mutate),
    validate: None,
};

fn mutate(request: &mut Request, report: &mut Report<'_>) -> Checked {
    let ingress = &mut request.object;
    if ingress["spec"]["ingressClassName"].is_null()
        && ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"].is_null()
        && let Some(name) = default_class(report.state, &kinds::INGRESS_CLASS, &MARKS)?
    {
        *ingress.at_mut(&["spec", "ingressClassName"]) = name.into();
        report.changed(format!("gave the Ingress the default IngressClass {name}"));
    }
    Ok(())
}
