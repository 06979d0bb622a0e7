fn main() -> std::process::ExitCode {
    admit_test::main()
}
