use std::fs;

use super::{HEAD, names};
use crate::read;

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn a_folder_passes_over_what_a_named_file_may_not_be() {
    let others = [
        ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("values.yaml", "kind: Deployment\nreplicas: 3\n"),
        (
            "kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: k}\n",
        ),
        ("patch.yaml", "- op: remove\n  path: /spec\n"),
        ("tsconfig.json", "{\"a\": 1 /* comment */ \"b\"}"),
        ("README.md", "# Read me: or not\n* x"),
        ("empty.yml", "# nothing\n"),
    ];
    let folder = folder(&[&others[..], &[("z/deep/a.YAML", HEAD), (".git/a.yaml", HEAD)]].concat());
    assert_eq!(names(read([folder.path()])), ["ConfigMap a"]);
    for (name, _) in others {
        assert!(read([folder.path().join(name)]).unwrap_err().file.ends_with(name));
    }
}

#[test]
fn a_broken_object_in_a_folder_is_not_passed_over() {
    for broken in
        [HEAD.replace("apiVersion", "apiversion"), format!("{HEAD} x: [\n"), format!("{{{{ if .a }}}}\n{HEAD}")]
    {
        let folder = folder(&[("a.yaml", HEAD), ("b.yaml", &broken)]);
        assert!(read([folder.path()]).unwrap_err().file.ends_with("b.yaml"), "{broken}");
    }
}

#[test]
fn a_path_that_is_missing_or_empty_is_an_error() {
    let folder = folder(&[("values.yaml", "a: b\n")]);
    assert_eq!(read([folder.path()]).unwrap_err().message, "holds no Kubernetes objects");
    assert!(read(["missing.yaml"]).unwrap_err().to_string().starts_with("missing.yaml: "));
    assert!(read(["https://localhost/a.yaml"]).unwrap_err().message.contains("not fetched"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_each_file_is_read_once() {
    let (folder, elsewhere) = (folder(&[("a/a.yaml", HEAD)]), folder(&[("b.yaml", &HEAD.replace(": a\n", ": b\n"))]));
    let outside = elsewhere.path().to_str().unwrap();
    for (link, target) in [("a/up", ".."), ("again", "a"), ("self", "self"), ("dead", "gone"), ("z", outside)] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(names(read([folder.path()])), ["ConfigMap a", "ConfigMap b"]);
    std::os::unix::fs::symlink("gone", folder.path().join("dead.yaml")).unwrap();
    assert!(read([folder.path()]).unwrap_err().file.ends_with("dead.yaml"));
}
