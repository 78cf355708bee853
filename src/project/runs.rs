//! A trace or a folder of traces, and how to ask each of them the same question.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result};
use itertools::Itertools;

use super::{read_each, required_trace_files};
use crate::analysis::navigate::{function_symbols, nearest_functions};
use crate::analysis::source::{self, Answer, Parts, Scope};
use crate::base::job::Job;
use crate::base::text::list_some;
use crate::model::code::Code;
use crate::model::file::{self, outdated};
use crate::model::trace::Trace;

type NamedFile = (String, PathBuf);

#[derive(Clone)]
pub enum Runs {
    Trace(Arc<Trace>),
    Folder(PathBuf),
}

pub struct Answers<T> {
    /// In the order of the traces' names.
    pub all: Vec<T>,
    /// A sentence for each trace that is outdated or could not be read.
    pub not_covered: Vec<String>,
}

impl Runs {
    /// Advice for a name that no function has.
    pub fn nearest_functions(&self, name: &str, job: &Job) -> Result<String> {
        let symbols = self
            .ask(job, |trace, _| Ok(Vec::from_iter(function_symbols(trace).into_iter().map(String::from))))?;
        Ok(nearest_functions(symbols.all.iter().flatten().map(String::as_str), name))
    }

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
        let (mut files, outdated) = match self {
            Self::Trace(trace) => {
                return Ok(Answers { all: vec![ask(trace, None)?], not_covered: Vec::new() });
            }
            Self::Folder(folder) => current_files(folder)?,
        };
        files.retain(|(name, _)| is_wanted(name));
        let answers = read_each(&files, job, |(name, path)| {
            file::open(path).and_then(|trace| ask(&trace, Some(name))).map_err(|error| left_out(name, &error))
        })?;
        let (all, unread): (_, Vec<_>) = answers.into_iter().partition_result();
        Ok(Answers { all, not_covered: [outdated, unread].concat() })
    }

    /// What became of the source. `choose` gives each trace's run and scope, or leaves it out.
    pub fn source(
        &self,
        job: &Job,
        choose: impl Fn(&Trace) -> Result<Option<(usize, Scope)>> + Sync,
    ) -> Result<Answer> {
        let answers = self.ask(job, |trace, name| {
            let Some((run, scope)) = choose(trace)? else { return Ok(Parts::default()) };
            let mut parts = source::read(trace, run, name, &scope, job)?;
            parts.detach().map(|()| parts)
        })?;
        let mut parts = Parts::default();
        answers.all.into_iter().for_each(|other| parts.append(other));
        answers.not_covered.into_iter().for_each(|sentence| parts.add_gap(sentence));
        Ok(parts.finish())
    }

    /// For an answer that is written while it is read. Returns a sentence for each trace that could not be read.
    pub fn in_turn(&self, mut write: impl FnMut(&Trace, Option<&str>) -> Result<()>) -> Result<Vec<String>> {
        let (files, mut not_covered) = match self {
            Self::Trace(trace) => return write(trace, None).map(|()| Vec::new()),
            Self::Folder(folder) => current_files(folder)?,
        };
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

/// Without the outdated ones, of which the sentences tell.
fn current_files(folder: &Path) -> Result<(Vec<NamedFile>, Vec<String>)> {
    let (mut files, outdated) = (required_trace_files(folder)?, outdated::read(folder)?);
    files.retain(|(name, _)| !outdated.contains_key(name));
    let by_reason = outdated.iter().into_group_map_by(|(_, reason)| reason.text());
    let sentences = by_reason.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(reason, traces)| {
        let (names, verb) =
            (traces.iter().map(|(name, _)| name).collect_vec(), if traces.len() > 1 { "are" } else { "is" });
        format!("{} {verb} left out ({}): {reason}.", list_some(&names, 3), Code::TraceOutdated)
    });
    Ok((files, sentences.collect()))
}

fn left_out(name: &str, error: &Error) -> String {
    format!("{name} is left out: {error:#}.")
}
