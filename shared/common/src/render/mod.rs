//! Output formats. Text from objects and policies stays text in each of them.

mod colour;
mod data;
mod file;
pub mod findings;
mod progress;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use colour::paint_stderr;
pub use colour::{Tone, paint};
pub use data::{API_VERSION, json, yaml};
pub use file::{PRIVATE, SHARED, write_file};
pub use progress::Progress;
pub use table::{Cell, Table};
pub use text::{command, count, csv_cell, markdown, quote, safe, safe_lines, xml};
