//! Seeded Pods that break the checks in every mix.

use fastrand::Rng;
use gatehouse_model::Json;
use serde_json::{Value, json};

/// Sets each field now and then, to one of its values. A path's parts are split by spaces.
fn scatter(random: &mut Rng, target: &mut Value, one_in: u32, fields: &Value) {
    for (path, values) in fields.entries() {
        if random.u32(..one_in) == 0 {
            *target.at_mut(&path.split(' ').collect::<Vec<_>>()) = random.choice(values.items()).unwrap().clone();
        }
    }
}

pub fn random(random: &mut Rng, index: usize, namespace: &str) -> Value {
    let one_in = random.u32(5..60);
    let either = json!({
        "securityContext appArmorProfile type": ["Unconfined", "RuntimeDefault"],
        "securityContext runAsNonRoot": [true, false, null],
        "securityContext runAsUser": [0, 1000],
        "securityContext seLinuxOptions": [{"type": "spc_t", "user": "u"}, {"type": "container_engine_t"}, {"role": "r"}],
        "securityContext seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, null],
    });
    let mut container = |name: &str, port: u32| {
        let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        let mut container = json!({"name": name, "image": "app:1", "securityContext": context});
        let own = json!({
            "ports": [[{"containerPort": port, "hostPort": port}], [{"containerPort": port}]],
            "securityContext": [null, {"privileged": true}, {"procMount": "Unmasked"}],
            "securityContext allowPrivilegeEscalation": [true, null],
            "securityContext capabilities add": [["NET_BIND_SERVICE"], ["SYS_TIME", "CHOWN", "NET_RAW"], ["KILL"]],
            "securityContext capabilities drop": [["all"], null],
        });
        let hooks = json!({
            "lifecycle preStop httpGet": [{"host": "b.example", "port": 1}, {"port": 1}],
            "livenessProbe tcpSocket": [{"host": "a.example", "port": 1}],
        });
        for fields in [&own, &either].into_iter().chain((name != "setup").then_some(&hooks)) {
            scatter(random, &mut container, one_in, fields);
        }
        container
    };
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{index}"), "namespace": namespace}, "spec": {
        "initContainers": [container("setup", 900)],
        "containers": [container("web", 80), container("log", 1000)],
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
    }});
    let (host, nfs) =
        (json!({"name": "host", "hostPath": {"path": "/"}}), json!({"name": "a", "nfs": {"server": "s", "path": "/"}}));
    let own = json!({
        "metadata annotations container.apparmor.security.beta.kubernetes.io/log": ["unconfined", "localhost/a"],
        "metadata annotations container.seccomp.security.alpha.kubernetes.io/web": ["unconfined"],
        "metadata annotations seccomp.security.alpha.kubernetes.io/pod": ["unconfined", "docker/default"],
        "spec hostIPC": [true],
        "spec hostNetwork": [true, false],
        "spec hostPID": [true],
        "spec hostUsers": [false],
        "spec securityContext sysctls": [[{"name": "net.ipv4.tcp_rmem", "value": "1"}, {"name": "kernel.sem", "value": "1"}],
            [{"name": "net.ipv4.tcp_keepalive_time", "value": "1"}]],
        "spec volumes": [[host], [host, nfs], [nfs, {"name": "empty"}]],
    });
    scatter(random, &mut pod, one_in, &own);
    scatter(random, &mut pod["spec"], one_in, &either);
    if index % 25 == 24 {
        let options = json!({"windowsOptions": {"hostProcess": random.bool()}});
        pod["spec"] = json!({"os": {"name": "windows"}, "hostNetwork": true, "securityContext": options,
            "containers": [{"name": "web", "image": "app:1", "securityContext": options}]});
    }
    pod
}
