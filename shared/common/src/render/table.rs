//! Tables in kubectl's manner.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{Tone, markdown, paint, safe};

const GAP: usize = 3;

/// A longer cell overflows its own row rather than widening every other.
const WIDEST_COLUMN: usize = 160;

/// Made from a string, a count, or a pair of a string and a [`Tone`].
#[derive(Clone, Debug, Default)]
pub struct Cell<'a> {
    text: Cow<'a, str>,
    tone: Tone,
}

impl<'a> Cell<'a> {
    pub fn new(text: impl Into<Cow<'a, str>>, tone: impl Into<Tone>) -> Self {
        Self { text: text.into(), tone: tone.into() }
    }
}

macro_rules! plain_cells {
    ($($type:ty),*) => {$(
        impl<'a> From<$type> for Cell<'a> {
            fn from(text: $type) -> Self {
                Self::new(text, Tone::Plain)
            }
        }
    )*};
}

plain_cells!(&'a str, &'a String, String, Cow<'a, str>);

impl From<usize> for Cell<'_> {
    fn from(number: usize) -> Self {
        number.to_string().into()
    }
}

impl<'a, S: Into<Cow<'a, str>>> From<(S, Tone)> for Cell<'a> {
    fn from((text, tone): (S, Tone)) -> Self {
        Self::new(text, tone)
    }
}

/// Cells are given raw. Each way of writing escapes them as it needs.
#[derive(Clone, Debug)]
pub struct Table {
    columns: usize,
    /// All cells end to end, so that a large table is a few allocations.
    text: String,
    /// Where each cell ends.
    cells: Vec<(usize, Tone)>,
}

impl Table {
    pub fn new<S: AsRef<str>>(headers: impl IntoIterator<Item = S>) -> Self {
        let mut table = Self { columns: 0, text: String::new(), cells: Vec::new() };
        headers.into_iter().for_each(|header| table.push(&header.as_ref().into()));
        table.columns = table.cells.len();
        table
    }

    /// Missing cells are left empty, and extra ones are dropped.
    pub fn row<'a, C: Into<Cell<'a>>>(&mut self, cells: impl IntoIterator<Item = C>) -> &mut Self {
        let mut cells = cells.into_iter();
        for _ in 0..self.columns {
            self.push(&cells.next().map(Into::into).unwrap_or_default());
        }
        self
    }

    /// Whether there are no rows beside the headers.
    pub fn is_empty(&self) -> bool {
        self.cells.len() == self.columns
    }

    pub fn write(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let mut widths = vec![0; self.columns];
        for row in self.rows() {
            for ((text, _), widest) in row.zip(&mut widths) {
                *widest = Some(width(&safe(text))).filter(|width| *width <= WIDEST_COLUMN).unwrap_or(0).max(*widest);
            }
        }
        for row in self.rows() {
            // Padding waits for the next text, so that no line ends in spaces.
            let mut padding = 0;
            for ((text, tone), widest) in row.zip(&widths) {
                let text = safe(text);
                if !text.is_empty() {
                    pad(out, std::mem::take(&mut padding))?;
                    match tone {
                        Tone::Plain => out.write_all(text.as_bytes())?,
                        tone => write!(out, "{}", paint(&text, tone))?,
                    }
                }
                padding += widest.saturating_sub(width(&text)) + GAP;
            }
            out.write_all(b"\n")?;
        }
        Ok(())
    }

    pub fn write_markdown(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        for (index, row) in self.rows().enumerate() {
            markdown_row(out, row.map(|(text, _)| text))?;
            if index == 0 {
                markdown_rule(out, self.columns)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, cell: &Cell<'_>) {
        self.text.push_str(&cell.text);
        self.cells.push((self.text.len(), cell.tone));
    }

    fn rows(&self) -> impl Iterator<Item = impl Iterator<Item = (&str, Tone)>> {
        (0..self.cells.len()).step_by(self.columns.max(1)).map(move |first| {
            (first..first + self.columns).map(move |index| {
                let start = index.checked_sub(1).map_or(0, |previous| self.cells[previous].0);
                let (end, tone) = self.cells[index];
                (&self.text[start..end], tone)
            })
        })
    }
}

pub(super) fn markdown_row<'a>(
    out: &mut (impl Write + ?Sized),
    cells: impl IntoIterator<Item = &'a str>,
) -> io::Result<()> {
    cells.into_iter().try_for_each(|text| write!(out, "| {} ", markdown(text)))?;
    writeln!(out, "|")
}

/// The line under the headers.
pub(super) fn markdown_rule(out: &mut (impl Write + ?Sized), columns: usize) -> io::Result<()> {
    writeln!(out, "{}|", "|---".repeat(columns))
}

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

fn pad(out: &mut (impl Write + ?Sized), count: usize) -> io::Result<()> {
    const SPACES: &[u8] = &[b' '; 64];
    (0..count).step_by(SPACES.len()).try_for_each(|done| out.write_all(&SPACES[..SPACES.len().min(count - done)]))
}
