//! `passlens extract`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::history::one_function;
use super::output::{self, Terminal, Verdict, check_output};
use crate::experiment::{self, Extracted};
use crate::model::file::Contents;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step's number
    #[arg(long, value_name = "N")]
    step: u32,
    /// Keep only this function, with llvm-extract; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Where to write the module as it was before the step. For a step of the back end, it is machine IR
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write a test for lit, with RUN and CHECK lines for what the pass does
    #[arg(long)]
    lit: bool,
    /// If the trace lacks IR and was recorded elsewhere, replay it with its plugins and options
    #[arg(long)]
    trust: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    check_output(&args.output, Contents::Ir, &[&args.trace])?;
    let trace = output::open_trace(&args.trace)?;
    let function = args.function.map(|name| one_function(&trace, &name)).transpose()?;
    let Extracted { command, note } = output::with_progress(|job| {
        experiment::extract(&trace, args.step, function.as_deref(), &args.output, args.lit, args.trust, job)
    })?;
    output::warn_of_name(&args.output, Contents::Ir);
    if args.json {
        out.json(&json!({"command": command, "note": note}))?;
    } else {
        note.inspect(|note| output::note(note));
        out.line(&command)?;
    }
    Ok(Verdict::Fine)
}
