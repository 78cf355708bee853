//! `passlens export`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::{Verdict, check_output, check_trace_output, warn_of_name};
use super::progress::{with_progress, write_file};
use crate::analysis::chrome;
use crate::base::job::Cancelled;
use crate::model::file::{self, Contents, Form};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// [default: json for NAME.json, else passlens]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The complete, documented form
    Json,
    /// The compact form, for large runs
    Passlens,
    /// The steps' times, for Perfetto or chrome://tracing
    Chrome,
}

pub fn run(args: Args) -> Result<Verdict> {
    let form = match args.format {
        Some(Format::Json) => Some(Form::Json),
        Some(Format::Passlens) => Some(Form::Compact),
        Some(Format::Chrome) => None,
        None => Some(Form::of_name(&args.output)),
    };
    match form {
        // Either form holds all of a trace, and so may replace it.
        Some(_) => check_trace_output(&args.output, &[])?,
        None => check_output(&args.output, &[&args.trace])?,
    }
    let trace = with_progress(|job| {
        job.progress(format!("Reading {}", args.trace.display()), None);
        let trace = file::open(&args.trace)?;
        ensure!(!job.is_cancelled(), Cancelled);
        Ok(trace)
    })?;
    write_file(&args.output, |out| match form {
        Some(form) => file::write(&trace, form, out),
        None => chrome::write(&trace, out),
    })?;
    warn_of_name(&args.output, form.map_or(Contents::ChromeTimes, Contents::Trace));
    Ok(Verdict::Fine)
}
