//! Ctrl-C: ends at once with exit 2, and leaves no half-written file.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Exit, errors};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The temporary files to remove on Ctrl-C.
pub fn unfinished_files() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If the handler cannot be set, the signal still ends the process in the default way.
pub fn watch() {
    _ = std::thread::Builder::new().name("interrupt".into()).spawn(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        if runtime.and_then(|runtime| runtime.block_on(tokio::signal::ctrl_c())).is_ok() {
            let unfinished = unfinished_files();
            unfinished.iter().for_each(|path| _ = std::fs::remove_file(path));
            errors::report(&anyhow::anyhow!("interrupted before the answer was complete"));
            std::process::exit(Exit::Failed.code().into());
        }
    });
}
