//! The `passlens` program.

fn main() -> std::process::ExitCode {
    passlens::main()
}
