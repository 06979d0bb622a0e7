//! Asks the server and the simulation the same thing, and says where they differ.

use std::sync::OnceLock;

use gatehouse_common::state::default_cluster;
use gatehouse_model::{ApiResource, Json};
use gatehouse_testkit::{ControlPlane, plugin, run_with_input};
use regex::Regex;
use serde_json::Value;

/// With no controllers, nothing changes behind a test's back.
pub fn quiet_plane() -> &'static ControlPlane {
    static PLANE: OnceLock<ControlPlane> = OnceLock::new();
    PLANE.get_or_init(|| ControlPlane::start(&["--no-controllers"]))
}

pub fn documents(yaml: &str) -> Vec<Value> {
    gatehouse_manifest::documents("fixture", yaml).unwrap().into_iter().map(|document| document.value).collect()
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// The path to which an object is posted.
pub fn collection(object: &Value) -> String {
    let (api_version, kind) = (object["apiVersion"].text(), object["kind"].text());
    let known = default_cluster().discovery().find(api_version, kind).cloned();
    let resource = known.unwrap_or_else(|| ApiResource::guess(api_version, kind, true).into());
    let root = if resource.group.is_empty() { "api" } else { "apis" };
    match object["metadata"]["namespace"].as_str().filter(|_| resource.namespaced) {
        Some(namespace) => format!("/{root}/{api_version}/namespaces/{namespace}/{}", resource.plural),
        None => format!("/{root}/{api_version}/{}", resource.plural),
    }
}

/// Stores an object, and its status too.
#[track_caller]
pub fn install(plane: &ControlPlane, object: &Value) {
    let (code, answer) = plane.request("POST", &collection(object), object);
    assert_eq!(code, 201, "{object}: {answer}");
    if let Some(status) = object.get("status") {
        let path = format!("{}/{}/status", collection(object), object["metadata"]["name"].text());
        let (code, answer) = plane.request("PATCH", &path, &serde_json::json!({"status": status}));
        assert_eq!(code, 200, "{object}: {answer}");
    }
}

/// What the server stored, or its refusal.
pub type Ruling = Result<Value, String>;

pub fn create(plane: &ControlPlane, object: &Value, user: Option<&str>) -> Ruling {
    let headers = Vec::from_iter(user.map(|user| ("Impersonate-User", user)));
    match plane.request_with("POST", &format!("{}?fieldValidation=Strict", collection(object)), &headers, object) {
        (201, stored) => Ok(stored),
        (_, status) => Err(status["message"].text().to_owned()),
    }
}

/// The `requests` of admit-test for a bundle, with plain files for the cluster.
pub fn simulate(state: &[Value], objects: &[Value], flags: &[&str]) -> Vec<Value> {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, stream(state)).unwrap();
    let mut command = plugin("admit-test");
    command.arg("--from").arg(file.path()).args(["-f", "-", "-o", "json"]).args(flags);
    let requests = run_with_input(&mut command, stream(objects)).json()["requests"].items().to_vec();
    assert_eq!(requests.len(), objects.len());
    requests
}

/// The gate that a refusal of the server's comes from.
pub fn denier(message: &str) -> &'static str {
    const WORDS: [(&str, &str); 17] = [
        ("cannot create resource", "Authorization"),
        ("attempting to grant", "Authorization"),
        ("rolebindings.rbac.authorization.k8s.io \"", "Authorization"),
        (" is invalid: ", "Validation"),
        ("cannot be handled as", "Validation"),
        ("namespaces \"", "NamespaceLifecycle"),
        ("being terminated", "NamespaceLifecycle"),
        ("ValidatingAdmissionPolicy '", "ValidatingAdmissionPolicy"),
        ("with binding '", "MutatingAdmissionPolicy"),
        ("violates PodSecurity", "PodSecurity"),
        (" quota: ", "ResourceQuota"),
        (" usage per ", "LimitRanger"),
        (" ratio per ", "LimitRanger"),
        ("service account", "ServiceAccount"),
        ("PriorityClass", "Priority"),
        ("untimeClass", "RuntimeClass"),
        ("can be resized", "PersistentVolumeClaimResize"),
    ];
    WORDS.iter().find(|(words, _)| message.contains(words)).map_or("Validation", |(_, gate)| gate)
}

