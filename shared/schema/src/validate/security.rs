//! The security contexts of a Pod and its containers, and what its operating system rules out.

use gatehouse_model::Json;
use serde_json::Value;

use super::names::Form;
use super::table::Check::*;
use super::table::{self, Rule};
use crate::field::{At, Errors, FieldError};

const LINUX_ONLY: &str = "hostPID hostIPC hostUsers shareProcessNamespace seLinuxOptions seLinuxChangePolicy \
    seccompProfile appArmorProfile resources fsGroup fsGroupChangePolicy sysctls runAsUser runAsGroup \
    supplementalGroups supplementalGroupsPolicy capabilities readOnlyRootFilesystem privileged \
    allowPrivilegeEscalation procMount";

pub fn pod(spec: &At<'_>, errors: &mut Errors) {
    let own = spec.get("securityContext");
    let containers = spec.get("containers").items().chain(spec.get("initContainers").items());
    let contexts: Vec<_> = containers.map(|container| container.get("securityContext")).collect();
    for context in contexts.iter().filter(|context| !context.value.is_null()) {
        container(context, spec, errors);
    }
    table::check(POD_SPEC, spec, errors);
    if spec.value["shareProcessNamespace"] == true && spec.value["hostPID"] == true {
        let shared = spec.get("shareProcessNamespace");
        errors.push(shared.invalid("ShareProcessNamespace and HostPID cannot both be enabled"));
    }
    if spec.value["hostUsers"] == false {
        let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter_map(|name| spec.find(name));
        errors.extend(shared.map(|at| at.forbidden("when `hostUsers` is false")));
        for devices in ["containers.volumeDevices", "initContainers.volumeDevices"] {
            spec.each(devices, &mut |at| errors.push(at.forbidden("when `hostUsers` is false")));
        }
    }
    host_process(spec, &contexts, errors);

    let system = spec.get("os").get("name");
    errors.extend(system.one_of(&["linux", "windows"]));
    let (names, detail) = match system.text() {
        "linux" => ("windowsOptions", "windows options cannot be set for a linux pod"),
        "windows" => (LINUX_ONLY, "cannot be set for a windows pod"),
        _ => return,
    };
    for holder in [spec, &own].into_iter().chain(&contexts) {
        errors.extend(names.split(' ').filter_map(|name| holder.find(name)).map(|at| at.forbidden(detail)));
    }
}

fn container(context: &At<'_>, spec: &At<'_>, errors: &mut Errors) {
    table::check(CONTEXT, context, errors);
    if context.value["allowPrivilegeEscalation"] == false {
        let conflict = |detail| context.invalid(format!("cannot set `allowPrivilegeEscalation` to false and {detail}"));
        errors.extend((context.value["privileged"] == true).then(|| conflict("`privileged` to true")));
        let admin = context.value["capabilities"]["add"].texts().any(|added| added == "CAP_SYS_ADMIN");
        errors.extend(admin.then(|| conflict("`capabilities.Add` CAP_SYS_ADMIN")));
    }
    if context.value["procMount"] == "Unmasked" && spec.value["hostUsers"] != false {
        errors.push(context.get("procMount").invalid("`hostUsers` must be false to use `Unmasked`"));
    }
}

const POD_SPEC: &[Rule] = &[
    ("securityContext", Follows(CONTEXT)),
    ("securityContext.supplementalGroups securityContext.fsGroup", Between(0, i32::MAX as i64)),
    ("securityContext.seLinuxChangePolicy", OneOf(&["Recursive"])),
    ("securityContext.sysctls", Unique("name")),
    ("securityContext.sysctls.name", Is(Form::Sysctl)),
    (
        "securityContext.sysctls.name",
        Unless(|at, spec| {
            let name = at.text().replace('/', ".");
            let of_ipc = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."].iter().any(|it| name.starts_with(it));
            let shared = if name.starts_with("net.") { "hostNetwork" } else { of_ipc.then_some("hostIPC")? };
            (spec[shared] == true).then(|| at.invalid(format!("may not be specified when '{shared}' is true")))
        }),
    ),
];

/// What a Pod's security context shares with a container's.
const CONTEXT: &[Rule] = &[
    ("runAsUser runAsGroup", Between(0, i32::MAX as i64)),
    ("seccompProfile", Unless(|at, _| profile(at, "seccomp"))),
    ("seccompProfile.localhostProfile", IsEmptyOr(Form::RelativePath)),
    ("appArmorProfile", Unless(|at, _| profile(at, "AppArmor"))),
    ("appArmorProfile.localhostProfile windowsOptions.gmsaCredentialSpec", Is(Form::Any)),
    ("windowsOptions.gmsaCredentialSpecName", Is(Form::Subdomain)),
    ("windowsOptions.runAsUserName", Unless(windows_user)),
];

fn profile(profile: &At<'_>, system: &str) -> Option<FieldError> {
    let file = profile.get("localhostProfile");
    match (profile.value["type"] == "Localhost", file.value.is_null()) {
        (true, true) => Some(file.required(&format!("must be set when {system} type is Localhost"))),
        (false, false) => Some(file.invalid(format!("can only be set when {system} type is Localhost"))),
        _ => None,
    }
}

fn windows_user(name: &At<'_>, _: &Value) -> Option<FieldError> {
    const RESERVED: &str = r#""/\:;|=,+*?<>@[]"#;
    let user = name.text().split_once('\\').map_or(name.text(), |(_, user)| user);
    let is_bad = user.is_empty() || user.len() > 104 || user.contains(|c| RESERVED.contains(c));
    is_bad.then(|| name.invalid(format!("the user must have 1 to 104 characters, and none of {RESERVED}")))
}

fn host_process(spec: &At<'_>, contexts: &[At<'_>], errors: &mut Errors) {
    let setting = |context: &Value| context["windowsOptions"]["hostProcess"].as_bool();
    let of_pod = setting(&spec.value["securityContext"]);
    for context in contexts.iter().filter(|it| setting(it.value).zip(of_pod).is_some_and(|(own, pod)| own != pod)) {
        let at = context.get("windowsOptions").get("hostProcess");
        errors.push(at.invalid("pod hostProcess value must be identical if both are specified"));
    }
    let is_on_host = |context: &&At<'_>| setting(context.value).or(of_pod) == Some(true);
    let on_host = contexts.iter().filter(is_on_host).count();
    if on_host > 0 && on_host < contexts.len() {
        let detail = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        errors.push(spec.invalid_as(&"".into(), detail));
    }
    if on_host > 0 && spec.value["hostNetwork"] != true {
        let detail = "hostNetwork must be true if pod contains any hostProcess containers";
        errors.push(spec.get("hostNetwork").invalid_as(&false.into(), detail));
    }
}
