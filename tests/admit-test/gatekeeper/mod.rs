//! Tests of gatekeeper.
