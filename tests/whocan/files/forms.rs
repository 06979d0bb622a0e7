//! However a file was saved, the answer is the same, or the error names the file, line and cause.

use std::fs;
use std::process::Command;

use gatehouse_testkit::{plugin, run, run_with_input};
use serde_json::json;

use super::{GRANT, QUESTION, ask, file};

fn expected() -> String {
    let answer = ask(file(GRANT)).exits(0).stdout;
    assert!(answer.contains("zoë"), "{answer}");
    answer
}

#[test]
fn every_way_of_saving_gives_the_same_answer() {
    let object = gatehouse_manifest::parse("", GRANT).unwrap()[0].to_value();
    let mut untyped = object.clone();
    untyped.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    let list = json!({"apiVersion": "v1", "items": [object], "kind": "List", "metadata": {"resourceVersion": ""}});
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}});
    let windows = format!("\u{feff}{}", GRANT.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 12] = [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# caf\xe9, in Latin-1\n", GRANT.as_bytes()].concat(),
        GRANT.trim_end().into(),
        format!("---\n# Source: a.yaml\n---\n\n---\n{GRANT}---\n").into(),
        GRANT.replace("  name: editors", "  name: first\n  name: editors").into(),
        GRANT.replace("  namespace: shop", "  labels: &l {namespace: shop}\n  <<: *l").into(),
        gatehouse_manifest::to_yaml(&list).into(),
        format!("\u{feff}{list:#}").into(),
        json!({"apiVersion": object["apiVersion"], "kind": "RoleBindingList", "items": [untyped]}).to_string().into(),
        format!("{other}{object:#}\n").into(),
    ];
    let expected = expected();
    for form in forms {
        assert_eq!(ask(file(&form)).exits(0).stdout, expected, "{}", String::from_utf8_lossy(&form));
        assert_eq!(run_with_input(plugin("whocan").args(QUESTION).arg("-"), form).exits(0).stdout, expected);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_exit_2_with_its_place_and_cause() {
    for (text, said) in [
        (GRANT.replace("  namespace", "\tnamespace"), ":5: invalid YAML"),
        (GRANT.replace("shop", "{{ .Release.Namespace }}"), ":5: this is an unrendered Helm template"),
        (GRANT.replace("shop", "no"), ":5: metadata.namespace: expected a string, found a boolean: quote it"),
        ("# nothing\n".into(), ": holds no Kubernetes objects"),
    ] {
        let file = file(text);
        let answer = ask(&file).exits(2);
        assert!(
            answer.stdout.is_empty() && answer.stderr.contains(&format!("{}{said}", file.path().display())),
            "{answer:?}"
        );
    }
    assert!(ask("missing.yaml").exits(2).stderr.contains("missing.yaml: no such file"));
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let file = file(GRANT.replace("zoë", r#""z\e[2J\x9b\nsecond row""#));
    for format in ["wide", "json", "yaml"] {
        let answer = run(plugin("whocan").args(["-o", format]).args(QUESTION).arg(file.path())).exits(0).stdout;
        assert!(answer.contains("second row") && !answer.contains(['\x1b', '\u{9b}']), "{answer:?}");
        assert!(!answer.contains("\nsecond row"));
    }
}

#[test]
#[ignore = "needs helm and kubectl"]
fn charts_and_kustomizations_are_read_once_rendered() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("templates")).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    write("templates/grant.yaml", &GRANT.replace("shop", "{{ .Release.Namespace }}"));
    write("templates/off.yaml", "# Nothing is enabled.\n{{- if .Values.enabled }}\nkind: Pod\n{{- end }}\n");
    assert!(ask(&folder).exits(2).stderr.contains("grant.yaml:5: this is an unrendered Helm template"));
    let rendered = run(Command::new("helm").args(["template", "-n", "shop"]).arg(folder.path())).exits(0).stdout;
    assert_eq!(ask(file(rendered)).exits(0).stdout, expected());

    write("base.yaml", &GRANT.replace("shop", "other"));
    write("kustomization.yaml", "namespace: shop\nresources: [base.yaml]\n");
    assert_eq!(gatehouse_manifest::kustomize(&folder).unwrap()[0].id().to_string(), "RoleBinding shop/editors");
    write("kustomization.yaml", "resources: [gone.yaml]\n");
    assert!(gatehouse_manifest::kustomize(&folder).unwrap_err().message.contains("gone.yaml"));
}
