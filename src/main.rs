fn main() -> std::process::ExitCode {
    gfxtriage::main()
}
