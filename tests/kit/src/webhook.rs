//! An HTTPS admission webhook on loopback.
