//! Memory, pipes and signals.

use std::io::Write;
use std::process::{Command, Stdio};

use gatehouse_testkit::{Run, plugin, run};

use super::{GRANT, QUESTION, file};

/// The cap is on data rather than on addresses, which allocators reserve freely.
fn ask_with_little_memory(file: &tempfile::NamedTempFile) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -d 300000 && exec \"$@\"", "sh"]).env("RAYON_NUM_THREADS", "2");
    run(shell.arg(plugin("whocan").get_program()).args(QUESTION).arg(file.path()))
}

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    ask_with_little_memory(&file(GRANT)).exits(0);
    let levels = |shape: fn(usize) -> String| format!("{GRANT}l0: &l0 x\n{}", (1..60).map(shape).collect::<String>());
    let laughs = levels(|n| format!("l{n}: &l{n} [*l{0}, *l{0}, *l{0}]\n", n - 1));
    let padded = levels(|n| format!("l{n}: &l{n} {{a: {{b: *l{0}}}, c: {{d: *l{0}}}}}\n", n - 1));
    for (text, cause) in [
        (laughs.clone(), "aliases grow"),
        (format!("{laughs}---\n").repeat(2000), "aliases grow"),
        (format!("{padded}# {}\n", "x".repeat(1 << 20)), "aliases grow"),
        (format!("{GRANT}a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a,".repeat(100_000)), "aliases grow"),
        (format!("{GRANT}a: {}", "[".repeat(5_000_000)), "levels deep"),
        (format!("{GRANT}a:\n{}x", "- ".repeat(5_000_000)), "levels deep"),
        (format!("{}1{}", "{\"a\":".repeat(1_000_000), "}".repeat(1_000_000)), "levels deep"),
    ] {
        let answer = ask_with_little_memory(&file(text)).exits(2);
        assert!(answer.stderr.contains(cause), "{answer:?}");
    }
    let sparse = file("");
    sparse.as_file().set_len(gatehouse_manifest::limits::FILE_SIZE + 1).unwrap();
    assert!(ask_with_little_memory(&sparse).exits(2).stderr.contains("larger than the limit of 1 GiB"));
}

fn waiting_on_stdin() -> std::process::Child {
    let mut command = plugin("whocan");
    command.args(QUESTION).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let mut child = waiting_on_stdin();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(GRANT.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !said.contains("error") && !said.contains("pipe"), "{said}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_exit_2() {
    let (file, full) = (file(GRANT), std::fs::File::create("/dev/full").unwrap());
    let output = plugin("whocan").args(QUESTION).arg(file.path()).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write the output"));
}

#[test]
#[ignore = "needs python3"]
fn colour_needs_a_terminal_and_no_no_color() {
    let coloured = |no_color: &str| {
        let mut terminal = Command::new("python3");
        terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]).arg(plugin("whocan").get_program());
        let shown = run(terminal.args(QUESTION).arg("missing.yaml").env("TERM", "xterm").env("NO_COLOR", no_color));
        assert!(shown.stdout.contains("missing.yaml"), "{shown:?}");
        shown.stdout.contains('\x1b')
    };
    assert!(coloured("") && !coloured("1"));
    assert!(!super::ask("missing.yaml").stderr.contains('\x1b'));
}
