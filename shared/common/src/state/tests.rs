//! State from each source, as the plugins use it.

use std::path::{Path, PathBuf};

use gatehouse_model::kinds::{CLUSTER_ROLE, CONFIG_MAP, DEPLOYMENT, NAMESPACE, SECRET};
use gatehouse_model::{GroupKind, Lookup};
use gatehouse_testkit::ControlPlane;
use gatehouse_testkit::proxy::{Answer, Server};

use super::*;

const VERSION_1: &str = include_str!("fixtures/snapshot-v1.json");

const SENSITIVE: &str = r#"---
{apiVersion: v1, kind: Secret, metadata: {name: db}, type: example.com/db, stringData: {password: canary}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {url: canary, mode: kept}, binaryData: {b: Y2FuYXJ5}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers: [{name: init, image: web, env: [{name: KEY, value: canary}]}]
      containers: [{name: web, image: web, env: [{name: KEY, value: canary}, {name: MODE, value: kept}]}]
"#;

const POLICY: &str = r#"---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: mode}
spec: {rules: [{validate: {pattern: {spec: {containers: [{env: [{name: KEY, value: "?*"}]}]}}}}]}
"#;

fn file(dir: &tempfile::TempDir, name: &str, text: &str) -> PathBuf {
    std::fs::write(dir.path().join(name), text).unwrap();
    dir.path().join(name)
}

fn from(path: &Path) -> anyhow::Result<State> {
    State::open(&StateArgs::default().for_files(&[path.into()]))
}

fn live(namespace: &str, server: &str) -> StateArgs {
    let mut args = StateArgs { namespace: Some(namespace.into()), ..StateArgs::default() };
    args.connection.kubeconfig = Some(ControlPlane::shared().file("kubeconfig"));
    args.connection.server = Some(server.into());
    args
}

#[track_caller]
fn assert_saved_without_canary(snapshot: &Snapshot, path: &Path) {
    save(path, snapshot, |_, what| matches!(what, Sensitive::Env("MODE") | Sensitive::ConfigMapData("mode"))).unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    assert!(!text.contains("canary") && !text.contains("Y2FuYXJ5") && !text.contains("last-applied"), "{text}");
    assert_eq!(text.matches(r#""kept""#).count(), 2);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777, 0o600);
}

#[test]
fn a_version_1_snapshot_replaces_the_default_cluster() {
    let dir = tempfile::tempdir().unwrap();
    let mut state = from(&file(&dir, "snapshot", VERSION_1)).unwrap();
    let snapshot = state.snapshot();
    assert_eq!(snapshot.installed(&CLUSTER_ROLE, "").unwrap().len(), 1);
    std::assert_matches!(snapshot.get(&CONFIG_MAP, "shop", "other"), Lookup::Absent);
    std::assert_matches!(snapshot.content(&CONFIG_MAP, "shop", "settings"), Lookup::Unknown(_));
    assert_eq!(snapshot.gaps(), [], "a gap counts only once it is needed");

    let metrics = Need::all(GroupKind::new("metrics.k8s.io", "PodMetrics"));
    state.load(&[Need::new(&SECRET, "shop", None), Need::all(CONFIG_MAP), Need::all(DEPLOYMENT), metrics]).unwrap();
    let reasons: Vec<_> = state.snapshot().gaps().into_iter().map(|gap| gap.reason).collect();
    let broken = "when the snapshot was taken, the API group metrics.k8s.io was not answering";
    assert_eq!(reasons, ["not in the snapshot", "when the snapshot was taken: secrets is forbidden", broken]);
}

#[test]
fn a_newer_or_damaged_snapshot_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let error = |text: &str| format!("{:#}", from(&file(&dir, "snapshot", text)).err().unwrap());
    let reformatted = gatehouse_manifest::to_yaml(&serde_json::from_str::<serde_json::Value>(VERSION_1).unwrap());
    assert_eq!(from(&file(&dir, "snapshot", &reformatted)).unwrap().snapshot().objects().count(), 2);
    assert!(error(&reformatted.replace("gatehouse/v1", "gatehouse/v2")).contains("is gatehouse/v2"));
    assert!(error(&VERSION_1.replace("gatehouse/v1", "gatehouse/v2")).contains("is gatehouse/v2, and this Gatehouse"));
    assert!(error(&VERSION_1.replace(r#""gaps""#, r#""other""#)).contains("gaps"));
    assert!(error(&VERSION_1[..VERSION_1.len() - 20]).contains("snapshot"));
}

#[test]
fn a_snapshot_of_files_masks_values_and_reads_back() {
    let dir = tempfile::tempdir().unwrap();
    let (files, path) =
        (from(&file(&dir, "a.yaml", &[SENSITIVE, POLICY].concat())).unwrap(), dir.path().join("snapshot"));
    assert_saved_without_canary(files.snapshot(), &path);
    assert!(std::fs::read_to_string(&path).unwrap().contains("?*"), "a policy stays whole");
    let ids = |state: &State| state.snapshot().objects().map(|object| object.id().clone()).collect::<Vec<_>>();
    assert_eq!(ids(&from(&path).unwrap()), ids(&files));
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn a_live_secret_comes_with_its_type_and_no_value() {
    let (plane, dir) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    plane.namespace("secrets");
    // Client-side apply copies each object into an annotation.
    let mut apply = plane.kubectl();
    gatehouse_testkit::run(apply.args(["apply", "-n", "secrets", "-f"]).arg(file(&dir, "a.yaml", SENSITIVE))).exits(0);
    let mut state = State::open(&live("secrets", &plane.url)).unwrap();
    let one = state.resolve(|snapshot| snapshot.get(&SECRET, "secrets", "db").found().cloned()).unwrap().unwrap();
    state.load(&[SECRET, CONFIG_MAP, DEPLOYMENT].map(|kind| Need::new(&kind, "secrets", None))).unwrap();
    for secret in [&one, state.snapshot().held(&SECRET, "secrets", "db").unwrap()] {
        assert_eq!((secret.kind(), secret.json()["type"].as_str()), ("Secret", Some("example.com/db")));
        assert!(!secret.raw().contains("canary") && !secret.raw().contains("Y2FuYXJ5"), "{}", secret.raw());
    }
    assert!(state.resolve(|snapshot| matches!(snapshot.get(&SECRET, "secrets", "none"), Lookup::Absent)).unwrap());
    assert!(state.client().unwrap().get_text("/api/v1/namespaces/secrets/secrets/db").is_err());
    assert_saved_without_canary(state.snapshot(), &dir.path().join("snapshot"));
}

#[test]
#[ignore = "needs a control plane and kubectl"]
fn resolve_fetches_each_need_once_and_with_stays_on_top() {
    let (plane, dir) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    plane.namespace("resolve");
    let map = |name: &str, next: &str| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: resolve}}, data: {{next: {next}}}}}"
        )
    };
    plane.apply(&format!("---\n{}", [map("a", "b"), map("b", "live"), map("c", "end")].join("\n---\n")));
    let proxy = Server::http(|request| request.forward(plane));
    let args = StateArgs { with: vec![file(&dir, "with.yaml", &map("b", "c"))], ..live("resolve", &proxy.url) };
    let mut state = State::open(&args).unwrap();
    let follow = |snapshot: &Snapshot| {
        let next = |name: &String| {
            Some(snapshot.get(&CONFIG_MAP, "resolve", name).found()?.json()["data"]["next"].as_str()?.into())
        };
        std::iter::successors(Some("a".to_owned()), next).collect::<Vec<_>>()
    };
    assert_eq!(state.resolve(follow).unwrap(), ["a", "b", "c", "end"]);
    let many = |snapshot: &Snapshot| {
        (0..50).filter(|n| matches!(snapshot.get(&CONFIG_MAP, "resolve", &format!("m{n}")), Lookup::Absent)).count()
    };
    assert_eq!(state.resolve(many).unwrap(), 50);
    assert_eq!((follow(state.snapshot()).len(), follow(state.base()).join(" ")), (4, "a b live".into()));
    let requests = proxy.requests();
    let paths = requests.iter().filter_map(|request| request.path().strip_prefix("/api/v1/namespaces/resolve/"));
    assert_eq!(paths.collect::<Vec<_>>(), ["configmaps/a", "configmaps/c", "configmaps/end", "configmaps"]);
}

