//! Policy report summaries, Audit-to-Enforce readiness and enforcement checks.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
