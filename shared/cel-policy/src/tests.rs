//! The stages, on policies written here.
