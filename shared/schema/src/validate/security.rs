//! The security contexts of a Pod and its containers, and what its operating system rules out.

use gatehouse_model::Json;

use crate::field::{At, Errors};

const LINUX_ONLY: &str = "hostPID hostIPC hostUsers shareProcessNamespace seLinuxOptions seccompProfile appArmorProfile \
    fsGroup fsGroupChangePolicy sysctls runAsUser runAsGroup supplementalGroups supplementalGroupsPolicy capabilities \
    readOnlyRootFilesystem privileged allowPrivilegeEscalation procMount";

pub fn pod(spec: &At<'_>, errors: &mut Errors) {
    let own = spec.get("securityContext");
    let containers = spec.get("containers").items().chain(spec.get("initContainers").items());
    let contexts: Vec<_> = containers.map(|container| container.get("securityContext")).collect();
    for context in contexts.iter().filter(|context| !context.value.is_null()) {
        container(context, spec, errors);
    }
    identity_and_profiles(&own, errors);
    for id in own.get("supplementalGroups").items().chain(own.find("fsGroup")) {
        errors.extend(id.between(0, i32::MAX.into()));
    }
    if spec.value["shareProcessNamespace"] == true && spec.value["hostPID"] == true {
        let shared = spec.get("shareProcessNamespace");
        errors.push(shared.invalid("ShareProcessNamespace and HostPID cannot both be enabled"));
    }
    if spec.value["hostUsers"] == false {
        let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter_map(|name| spec.find(name));
        errors.extend(shared.map(|at| at.forbidden("when `hostUsers` is false")));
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
    identity_and_profiles(context, errors);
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

/// What a Pod's security context shares with a container's.
fn identity_and_profiles(context: &At<'_>, errors: &mut Errors) {
    for id in ["runAsUser", "runAsGroup"].into_iter().filter_map(|name| context.find(name)) {
        errors.extend(id.between(0, i32::MAX.into()));
    }
    for (name, system) in [("seccompProfile", "seccomp"), ("appArmorProfile", "AppArmor")] {
        let Some(profile) = context.find(name) else { continue };
        let file = profile.get("localhostProfile");
        match (profile.value["type"] == "Localhost", file.text().is_empty()) {
            (true, true) => errors.push(file.required(&format!("must be set when {system} type is Localhost"))),
            (true, false) if system == "seccomp" => super::container::relative_path(&file, errors),
            (false, false) => errors.push(file.invalid(format!("can only be set when {system} type is Localhost"))),
            _ => {}
        }
    }
}

fn host_process(spec: &At<'_>, contexts: &[At<'_>], errors: &mut Errors) {
    let of_pod = spec.value["securityContext"]["windowsOptions"]["hostProcess"] == true;
    let is_on_host = |context: &&At<'_>| context.value["windowsOptions"]["hostProcess"].as_bool().unwrap_or(of_pod);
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
