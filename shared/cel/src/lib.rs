//! The Kubernetes CEL environment.
