//! API types: strict validation, defaulting, merge keys and CRD schemas.