#[test]
#[ignore = "needs a control plane"]
fn what_can_be_known_another_way_is_no_gap() {
    let proxy = Server::http(|request| match request.path() {
        "/api/v1/namespaces/default" => Answer::status(403, "forbidden"),
        _ => request.forward(ControlPlane::shared()),
    });
    let never_stored = Need::all(GroupKind::new("authentication.k8s.io", "TokenReview"));
    let needs =
        [Need::new(&NAMESPACE, "", Some("default")), never_stored, Need::all(GroupKind::new("no.example", "No"))];
    let state = State::open_loading(&live("default", &proxy.url), &needs).unwrap();
    assert_eq!(state.snapshot().gaps(), []);
    assert!(state.snapshot().held(&NAMESPACE, "", "default").is_some());
}

#[test]
#[ignore = "needs a control plane"]
fn one_bad_context_does_not_sink_the_rest() {
    let args = live("default", &ControlPlane::shared().url);
    assert_eq!(args.connection.all_contexts().unwrap(), ["admin", "alice", "bob"]);
    let states = State::open_contexts(&args, &["alice".into(), "gone".into()]);
    assert_eq!(states[0].as_ref().unwrap().client().unwrap().whoami().unwrap().username, "alice");
    assert_eq!(states[1].as_ref().err().unwrap().to_string(), "context gone");
}
