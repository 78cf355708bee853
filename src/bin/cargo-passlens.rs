//! Makes `cargo passlens` run `passlens cargo`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let passlens = std::env::current_exe().unwrap_or_default().with_file_name("passlens");
    // Cargo passes the subcommand's name first.
    let mut arguments = std::env::args_os().skip(1).peekable();
    arguments.next_if_eq("passlens");
    let error = Command::new(&passlens).arg("cargo").args(arguments).exec();
    eprintln!("cargo-passlens: cannot run {}: {error}", passlens.display());
    ExitCode::from(2)
}
