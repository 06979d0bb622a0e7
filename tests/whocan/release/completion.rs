use std::fs;

use gatehouse_testkit::{ControlPlane, plugin, run, run_with_input};

use super::{at_home, built};
use crate::files::{GRANT, file};

/// The candidates without their descriptions, and the directive, on one line.
fn words(answer: &str) -> String {
    answer.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn offers_verbs_resources_namespaces_contexts_and_flags() {
    let state = file(format!("{GRANT}---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: shop}}\n"));
    let kubeconfig = file("contexts:\n- {name: prod, context: {cluster: a}}\n- {name: test, context: {cluster: b}}\n");
    let (state, kubeconfig) = (state.path().display(), kubeconfig.path().display());
    for (typed, offered) in [
        ("del".to_owned(), "delete deletecollection :4"),
        ("whoa".into(), "whoami :4"),
        ("get deploy".into(), "deployments.apps :4"),
        ("-n shop can-i get secr".into(), "secrets :4"),
        ("get po --subresource e".into(), "ephemeralcontainers eviction exec :4"),
        ("get pods ".into(), ":4"),
        ("get pods --all".into(), "--all-namespaces :4"),
        ("get pods -o j".into(), "json :4"),
        ("get pods -f ".into(), ":0"),
        ("get pods -n ".into(), ":4"),
        (format!("get pods -f {state} --namespace=sh"), "shop :4"),
        (format!("--kubeconfig={kubeconfig} --context "), "prod test :4"),
    ] {
        let answer = run(plugin("whocan").arg("__complete").args(typed.split(' '))).exits(0);
        assert_eq!(words(&answer.stdout), offered, "{typed}");
    }
}

#[test]
#[ignore = "needs a control plane"]
fn offers_the_namespaces_of_a_live_cluster() {
    let answer = ControlPlane::shared().run("whocan", &["__complete", "get", "pods", "-n", "kube-sy"], "");
    assert_eq!(words(&answer.stdout), "kube-system :4");
}

#[test]
fn prints_a_script_for_each_shell() {
    let script = |shell| run(plugin("whocan").args(["completion", shell])).exits(0).stdout;
    for shell in ["zsh", "fish", "powershell"] {
        assert!(script(shell).contains("kubectl-whocan"), "{shell}");
    }
    let typing = "COMP_LINE='kubectl-whocan whoami --kubec' COMP_POINT=29
        $(complete -p kubectl-whocan | sed 's/.*-F //'); echo \"${COMPREPLY[@]}\"";
    assert_eq!(run_with_input(&mut at_home("bash", &built(), ""), script("bash") + typing).stdout, "--kubeconfig\n");
}

#[test]
#[ignore = "needs zsh and fish"]
fn zsh_and_fish_complete_subcommands_resources_and_files() {
    // zsh completes only on a terminal. The line is then turned into an echo of itself.
    const ZSH: &str = r#"zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'bindkey -e; autoload -U compinit; compinit -uD; source <(kubectl-whocan completion zsh); echo RE""ADY'
        zpty -r z line '*READY*'
        zpty -w z "kubectl-whocan $1"$'\t\C-aecho D""ONE '
        zpty -r z line $'*DONE *\n'; print -r -- ${${line##* }%%$'\r'*}"#;
    const FISH: &str = r#"kubectl-whocan completion fish | source; complete -C "kubectl-whocan $argv[1]" | cut -f1"#;
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("roles.yaml"), GRANT).unwrap();
    for (typed, whole) in [
        ("whoa", "whoami"),
        ("whoami --token-f", "--token-file"),
        ("get secr", "secrets"),
        ("get pods --output=js", "--output=json"),
        ("get pods -f rol", "roles.yaml"),
        ("get pods --from=rol", "--from=roles.yaml"),
    ] {
        for (shell, args) in [("zsh", &["-fc", ZSH, "zsh", typed][..]), ("fish", &["-c", FISH, typed])] {
            let answer = run(at_home(shell, home.path(), built().to_str().unwrap()).env("TERM", "dumb").args(args));
            assert_eq!(answer.stdout.trim(), whole, "{shell}: {typed}: {}", answer.stderr);
        }
    }
}

#[test]
#[ignore = "needs kubectl"]
fn one_command_makes_kubectl_complete_the_plugin() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("bin")).unwrap();
    std::os::unix::fs::symlink(built().join("kubectl-whocan"), home.path().join("bin/kubectl-who_can")).unwrap();
    let kubectl = |args: &[&str]| run(at_home("kubectl", home.path(), "bin").env("SHELL", "/bin/bash").args(args));
    kubectl(&["who-can", "completion", "install"]).exits(0);
    assert_eq!(words(&kubectl(&["__complete", "who-can", "get", "secr"]).stdout), "secrets :4");
    let loader = home.path().join(".local/share/bash-completion/completions/kubectl");
    assert!(fs::read_to_string(&loader).unwrap().contains("kubectl completion bash"));
    fs::write(&loader, "mine").unwrap();
    kubectl(&["who-can", "completion", "install"]).exits(0);
    assert_eq!(fs::read_to_string(&loader).unwrap(), "mine");
}
