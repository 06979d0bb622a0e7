//! Who may do what in a Kubernetes cluster, why, and who can escalate.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
