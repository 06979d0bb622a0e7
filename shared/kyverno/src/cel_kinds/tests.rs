//! The CEL kinds, on policies written here.
