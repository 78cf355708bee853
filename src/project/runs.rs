//! A trace or a folder of traces, and how to ask each of them the same question.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result};

use super::{read_each, required_trace_files};
use crate::base::job::Job;
use crate::model::file;
use crate::model::trace::Trace;

#[derive(Clone)]
pub enum Runs {
    Trace(Arc<Trace>),
    Folder(PathBuf),
}

pub struct Answers<T> {
    /// In the order of the traces' names.
    pub all: Vec<T>,
    /// A sentence for each trace that could not be read.
    pub not_covered: Vec<String>,
}

impl Runs {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(if path.is_dir() { Self::Folder(path.into()) } else { Self::Trace(file::open(path)?.into()) })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// `name` is one that a question got.
    pub fn trace(&self, name: Option<&str>) -> Result<Arc<Trace>> {
        match self {
            Self::Trace(trace) => Ok(Arc::clone(trace)),
            Self::Folder(folder) => Ok(file::open(&folder.join(name.unwrap_or_default()))?.into()),
        }
    }

    /// `ask` gets the name of each trace of a folder, where a damaged one is no error.
    pub fn ask<T: Send>(
        &self,
        job: &Job,
        ask: impl Fn(&Trace, Option<&str>) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        self.ask_some(|_| true, job, ask)
    }

    /// Of a folder, it opens only the traces whose names are wanted.
    pub fn ask_some<T: Send>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        job: &Job,
        ask: impl Fn(&Trace, Option<&str>) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let mut files = match self {
            Self::Trace(trace) => {
                return Ok(Answers { all: vec![ask(trace, None)?], not_covered: Vec::new() });
            }
            Self::Folder(folder) => named_files(folder)?,
        };
        files.retain(|(name, _)| is_wanted(name));
        let answers = read_each(&files, job, |(name, path)| {
            file::open(path).and_then(|trace| ask(&trace, Some(name))).map_err(|error| left_out(name, &error))
        })?;
        let (all, not_covered) = itertools::Itertools::partition_result(answers.into_iter());
        Ok(Answers { all, not_covered })
    }

    /// For an answer that is written while it is read. Returns a sentence for each trace that could not be read.
    pub fn in_turn(&self, mut write: impl FnMut(&Trace, Option<&str>) -> Result<()>) -> Result<Vec<String>> {
        let files = match self {
            Self::Trace(trace) => return write(trace, None).map(|()| Vec::new()),
            Self::Folder(folder) => named_files(folder)?,
        };
        let mut not_covered = Vec::new();
        for (name, path) in files {
            match file::open(&path).map(|trace| write(&trace, Some(&name))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) if is_of_output(&error) => return Err(error),
                Ok(Err(error)) | Err(error) => not_covered.push(left_out(&name, &error)),
            }
        }
        Ok(not_covered)
    }
}

fn is_of_output(error: &Error) -> bool {
    let of_json = error.downcast_ref().and_then(serde_json::Error::io_error_kind);
    let kind = of_json.or(error.downcast_ref().map(std::io::Error::kind));
    matches!(kind, Some(ErrorKind::BrokenPipe | ErrorKind::StorageFull | ErrorKind::FileTooLarge))
}

fn named_files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = required_trace_files(folder)?;
    files.sort();
    Ok(files
        .into_iter()
        .map(|path| (path.file_name().unwrap_or_default().to_string_lossy().into(), path))
        .collect())
}

fn left_out(name: &str, error: &Error) -> String {
    format!("{name} is left out: {error:#}.")
}
