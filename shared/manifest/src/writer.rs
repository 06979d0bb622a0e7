//! Writes YAML that kubectl reads back unchanged.
//!
//! It is a formatter for serde_json, so it streams, keeps the order of fields and shows what `-o json` shows.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter, Serializer};

use crate::scalar::{self, Plain};

/// One document, with a final newline and no `---`. Empty if the value has no JSON form.
pub fn to_yaml<T: Serialize + ?Sized>(value: &T) -> String {
    let mut text = Vec::new();
    write_yaml(&mut text, value).ok().and_then(|()| String::from_utf8(text).ok()).unwrap_or_default()
}

pub fn write_yaml<T: Serialize + ?Sized>(mut out: impl Write, value: &T) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut out, Yaml::default()))?;
    out.write_all(b"\n")
}

/// What was written last.
#[derive(Clone, Copy, Default, PartialEq)]
enum After {
    /// The start of the document, or `- `: an entry can follow on the same line.
    #[default]
    Dash,
    Colon,
    /// Room for a key.
    Indent,
}

#[derive(Clone, Default)]
struct Yaml {
    /// The column of each open collection, and whether it has an entry yet.
    open: Vec<(usize, bool)>,
    after: After,
    /// The string being written, whose style depends on all of it.
    text: String,
}

impl Yaml {
    fn begin(&mut self, is_list: bool) -> io::Result<()> {
        // As kubectl prints it, a list is not indented under its key.
        let step = if is_list && self.after == After::Colon { 0 } else { 2 };
        self.open.push((self.open.last().map_or(0, |(column, _)| column + step), false));
        Ok(())
    }

    fn entry<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        let Some((column, has_entries)) = self.open.last_mut() else { return Ok(()) };
        if std::mem::replace(has_entries, true) || self.after == After::Colon { new_line(out, *column) } else { Ok(()) }
    }

    fn end<W: Write + ?Sized>(&mut self, out: &mut W, empty: &str) -> io::Result<()> {
        if matches!(self.open.pop(), Some((_, true))) { Ok(()) } else { self.scalar(out, empty) }
    }

    fn scalar<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        match self.after {
            // A key that is a number or a boolean comes between `begin_string` and `end_string`.
            After::Indent => self.text.push_str(text),
            After::Colon => out.write_all(b" ").and_then(|()| out.write_all(text.as_bytes()))?,
            After::Dash => out.write_all(text.as_bytes())?,
        }
        Ok(())
    }

    fn key<W: Write + ?Sized>(&self, out: &mut W, column: usize) -> io::Result<()> {
        let key = if is_plain(&self.text) { &self.text } else { &quoted(&self.text) };
        // YAML looks no further than 1,024 characters for the colon.
        if key.len() < 1000 {
            return out.write_all(key.as_bytes());
        }
        write!(out, "? {key}")?;
        new_line(out, column)
    }
}

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {$(
        fn $method<W: Write + ?Sized>(&mut self, out: &mut W, value: $type) -> io::Result<()> {
            self.scalar(out, &format!("{value:?}"))
        }
    )*};
}

impl Formatter for Yaml {
    numbers!(write_bool bool, write_f32 f32, write_f64 f64);
    numbers!(write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_i128 i128);
    numbers!(write_u8 u8, write_u16 u16, write_u32 u32, write_u64 u64, write_u128 u128);

    fn write_null<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.scalar(out, "null")
    }

    fn begin_string<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.text.clear();
        Ok(())
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        self.text.push_str(fragment);
        Ok(())
    }

    fn write_char_escape<W: Write + ?Sized>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        self.text.push(match escape {
            CharEscape::Quote => '"',
            CharEscape::ReverseSolidus => '\\',
            CharEscape::Solidus => '/',
            CharEscape::Backspace => '\x08',
            CharEscape::FormFeed => '\x0c',
            CharEscape::LineFeed => '\n',
            CharEscape::CarriageReturn => '\r',
            CharEscape::Tab => '\t',
            CharEscape::AsciiControl(byte) => byte.into(),
        });
        Ok(())
    }

    fn end_string<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        let column = self.open.last().map_or(0, |(column, _)| *column);
        if self.after == After::Indent {
            return self.key(out, column);
        }
        self.scalar(out, "")?;
        if is_plain(&self.text) {
            out.write_all(self.text.as_bytes())
        } else if fits_a_block(&self.text) {
            out.write_all(if self.text.ends_with('\n') { b"|" } else { b"|-" })?;
            self.text.lines().try_for_each(|line| {
                new_line(out, if line.is_empty() { 0 } else { column + 2 })?;
                out.write_all(line.as_bytes())
            })
        } else {
            out.write_all(quoted(&self.text).as_bytes())
        }
    }

    fn begin_array<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.begin(true)
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.entry(out)?;
        self.after = After::Dash;
        out.write_all(b"- ")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.end(out, "[]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.begin(false)
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.entry(out)?;
        self.after = After::Indent;
        Ok(())
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.after = After::Colon;
        out.write_all(b":")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.end(out, "{}")
    }

    fn write_raw_fragment<W: Write + ?Sized>(&mut self, mut out: &mut W, fragment: &str) -> io::Result<()> {
        let value: serde_json::Value = serde_json::from_str(fragment)?;
        Ok(value.serialize(&mut Serializer::with_formatter(&mut out as &mut dyn Write, self.clone()))?)
    }
}

fn new_line<W: Write + ?Sized>(out: &mut W, column: usize) -> io::Result<()> {
    out.write_all(b"\n")?;
    (0..column / 2).try_for_each(|_| out.write_all(b"  "))
}

/// Characters that YAML forbids, takes for line breaks, or that a terminal would obey.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str) -> bool {
    // Other readers take these for dates or base-60 numbers.
    let is_time = text.starts_with(|c: char| c.is_ascii_digit())
        && text.contains(['-', ':'])
        && text.chars().all(|c| c.is_ascii_digit() || "-:._+ TtZ".contains(c));
    let is_flag = text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphabetic);
    (text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c)) || (is_flag && !text.starts_with("---")))
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.as_bytes().windows(2).any(|pair| pair == b": " || pair == b" #")
        && !text.contains(needs_escape)
        && !is_time
        && scalar::resolve(text) == Plain::Text
}

fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && needs_escape(c))
        && !text.lines().any(|line| line.ends_with(' '))
}

fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            c if needs_escape(c) => _ = write!(quoted, "\\u{:04X}", u32::from(c)),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}
