//! `passlens completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::output::{Terminal, Verdict};

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    // The generator would offer hidden commands too.
    let whole = super::Cli::command();
    let mut offered = clap::Command::new("passlens")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments().filter(|argument| !argument.is_positional()))
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()));
    // It panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut offered, "passlens", &mut script);
    out.raw(&String::from_utf8(script)?).map(|()| Verdict::Fine)
}
