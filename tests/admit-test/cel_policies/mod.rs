//! Tests of cel_policies.
