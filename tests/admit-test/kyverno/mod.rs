//! ClusterPolicies and Policies, and `kyverno-test.yaml` suites.

mod differential;
