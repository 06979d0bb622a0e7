//! Packaging, installing with krew, and completion.

#![cfg(unix)]

mod completion;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use gatehouse_model::Json;
use gatehouse_testkit::{plugin, project_root, run};

const MANIFESTS: [&str; 4] = ["whocan", "who-can", "admit-test", "policy-audit"];

fn package(out: &Path, args: &[String]) -> Command {
    let mut command = Command::new(project_root().join("release/package"));
    command.arg("--out").arg(out).arg("--manifests").arg(out.join("manifests")).args(args);
    command.env_remove("GATEHOUSE_DOWNLOAD_URL");
    command
}

fn built() -> PathBuf {
    Path::new(plugin("whocan").get_program()).parent().unwrap().to_owned()
}

/// A program in a throwaway home, outside the checkout, with `bin` first on PATH.
fn at_home(program: &str, home: &Path, bin: &str) -> Command {
    let mut command = Command::new(program);
    let path = format!("{}:{}", home.join(bin).display(), std::env::var("PATH").unwrap());
    command.current_dir(home).env_clear().env("HOME", home).env("PATH", path).env("KREW_NO_UPGRADE_CHECK", "1");
    command
}

#[test]
fn manifests_hold_the_checksum_of_each_archive() {
    let (bin, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let platforms = ["linux-amd64", "darwin-arm64", "windows-arm64"];
    let mut args = platforms.map(|platform| format!("{platform}={}", bin.path().display())).to_vec();
    args.extend(["--url".into(), "https://downloads.example/it's/".into()]);
    assert!(run(&mut package(out.path(), &args)).exits(2).stderr.contains("kubectl-whocan is not there"));
    for name in ["whocan", "admit-test", "policy-audit"].iter().flat_map(|name| [format!("{name}.exe"), (*name).into()])
    {
        fs::write(bin.path().join(format!("kubectl-{name}")), name).unwrap();
    }
    run(&mut package(out.path(), &args)).exits(0);
    for name in MANIFESTS {
        let text = fs::read_to_string(out.path().join(format!("manifests/{name}.yaml"))).unwrap();
        assert_eq!(fs::read_to_string(out.path().join(format!("index/plugins/{name}.yaml"))).unwrap(), text);
        let manifest = gatehouse_manifest::parse(name, text).unwrap().remove(0);
        let spec = &manifest.json()["spec"];
        assert_eq!((manifest.name(), spec["version"].text()), (name, concat!("v", env!("CARGO_PKG_VERSION"))));
        assert_eq!(spec["platforms"].items().len(), platforms.len());
        for platform in spec["platforms"].items() {
            let archive =
                out.path().join(platform["uri"].text().strip_prefix("https://downloads.example/it's/").unwrap());
            let sum = run(Command::new("sh").args(["-c", "sha256sum \"$0\" || shasum -a 256 \"$0\""]).arg(&archive));
            assert_eq!(sum.stdout.split(' ').next(), platform["sha256"].as_str());
            let (listed, bin) = (run(Command::new("tar").arg("-tzf").arg(&archive)).stdout, platform["bin"].text());
            assert_eq!(listed, format!("{bin}\nLICENSE\n"));
            assert_eq!(bin.ends_with(".exe"), platform["selector"]["matchLabels"]["os"] == "windows");
        }
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflow_passes_actionlint() {
    run(Command::new("actionlint").arg(project_root().join(".github/workflows/release.yaml"))).exits(0);
}

/// Serves a folder's files on loopback until the tests end.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
            let name = Path::new(head[0].split(' ').nth(1).unwrap()).file_name().unwrap();
            let body = fs::read(folder.join(name)).unwrap();
            write!(stream, "HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

#[test]
#[ignore = "needs kubectl, and krew to do anything"]
fn krew_installs_from_a_manifest_and_from_an_index() {
    // `tests/run` says when this was left out.
    if Command::new("kubectl-krew").arg("--help").output().is_err() {
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let platform = format!("{os}-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
    let args = [format!("{platform}={}", built().display()), "--url".into(), serve(out.path().to_owned())];
    run(&mut package(out.path(), &args)).exits(0);
    let index = out.path().join("index");
    let commit = "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm index";
    run(at_home("sh", &index, "bin").args(["-c", commit])).exits(0);

    for from_index in [false, true] {
        let home = tempfile::tempdir().unwrap();
        let kubectl = |args: &[&str]| run(at_home("kubectl", home.path(), ".krew/bin").args(args)).exits(0).stdout;
        // With an index of its own, krew does not fetch the public one.
        kubectl(&["krew", "index", "add", "gatehouse", index.to_str().unwrap()]);
        for name in MANIFESTS {
            let binary = name.replace("who-can", "whocan");
            let manifest = format!("--manifest={}/manifests/{name}.yaml", out.path().display());
            let version = env!("CARGO_PKG_VERSION");
            let archive = format!("--archive={}/kubectl-{binary}-v{version}-{platform}.tar.gz", out.path().display());
            match from_index {
                true => kubectl(&["krew", "install", &format!("gatehouse/{name}")]),
                false => kubectl(&["krew", "install", &manifest, &archive]),
            };
            assert!(kubectl(&[name, "--version"]).trim_end().ends_with(version));
        }
        assert!(kubectl(&["who-can", "get", "secrets", "-A", "--offline"]).contains("system:masters"));
        assert!(kubectl(&["admit-test", "explain", "error: Unauthorized"]).contains("authentication"));
        assert!(kubectl(&["policy-audit", "scan", "--help"]).contains("kubectl policy-audit scan"));
        kubectl(&["who-can", "completion", "install"]);
        let hook = home.path().join(".krew/bin/kubectl_complete-policy_audit");
        assert_ne!(hook.metadata().unwrap().permissions().mode() & 0o100, 0);
        assert!(kubectl(&["__complete", "policy-audit", "read"]).starts_with("readiness\t"));
    }
}
