//! Tests of kyverno.