/// An object without what only a server can choose.
pub fn comparable(object: &Value) -> Value {
    static RANDOM: OnceLock<[(Regex, &str); 2]> = OnceLock::new();
    let random = RANDOM.get_or_init(|| {
        let patterns =
            [("kube-api-access-[a-z0-9]{5}", "kube-api-access"), ("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "uid")];
        patterns.map(|(pattern, stand_in)| (Regex::new(pattern).unwrap(), stand_in))
    });
    let text = random
        .iter()
        .fold(object.to_string(), |text, (regex, stand_in)| regex.replace_all(&text, *stand_in).into_owned());
    let mut object: Value = serde_json::from_str(&text).unwrap();
    let remove = |holder: &mut Value, names: &[&str]| {
        holder.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| !names.contains(&name.as_str())));
    };
    remove(&mut object["metadata"], &["uid", "resourceVersion", "creationTimestamp", "managedFields"]);
    if object["kind"] == "Service" {
        remove(&mut object["spec"], &["clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"]);
        let ports = object["spec"].get_mut("ports").and_then(Value::as_array_mut);
        ports.into_iter().flatten().for_each(|port| remove(port, &["nodePort"]));
    }
    // Controllers and clocks write these.
    if matches!(object["kind"].text(), "PersistentVolume" | "CustomResourceDefinition" | "HorizontalPodAutoscaler") {
        remove(&mut object, &["status"]);
    }
    object
}

/// The first place where two values differ.
pub fn difference(path: &str, ours: &Value, theirs: &Value) -> Option<String> {
    match (ours, theirs) {
        _ if ours == theirs => None,
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).find_map(|key| difference(&format!("{path}.{key}"), &ours[key], &theirs[key]))
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).find_map(|i| difference(&format!("{path}[{i}]"), &a[i], &b[i]))
        }
        _ => Some(format!("{path} is {ours}, and {theirs} on the server")),
    }
}

/// How a simulated answer differs from the server's: in the verdict, the first denier, its words or the stored object.
pub fn disagreement(answer: &Value, ruling: &Ruling) -> Option<String> {
    let denials: Vec<&Value> =
        answer["steps"].items().iter().filter(|it| it["action"] == "deny" && it["outcome"] != "pass").collect();
    let first = denials.iter().find(|step| step["first"] == true);
    match (answer["verdict"].text(), ruling, first) {
        ("admitted", Ok(stored), _) => difference("", &comparable(&answer["result"]), &comparable(stored)),
        ("denied", Err(message), Some(first)) if first["source"] == denier(message) => {
            // Where a gate has several objections, the server may pick any, or join them behind one opening.
            let words = |step: &Value| {
                let message = step["message"].text().split(" (did you mean").next().unwrap_or_default();
                // The server's validation prints values, and some paths, in its internal form.
                let after_value = message.rsplit(": ").next().filter(|_| step["source"] == "Validation");
                after_value.unwrap_or(message).to_owned()
            };
            let quoted = |step: &&Value| step["source"] == first["source"] && message.contains(&words(step));
            (!denials.iter().any(quoted)).then(|| format!("worded {}, and {message:?} by the server", first["message"]))
        }
        (verdict, ruling, _) => {
            let why: Vec<_> =
                denials.iter().map(|step| format!("{}: {}", step["source"].text(), step["message"].text())).collect();
            Some(format!(
                "{verdict} {why:?}, but the server says {:?}",
                ruling.as_ref().map_or_else(String::as_str, |_| "admitted")
            ))
        }
    }
}

#[track_caller]
pub fn assert_none(disagreements: &[String]) {
    assert!(
        disagreements.is_empty(),
        "{} disagreements:\n{}",
        disagreements.len(),
        disagreements[..disagreements.len().min(40)].join("\n")
    );
}
