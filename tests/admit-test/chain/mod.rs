//! The simulation from files, beside a real API server.

mod controllers;
mod generate;
mod oracle;
mod random;
mod types;
