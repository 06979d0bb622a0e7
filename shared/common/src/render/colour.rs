//! Colour, only on a terminal and never under `NO_COLOR`.

use std::fmt::Display;
use std::io::{IsTerminal, stderr, stdout};
use std::sync::LazyLock;

use gatehouse_model::finding::Status;
use gatehouse_model::{Severity, Verdict};
use owo_colors::Style;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Bad,
    Warn,
    Dim,
    Bold,
}

/// The text in its tone, if stdout takes colour. It does not make the text safe.
pub fn paint(text: impl Display, tone: Tone) -> impl Display {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| takes_colour(&stdout()));
    style(tone, *ENABLED).style(text)
}

pub(crate) fn paint_stderr(text: impl Display, tone: Tone) -> impl Display {
    style(tone, takes_colour(&stderr())).style(text)
}

fn takes_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

fn style(tone: Tone, enabled: bool) -> Style {
    match if enabled { tone } else { Tone::Plain } {
        Tone::Plain => Style::new(),
        Tone::Good => Style::new().green(),
        Tone::Bad => Style::new().red().bold(),
        Tone::Warn => Style::new().yellow(),
        Tone::Dim => Style::new().dimmed(),
        Tone::Bold => Style::new().bold(),
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Admitted => Self::Good,
            Verdict::Undecided => Self::Warn,
            Verdict::Denied => Self::Bad,
        }
    }
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => Self::Good,
            Status::Skip => Self::Dim,
            Status::Warn | Status::Unknown => Self::Warn,
            Status::Fail | Status::Error => Self::Bad,
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Info => Self::Dim,
            Severity::Low => Self::Plain,
            Severity::Medium => Self::Warn,
            Severity::High | Severity::Critical => Self::Bad,
        }
    }
}
