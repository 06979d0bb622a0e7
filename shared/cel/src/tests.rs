//! Expressions with known results.
