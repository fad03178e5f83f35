fn main() -> std::process::ExitCode {
    htx_cli::main()
}
