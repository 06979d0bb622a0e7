//! Chains as a tree that grows from the target.

use std::collections::VecDeque;
use std::io::{self, Write};

use gatehouse_common::program::Output;
use gatehouse_common::render::{Tone, paint, safe};
use gatehouse_rbac::{Chains, Gain, Grant, Link};
use itertools::Itertools;

/// A deeper branch starts again at the margin, so that lines stay short on a chain of any length.
const DEEPEST: usize = 12;

pub struct Tree<'a> {
    pub links: &'a [Link<'a>],
    /// For each link, and last for the target, the shown links whose chains go on from it.
    children: Vec<Vec<usize>>,
}

impl<'a> Tree<'a> {
    /// Holds the listed links, and those that their chains pass through.
    pub fn new(chains: &'a Chains<'a>, is_listed: impl Fn(&Link<'a>) -> bool) -> Self {
        let links = &chains.links;
        let mut children = vec![vec![]; links.len() + 1];
        // A link comes after the one where its chain goes on.
        for (place, link) in links.iter().enumerate().rev() {
            children[place].reverse();
            if !children[place].is_empty() || is_listed(link) {
                children[link.next.unwrap_or(links.len())].push(place);
            }
        }
        children[links.len()].reverse();
        Self { links, children }
    }

    /// The places of the shown links.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.children.iter().flatten().copied().sorted()
    }

    pub fn write(&self, out: &mut Output, target: &Gain) -> io::Result<()> {
        writeln!(out, "{}", paint(safe(&target.to_string()), Tone::Bad))?;
        let mut continued = VecDeque::new();
        self.write_branches(out, self.links.len(), "", 1, &mut continued)?;
        while let Some(place) = continued.pop_front() {
            writeln!(out, "\n{} (continued)", paint(safe(&self.links[place].subject.to_string()), Tone::Bold))?;
            self.write_branches(out, place, "", 1, &mut continued)?;
        }
        Ok(())
    }

    fn write_branches(
        &self,
        out: &mut Output,
        parent: usize,
        margin: &str,
        depth: usize,
        continued: &mut VecDeque<usize>,
    ) -> io::Result<()> {
        let children = &self.children[parent];
        for (i, &place) in children.iter().enumerate() {
            let link = &self.links[place];
            let (branch, stem) = if i + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let (subject, steps) = (link.subject.to_string(), sentence(link));
            writeln!(out, "{margin}{branch}{} {}", paint(safe(&subject), Tone::Bold), safe(&steps))?;
            let margin = format!("{margin}{stem}");
            let has_children = !self.children[place].is_empty();
            let rail = if has_children { "│  " } else { "   " };
            let mut detail = |text: &str, tone| writeln!(out, "{margin}{rail}{}", paint(safe(text), tone));
            for Grant { binding, rule } in link.steps.iter().flat_map(|step| &step.grants) {
                detail(&format!("{binding} ({}): {rule}", binding.role_ref), Tone::Dim)?;
            }
            link.unknown.iter().try_for_each(|reason| detail(&format!("unknown: {reason}"), Tone::Warn))?;
            if has_children && depth == DEEPEST {
                writeln!(out, "{margin}└─ continued below")?;
                continued.push_back(place);
            } else {
                self.write_branches(out, place, &margin, depth + 1, continued)?;
            }
        }
        Ok(())
    }
}

/// What the subject does to reach the next one.
pub fn sentence(link: &Link<'_>) -> String {
    link.steps.iter().join(", then ")
}
