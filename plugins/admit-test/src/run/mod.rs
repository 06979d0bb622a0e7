//! `admit-test run`: finds suites and runs them side by side.

pub mod case;
pub mod gator;
pub mod kyverno;
