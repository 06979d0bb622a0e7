//! The simulation from files, beside a real API server.

mod controllers;
mod generate;
mod malformed;
mod oracle;
mod random;
mod spoilt;
mod types;
