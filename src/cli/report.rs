//! `passlens report`

use std::path::PathBuf;

use anyhow::Result;

use super::output::{Verdict, check_output, with_progress};
use super::progress::write_file;
use crate::model::file::Contents;
use crate::report::{self, Format, Request};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Add this function's source, the steps that changed it, and a reproducer; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Add this step's diff, and make the reproducer run its pass
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// Add what got worse or better since this trace or folder
    #[arg(long, value_name = "RUNS")]
    baseline: Option<PathBuf>,
    /// Leave your source code out
    #[arg(long)]
    no_source: bool,
    /// If the trace has a fault and was recorded elsewhere, run its plugins and options to reduce that
    #[arg(long)]
    trust: bool,
    /// The file to write; its name chooses the format
    #[arg(short, long, value_name = "FILE.html|FILE.md")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<Verdict> {
    let format = Format::of_name(&args.output)?;
    check_output(
        &args.output,
        Contents::Report,
        &args.baseline.iter().chain([&args.runs]).collect::<Vec<_>>(),
    )?;
    let request = Request {
        runs: super::output::open_runs(&args.runs)?,
        function: args.function,
        step: args.step,
        baseline: args.baseline.as_deref().map(super::output::open_runs).transpose()?,
        shows_source: !args.no_source,
        trusted: args.trust,
    };
    let text = with_progress(|job| report::write(&request, format, job))?;
    write_file(&args.output, |out| Ok(out.write_all(text.as_bytes())?)).map(|()| Verdict::Fine)
}
