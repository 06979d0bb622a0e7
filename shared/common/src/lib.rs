//! Flags, the cluster client, state loading, rendering and exit codes.

pub mod cluster;
pub mod program;
pub mod render;
pub mod state;
