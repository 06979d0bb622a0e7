//! Dry-runs Kubernetes objects through authentication, authorization and admission.

pub mod explain;
pub mod run;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
