//! Chains for Graphviz and Mermaid. Nodes are numbered, so names appear only inside quoted labels.

use std::io::{self, Write};

use gatehouse_common::program::Output;
use gatehouse_common::render::safe;
use gatehouse_rbac::{Gain, Link};
use itertools::Itertools;

use super::tree::{Tree, sentence};

/// The lines of an arrow's label.
fn label(link: &Link<'_>) -> impl Iterator<Item = String> {
    let bindings = link.steps.iter().flat_map(|step| &step.grants).map(|grant| grant.binding.to_string()).unique();
    [sentence(link)].into_iter().chain(bindings).chain(link.unknown.iter().map(|reason| format!("unknown: {reason}")))
}

fn next(link: &Link<'_>) -> String {
    link.next.map_or_else(|| "target".into(), |next| format!("s{next}"))
}

pub fn dot(out: &mut Output, tree: &Tree<'_>, target: &Gain) -> io::Result<()> {
    let escape = |text: String| safe(&text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    writeln!(out, "digraph chains {{\n  rankdir=LR;\n  node [shape=box];")?;
    writeln!(out, "  target [label=\"{}\", color=red];", escape(target.to_string()))?;
    for place in tree.places() {
        let link = &tree.links[place];
        let style = if link.unknown.is_some() { ", style=dashed" } else { "" };
        writeln!(out, "  s{place} [label=\"{}\"];", escape(link.subject.to_string()))?;
        writeln!(out, "  s{place} -> {} [label=\"{}\"{style}];", next(link), label(link).map(escape).join("\\n"))?;
    }
    writeln!(out, "}}")
}

pub fn mermaid(out: &mut Output, tree: &Tree<'_>, target: &Gain) -> io::Result<()> {
    let code = |c: char| match c.is_alphanumeric() || " ,-./:@".contains(c) {
        true => c.to_string(),
        false => format!("#{};", u32::from(c)),
    };
    let escape = |text: String| safe(&text).chars().map(code).collect::<String>();
    writeln!(out, "flowchart LR\n  target([\"{}\"])", escape(target.to_string()))?;
    for place in tree.places() {
        let link = &tree.links[place];
        let arrow = if link.unknown.is_some() { "-.->" } else { "-->" };
        let (subject, label) = (escape(link.subject.to_string()), label(link).map(escape).join("<br>"));
        writeln!(out, "  s{place}[\"{subject}\"] {arrow}|\"{label}\"| {}", next(link))?;
    }
    Ok(())
}
