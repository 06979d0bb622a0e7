//! The RBAC matcher, its index and the escalation graph.
