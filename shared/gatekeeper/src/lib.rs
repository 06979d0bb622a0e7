//! OPA Gatekeeper templates and constraints.
