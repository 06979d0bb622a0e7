//! Tests of pod_security.
