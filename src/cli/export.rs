//! `passlens export`

use std::path::PathBuf;

use anyhow::Result;

use super::output::Verdict;
use crate::trace::chrome;
use crate::trace::file::{self, Form};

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
    let trace = file::open(&args.trace)?;
    let form = match args.format {
        Some(Format::Json) => Form::Json,
        Some(Format::Passlens) => Form::Compact,
        Some(Format::Chrome) => {
            return file::write_atomically(&args.output, |out| chrome::write(&trace, out))
                .map(|()| Verdict::Fine);
        }
        None => Form::of_name(&args.output),
    };
    file::save(&trace, &args.output, form)?;
    Ok(Verdict::Fine)
}
