//! `-o table`: sections of tables and text, for a person.

use std::io::{self, Write};

use gatehouse_common::render::{Cell, Table, Tone, count, paint, safe};
use gatehouse_model::ObjectRef;

use super::OutputArgs;
use crate::answer::Answer;
use crate::fleet::Fleet;

/// Keeps the first error, so that views need not handle any.
pub struct Page<'a> {
    out: &'a mut dyn Write,
    result: io::Result<()>,
    limit: usize,
    /// False for a file, even when stdout is a terminal.
    coloured: bool,
    started: bool,
}

pub fn write<A: Answer>(out: &mut dyn Write, fleet: &Fleet<A>, args: &OutputArgs) -> io::Result<()> {
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let mut page = Page { out, result: Ok(()), limit, coloured: args.output_file.is_none(), started: false };
    for member in &fleet.members {
        if let Some(context) = member.context.as_ref().filter(|_| fleet.several) {
            page.section(&format!("== Context {context}"), |_| Ok(()));
        }
        match &member.answer {
            Ok(answer) => answer.text(&mut page),
            Err(reason) => page.line(&format!("Not audited: {reason}")),
        }
    }
    if fleet.excused > 0 {
        page.line(&format!("Not listed: {} in the baseline.", count(fleet.excused, "failure")));
    }
    page.result
}

impl Page<'_> {
    fn section(&mut self, title: &str, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let gap = if std::mem::replace(&mut self.started, true) { "\n" } else { "" };
        let title =
            if title.is_empty() { String::new() } else { format!("{}\n", paint(safe(title), self.tone(Tone::Bold))) };
        if self.result.is_ok() {
            self.result = write!(self.out, "{gap}{title}").and_then(|()| body(self.out));
        }
    }

    fn tone(&self, tone: Tone) -> Tone {
        if self.coloured { tone } else { Tone::Plain }
    }

    pub fn line(&mut self, text: &str) {
        self.section("", |out| writeln!(out, "{}", safe(text)));
    }

    /// Indented lines under a title.
    pub fn block(&mut self, title: &str, lines: impl IntoIterator<Item = String>) {
        self.section(title, |out| lines.into_iter().try_for_each(|line| writeln!(out, "  {}", safe(&line))));
    }

    /// The first of these that `--limit` allows, and a line on the rest.
    pub fn limited<T>(&self, mut items: Vec<T>) -> (Vec<T>, Option<String>) {
        let hidden = items.len().saturating_sub(self.limit);
        items.truncate(self.limit);
        (items, (hidden > 0).then(|| format!("... and {hidden} more; --limit 0 shows all")))
    }

    /// Nothing is written, title included, when there are no rows.
    pub fn table<T>(&mut self, title: &str, headings: &[&str], rows: Vec<T>, cells: impl Fn(T) -> Vec<String>) {
        let (mut table, (rows, rest)) = (Table::new(headings), self.limited(rows));
        for row in rows {
            let cell = |(text, heading): (String, &&str)| {
                let tone = self.tone(if ["RESULT", "SEVERITY", "STATE"].contains(heading) {
                    tone_of(&text)
                } else {
                    Tone::Plain
                });
                Cell::new(text, tone)
            };
            table.row(cells(row).into_iter().zip(headings).map(cell));
        }
        if !table.is_empty() {
            self.section(title, |out| {
                table.write(out).and_then(|()| rest.map_or(Ok(()), |rest| writeln!(out, "{rest}")))
            });
        }
    }
}

fn tone_of(word: &str) -> Tone {
    match word {
        "pass" | "ready" | "proven" => Tone::Good,
        "fail" | "error" | "blocked" | "critical" | "high" | "admitted" => Tone::Bad,
        "warn" | "unknown" | "medium" | "unproven" => Tone::Warn,
        _ => Tone::Plain,
    }
}

pub fn namespace_cell(namespace: &str) -> String {
    if namespace.is_empty() { "(cluster)" } else { namespace }.into()
}

pub fn resource_cell(id: &ObjectRef) -> String {
    format!("{}/{}", id.kind, id.name)
}

/// `a, b, c and 4 more`.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 4;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}
