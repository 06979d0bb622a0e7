//! A progress bar on stderr, only for long work on a terminal.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

/// Shared between threads by reference. Dropping it clears the bar.
pub struct Progress {
    label: String,
    total: u64,
    done: AtomicU64,
    /// `None` when stderr is not a terminal.
    started: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// A `total` of 0 means that it is not known, and only a count is shown.
    pub fn new(label: impl Into<String>, total: usize) -> Self {
        let started = std::io::stderr().is_terminal().then(Instant::now);
        Self { label: label.into(), total: total as u64, done: AtomicU64::new(0), started, bar: OnceLock::new() }
    }

    pub fn advance(&self, by: usize) {
        let Some(started) = self.started else { return };
        let done = self.done.fetch_add(by as u64, Ordering::Relaxed) + by as u64;
        if self.bar.get().is_some() || started.elapsed() > PATIENCE {
            self.bar.get_or_init(|| self.show()).set_position(done);
        }
    }

    fn show(&self) -> ProgressBar {
        let template = if self.total == 0 { "{msg} {human_pos}" } else { "{msg} [{bar:30}] {human_pos}/{human_len}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let label = super::safe(&self.label).into_owned();
        ProgressBar::new(self.total).with_style(style.progress_chars("=> ")).with_message(label)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }
}
