fn main() -> std::process::ExitCode {
    policy_audit::main()
}
