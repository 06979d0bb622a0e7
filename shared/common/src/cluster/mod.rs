//! The read-only cluster client.
