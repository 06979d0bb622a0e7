//! `-o json` and `-o yaml`, written as they are serialized, with no tree in between.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::text::is_unsafe;

/// The `apiVersion` of every document that the plugins print. Files that they read back have versions of their own.
pub const API_VERSION: &str = "gatehouse/v1";

const BUFFER: usize = 64 << 10;

/// Indented, with a final newline.
pub fn json<T: Serialize + ?Sized>(mut out: &mut (impl Write + ?Sized), value: &T) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, Escaped(&mut out));
    serde_json::to_writer_pretty(&mut out, value)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// One document, which kubectl reads back unchanged.
pub fn yaml<T: Serialize + ?Sized>(mut out: &mut (impl Write + ?Sized), value: &T) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, &mut out as &mut dyn Write);
    gatehouse_manifest::write_yaml(&mut out, value)?;
    out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
}

/// Escapes the controls outside ASCII, which JSON allows bare and terminals obey. They occur only inside strings, and
/// a `BufWriter` never splits what serde_json writes, so each write here is whole characters.
struct Escaped<'a>(&'a mut dyn Write);

impl Write for Escaped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        if !bytes.is_ascii() {
            let text = str::from_utf8(bytes).map_err(io::Error::other)?;
            for (at, c) in text.char_indices().filter(|(_, c)| !c.is_ascii() && is_unsafe(*c)) {
                self.0.write_all(&bytes[written..at])?;
                write!(self.0, "\\u{:04x}", u32::from(c))?;
                written = at + c.len_utf8();
            }
        }
        self.0.write_all(&bytes[written..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
