//! The admission chain and the built-in admission plugins.
