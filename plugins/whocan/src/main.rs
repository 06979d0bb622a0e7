fn main() -> std::process::ExitCode {
    whocan::main()
}
