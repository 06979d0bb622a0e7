//! What the loader refuses, so that a small file cannot take all memory or overflow the stack.

/// Bytes in one file, or on stdin.
pub const FILE_SIZE: u64 = 1 << 30;

/// Levels of maps and lists in one object. The deepest public CRDs have about 40.
pub const NESTING: usize = 100;

/// Anchors and aliases may copy this many times their document's size.
pub const ALIAS_RATIO: usize = 100;

/// They may also add no more than this many bytes beyond its size.
pub const ALIAS_BYTES: usize = 4 << 20;

pub(crate) fn too_deep() -> String {
    format!("nested more than {NESTING} levels deep, which is the limit")
}
