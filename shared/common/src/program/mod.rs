//! What every plugin's `main` does.
