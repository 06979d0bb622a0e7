//! Writes the hooks that kubectl and the shell look for. krew links one file a plugin, so it cannot.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{ASK, PLUGINS};
use crate::program::{Output, note, warn};
use crate::render::{SHARED, safe, write_file};

const EXECUTABLE: u32 = 0o755;

pub fn run(plugin: &str, binary: &str, folder: Option<PathBuf>, out: &mut Output) -> Result<()> {
    let path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let holding = |program: &str| {
        path.iter().find(|folder| folder.join(program).with_extension(env::consts::EXE_EXTENSION).is_file()).cloned()
    };
    let own = || holding(&format!("kubectl-{}", plugin.replace('-', "_"))).or_else(|| holding(binary));
    let folder = folder.or_else(own).context("the plugin is not on PATH: name a folder that is, with --dir")?;
    for typed in PLUGINS.map(|(typed, _)| typed).into_iter().chain(["whocan"]) {
        let name = format!("kubectl_complete-{}", typed.replace('-', "_"));
        let (name, script) = match cfg!(windows) {
            true => (name + ".cmd", format!("@kubectl {typed} {ASK} %* <nul 2>nul\r\n")),
            false => (name, format!("#!/bin/sh\nexec kubectl {typed} {ASK} \"$@\" </dev/null 2>/dev/null\n")),
        };
        write(&folder.join(name), EXECUTABLE, &script, out)?;
    }
    if !path.iter().any(|entry| entry.canonicalize().ok() == folder.canonicalize().ok()) {
        warn(format!("{} is not on PATH, so kubectl will not find these", folder.display()));
    }
    let binaries = PLUGINS.map(|(_, binary)| binary).into_iter().filter(|binary| holding(binary).is_some());
    load_in_shell(["kubectl"].into_iter().chain(binaries), out)
}

/// bash and fish load a command's completion from a folder of the user's. A file that is already there is theirs.
fn load_in_shell<'a>(programs: impl Iterator<Item = &'a str>, out: &mut Output) -> Result<()> {
    let base = |variable, default| {
        let set = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        set.or_else(|| Some(env::home_dir()?.join(default))).context("there is no home folder")
    };
    let shell = PathBuf::from(env::var_os("SHELL").unwrap_or(if cfg!(windows) { "pwsh" } else { "" }.into()));
    for program in programs {
        let (file, line) = match shell.file_stem().and_then(|name| name.to_str()) {
            Some("bash") => (
                base("XDG_DATA_HOME", ".local/share")?.join("bash-completion/completions").join(program),
                format!("eval \"$({program} completion bash)\"\n"),
            ),
            Some("fish") => (
                base("XDG_CONFIG_HOME", ".config")?.join(format!("fish/completions/{program}.fish")),
                format!("{program} completion fish | source\n"),
            ),
            Some("pwsh" | "powershell") => {
                note(format!("$PROFILE needs: {program} completion powershell | Out-String | Invoke-Expression"));
                continue;
            }
            Some("zsh") => {
                note(format!("~/.zshrc needs, after compinit: source <({program} completion zsh)"));
                continue;
            }
            _ => continue,
        };
        if !file.exists() {
            write(&file, SHARED, &line, out)?;
        }
    }
    Ok(())
}

fn write(file: &Path, mode: u32, text: &str, out: &mut Output) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write_file(file, mode, |file| Ok(file.write_all(text.as_bytes())?))?;
    Ok(writeln!(out, "Wrote {}", safe(&file.display().to_string()))?)
}
