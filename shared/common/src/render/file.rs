//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Context;

use crate::program::interrupt::unfinished_files;

/// The mode of a file that only its owner may read.
pub const PRIVATE: u32 = 0o600;
pub const SHARED: u32 = 0o644;

/// Writes beside `path` and renames, so that a failure leaves what was there. The umask applies to `mode`.
pub fn write_file<T>(
    path: impl AsRef<Path>,
    mode: u32,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let path = path.as_ref();
    let cannot = || format!("cannot write {}", path.display());
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(64 << 10, file);
        let result = write(&mut out)?;
        out.flush().with_context(cannot).map(|()| result)
    };
    // A rename would replace a pipe or a device such as /dev/stdout, rather than write to it.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fill(&File::options().write(true).open(path).with_context(cannot)?);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(cannot)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let folder = target.parent().unwrap_or(&target);
    // tempfile's own message names the temporary file, which means nothing to the user.
    let temporary =
        builder.prefix(".gatehouse-").tempfile_in(folder).map_err(|error| std::io::Error::from(error.kind()));
    let temporary = temporary.with_context(cannot)?;
    unfinished_files().push(temporary.path().to_owned());
    let result = fill(temporary.as_file())?;
    temporary.as_file().sync_all().with_context(cannot)?;
    temporary.persist(&target).map_err(|error| error.error).with_context(cannot)?;
    Ok(result)
}
