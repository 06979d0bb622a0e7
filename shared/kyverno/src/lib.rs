//! Both families of Kyverno policies.
