fn main() -> std::process::ExitCode {
    bisect_driver::main()
}
