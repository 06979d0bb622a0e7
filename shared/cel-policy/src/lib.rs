//! Admission policies written in CEL, and the matching they share with webhooks.
