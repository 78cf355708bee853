//! Asks each trace of a folder the same question.

use std::path::Path;

use anyhow::{Result, bail};

use super::{HOW_TO_RECORD, trace_files};
use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::base::text::number;
use crate::model::file;
use crate::model::trace::Trace;

pub struct Answers<T> {
    /// In the order of the traces' names.
    pub all: Vec<T>,
    /// A sentence for each trace that could not be read.
    pub not_covered: Vec<String>,
}

/// `runs` is a trace or a folder. `ask` gets the name of each trace of a folder, where a damaged one is no error.
pub fn ask<T: Send>(
    runs: &Path,
    job: &Job,
    ask: impl Fn(&Trace, Option<&str>) -> Result<T> + Sync,
) -> Result<Answers<T>> {
    if !runs.is_dir() {
        return Ok(Answers { all: vec![ask(&file::open(runs)?, None)?], not_covered: Vec::new() });
    }
    let mut files = trace_files(runs)?;
    if files.is_empty() {
        bail!("{} has no .passlens files. {HOW_TO_RECORD}", runs.display());
    }
    files.sort();
    let read = |index: usize, path: &std::path::PathBuf| {
        let stage = format!("Reading trace {} of {}", number(index + 1), number(files.len()));
        job.progress(stage, Some(index as f32 / files.len() as f32));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let answer = file::open(path).and_then(|trace| ask(&trace, Some(&name)));
        answer.map_err(|error| format!("{name} is left out: {error:#}."))
    };
    let answers = cores::map(&files, |_| job.is_cancelled(), read);
    if job.is_cancelled() {
        return Err(Cancelled.into());
    }
    let (all, not_covered) = itertools::Itertools::partition_result(answers.into_iter());
    Ok(Answers { all, not_covered })
}
