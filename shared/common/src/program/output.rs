//! Buffered stdout.

use std::io::{self, BufWriter, ErrorKind, Write};

/// Once the reader has gone (`| head`), the rest is dropped in silence and the exit code is still the answer.
pub struct Output(BufWriter<Pipe>);

impl Default for Output {
    fn default() -> Self {
        Self(BufWriter::with_capacity(64 << 10, Pipe { closed: false }))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct Pipe {
    closed: bool,
}

impl Pipe {
    fn unless_closed(&mut self, act: impl FnOnce(io::Stdout) -> io::Result<()>) -> io::Result<()> {
        if !self.closed {
            match act(io::stdout()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
                Err(error) => return Err(io::Error::new(error.kind(), format!("cannot write the output: {error}"))),
                Ok(()) => {}
            }
        }
        Ok(())
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_closed(|mut stdout| stdout.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.unless_closed(|mut stdout| stdout.flush())
    }
}
