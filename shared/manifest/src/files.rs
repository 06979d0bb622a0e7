//! Files, folders, stdin and kustomizations.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gatehouse_model::{Object, SourceFile};
use walkdir::{DirEntry, WalkDir};

use crate::document::each;
use crate::objects::Reading;
use crate::{Error, limits};

/// The objects of files, folders and `-`, in order. A path that holds none is an error.
///
/// Folders are read recursively, and there YAML that is not meant as an object is passed over.
pub fn read<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Vec<Object>, Error> {
    let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
    each(&paths, |path| {
        let objects = match path.is_dir() {
            true => each(&list_files(path)?, |file| read_file(file, Reading::InFolder))?,
            false => read_file(path, Reading::Named)?,
        };
        at_least_one(&name_of(path), objects)
    })
}

/// What `kubectl apply -k` would apply.
pub fn kustomize(folder: impl AsRef<Path>) -> Result<Vec<Object>, Error> {
    let name = format!("kustomize({})", folder.as_ref().display());
    let built = Command::new("kubectl").args(["kustomize", "--"]).arg(folder.as_ref()).stdin(Stdio::null()).output();
    let built = built.map_err(|error| Error::new(&name, None, format!("-k needs kubectl on PATH: {}", why(&error))))?;
    if !built.status.success() {
        let cause = String::from_utf8_lossy(&built.stderr);
        return Err(Error::new(name, None, cause.trim().trim_start_matches("error: ")));
    }
    at_least_one(&name, crate::parse(&name, decode(built.stdout))?)
}

/// The text of a file, or of stdin for `-`: UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, Error> {
    let path = path.as_ref();
    read_bytes(path).map(decode).map_err(|error| {
        let is_url = path.starts_with("http:") || path.starts_with("https:");
        let cause = if is_url { "URLs are not fetched: download it, or pipe it to -".to_owned() } else { why(&error) };
        Error::new(name_of(path), None, cause)
    })
}

/// The `.yaml`, `.yml` and `.json` files under a folder, in order of name. Links are followed, and each file comes once.
pub fn list_files(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
    let folder = folder.as_ref();
    let mut seen = HashSet::new();
    let wanted = |entry: &DirEntry| {
        let is_dir = entry.file_type().is_dir();
        let skipped =
            is_dir && entry.depth() > 0 && (entry.file_name() == ".git" || entry.file_name() == "node_modules");
        let is_input = is_dir || (entry.file_type().is_file() && is_manifest(entry.path()));
        is_input && !skipped && entry.path().canonicalize().map_or(true, |real| seen.insert(real))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                // A link back to a parent has no I/O error, and a dead link matters only if it is named as a manifest.
                let is_dead_link = path.is_symlink() && !path.exists();
                if let Some(cause) = error.io_error().filter(|_| !is_dead_link || is_manifest(path)) {
                    return Err(Error::new(path.display(), None, why(cause)));
                }
            }
        }
    }
    Ok(files)
}

pub(crate) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "stdin".to_owned() } else { path.display().to_string() }
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

fn read_file(path: &Path, reading: Reading) -> Result<Vec<Object>, Error> {
    reading.objects(&Arc::new(SourceFile { name: name_of(path), text: read_text(path)? }))
}

fn at_least_one(name: &str, objects: Vec<Object>) -> Result<Vec<Object>, Error> {
    if objects.is_empty() { Err(Error::new(name, None, "holds no Kubernetes objects")) } else { Ok(objects) }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
    let (source, size): (Box<dyn Read>, u64) = if path != Path::new("-") {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    } else if STDIN_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("- is given twice, and can be read only once"));
    } else {
        (Box::new(io::stdin()), 0)
    };
    let too_large = || io::Error::other(format!("larger than the limit of {} GiB: split it", limits::FILE_SIZE >> 30));
    if size > limits::FILE_SIZE {
        return Err(too_large());
    }
    let (mut bytes, mut source) = (Vec::new(), source.take(limits::FILE_SIZE));
    bytes.try_reserve_exact(size as usize)?;
    source.read_to_end(&mut bytes)?;
    if source.limit() == 0 && source.into_inner().read(&mut [0])? > 0 { Err(too_large()) } else { Ok(bytes) }
}

/// Like kubectl, obeys a byte order mark and replaces what is not valid.
fn decode(bytes: Vec<u8>) -> String {
    match encoding_rs::UTF_8.decode(&bytes).0 {
        // Nothing changed, so a large file need not be copied.
        Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
        text => text.into_owned(),
    }
}

fn why(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(text.clone(), |(cause, _)| cause.to_lowercase())
}
