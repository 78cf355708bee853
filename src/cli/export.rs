//! `passlens export`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::output::{Verdict, check_output, check_trace_output, note, warn_of_name};
use super::progress::{with_progress, write_file};
use crate::analysis::chrome;
use crate::base::job::Cancelled;
use crate::model::file::{self, Contents, Form};
use crate::project::Runs;

#[derive(clap::Args)]
pub struct Args {
    /// A trace; for --format chrome also a folder of traces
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
        None => check_output(&args.output, Contents::ChromeTimes, &[&args.trace])?,
    }
    let runs = with_progress(|job| {
        job.progress(format!("Reading {}", args.trace.display()), None);
        let runs = Runs::open(&args.trace)?;
        ensure!(!job.is_cancelled(), Cancelled);
        Ok(runs)
    })?;
    match (form, &runs) {
        (Some(form), Runs::Trace(trace)) => write_file(&args.output, |out| file::write(trace, form, out))?,
        (Some(_), Runs::Folder(folder)) => {
            bail!("{} is a folder, which only --format chrome takes", folder.display())
        }
        (None, _) => write_times(&runs, &args.output)?,
    }
    warn_of_name(&args.output, form.map_or(Contents::ChromeTimes, Contents::Trace));
    Ok(Verdict::Fine)
}

fn write_times(runs: &Runs, path: &Path) -> Result<()> {
    let starts = with_progress(|job| runs.ask(job, |trace, _| Ok(chrome::start_of(trace))))?;
    starts.not_covered.iter().for_each(|sentence| note(&format!("Not covered: {sentence}")));
    write_file(path, |out| {
        let mut writer = chrome::Writer::new(out, starts.all.iter().flatten().min().copied())?;
        let unwritten = runs.in_turn(|trace, name| writer.add(trace, name.unwrap_or("passlens")))?;
        ensure!(unwritten == starts.not_covered, "{}", unwritten.join(" "));
        writer.finish()
    })
}
