//! ClusterPolicies and Policies, and `kyverno-test.yaml` suites.

mod differential;
mod requests;
mod suites;
