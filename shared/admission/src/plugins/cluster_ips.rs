//! The server hands out each cluster IP once, from its ServiceCIDRs. This is no plugin of its own there.

use std::net::IpAddr;

use gatehouse_model::allocations::Allocation;
use gatehouse_model::{Json, Object, Provenance, Request, Snapshot, Source, Step, kinds};
use ipnet::IpNet;
use serde_json::Value;

use super::{Checked, Plugin, Report, writes};

pub const PLUGIN: Plugin = Plugin {
    source: Source::Validation,
    handles: |request| writes(request, &kinds::SERVICE),
    mutate: None,
    validate: Some(validate),
};

/// The `rule` of the step about an address in use, which a dry-run does not check.
pub const TAKEN: &str = "cluster-ip-taken";

/// What a Service needs of the cluster's ranges.
#[derive(Clone, Copy, PartialEq)]
enum Ask<'a> {
    BothFamilies,
    Family(&'a str),
    Address(IpAddr),
}

/// Each with its field.
fn asked(service: &Value) -> Vec<(Ask<'_>, String)> {
    let spec = &service["spec"];
    // Nothing is allocated for these, so they may name any family.
    if spec["type"] == "ExternalName" || (spec["clusterIP"] == "None" && spec["selector"].is_null()) {
        return Vec::new();
    }
    let both =
        (spec["ipFamilyPolicy"] == "RequireDualStack").then(|| (Ask::BothFamilies, "spec.ipFamilyPolicy".into()));
    let families = spec["ipFamilies"].texts().enumerate();
    let families = families.map(|(i, family)| (Ask::Family(family), format!("spec.ipFamilies[{i}]")));
    let addresses = [(&spec["clusterIP"], "spec.clusterIP"), (&spec["clusterIPs"][1], "spec.clusterIPs[1]")];
    let addresses =
        addresses.into_iter().filter_map(|(it, field)| Some((Ask::Address(it.text().parse().ok()?), field.into())));
    both.into_iter().chain(families).chain(addresses).collect()
}

fn validate(request: &Request, report: &mut Report<'_>) -> Checked {
    let state = report.state;
    // An audit sends a stored Service again as if it were new.
    let own = state.held(&kinds::SERVICE, &request.namespace, &request.name).map_or(&request.old_object, Object::json);
    let kept = asked(own);
    for (ask, field) in asked(&request.object).into_iter().filter(|ask| !kept.contains(ask)) {
        match Ranges::of(state) {
            Ok(ranges) => {
                if let Some(fault) = ranges.fault(ask) {
                    let all: Vec<String> = ranges.all.iter().map(IpNet::to_string).collect();
                    let fix = format!("leave it to the server, whose ranges are {}", all.join(", "));
                    report.deny(format!("{field}: Invalid value: {fault}"), &field, fix);
                }
            }
            Err(_) if ask == Ask::Family("IPv4") => report.assume("the cluster has IPv4".into()),
            // As in a dump of the cluster's own Services.
            Err(_) if state.provenance() == Provenance::Files && matches!(ask, Ask::Address(IpAddr::V4(_))) => {
                report.assume("the cluster's ranges hold the IPv4 addresses that Services ask for".into());
            }
            Err(reason) => {
                let step =
                    Step::unknown(Source::Validation, format!("the cluster's IP ranges decide this, but {reason}"));
                report.step(step.field(&field).fix("give --from the output of `kubectl get servicecidrs -o yaml`"));
            }
        }
        if let Ask::Address(address) = ask {
            check_free(address, &field, report);
        }
    }
    Ok(())
}

fn check_free(address: IpAddr, field: &str, report: &mut Report<'_>) {
    let (state, text) = (report.state, address.to_string());
    let step = if let Some(holder) = state.allocations().holder(Allocation::ClusterIp(address)) {
        let message = format!("{field}: Invalid value: {text:?}: provided IP is already allocated");
        let fix = format!("choose an address that {} does not use, or leave it to the server", holder.id());
        Step::deny(Source::Validation, message).fix(fix)
    } else if state.provenance() == Provenance::Files {
        return report.assume("no Service outside the files uses the cluster IPs that are asked for".into());
    } else if let Err(reason) = state.installed(&kinds::SERVICE, "") {
        Step::unknown(Source::Validation, format!("a dry-run does not check that {text} is free: {reason}"))
    } else {
        return;
    };
    report.step(Step { rule: Some(TAKEN.into()), ..step.field(field) });
}

struct Ranges {
    /// Those of the API server's flags, which alone give the cluster its families.
    own: Vec<IpNet>,
    all: Vec<IpNet>,
}

impl Ranges {
    fn of(state: &Snapshot) -> Result<Self, String> {
        let ranges = |object: &&Object| -> Vec<IpNet> {
            object.json()["spec"]["cidrs"].texts().filter_map(|range| range.parse().ok()).collect()
        };
        let all = state.list(&kinds::SERVICE_CIDR, "")?;
        let own =
            all.iter().find(|it| it.name() == "kubernetes").ok_or("no ServiceCIDR \"kubernetes\" shows its ranges")?;
        Ok(Self { own: ranges(own), all: all.iter().flat_map(ranges).collect() })
    }

    fn has(&self, family: &str) -> bool {
        self.own.iter().any(|range| range.addr().is_ipv6() == (family == "IPv6"))
    }

    fn fault(&self, ask: Ask<'_>) -> Option<String> {
        match ask {
            Ask::BothFamilies => (!self.has("IPv4") || !self.has("IPv6"))
                .then(|| "\"RequireDualStack\": this cluster is not configured for dual-stack services".into()),
            Ask::Family(family) => (!self.has(family)).then(|| format!("{family:?}: not configured on this cluster")),
            Ask::Address(address) => {
                // A range's first address is never handed out, nor is the last one of IPv4.
                let holds = |range: &IpNet| {
                    range.contains(&address)
                        && address != range.network()
                        && (address.is_ipv6() || address != range.broadcast())
                };
                (!self.all.iter().any(holds))
                    .then(|| format!("\"{address}\": the provided IP is not in the valid range"))
            }
        }
    }
}
