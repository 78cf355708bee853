//! `passlens export`

use std::path::PathBuf;

use anyhow::Result;

use super::output::Verdict;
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
}

pub fn run(args: Args) -> Result<Verdict> {
    let form = match args.format {
        Some(Format::Json) => Form::Json,
        Some(Format::Passlens) => Form::Compact,
        None => Form::of_name(&args.output),
    };
    file::save(&file::open(&args.trace)?, &args.output, form)?;
    Ok(Verdict::Fine)
}
