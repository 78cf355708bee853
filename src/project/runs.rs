//! A trace or a folder of traces, and how to ask each of them the same question.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Error, Result};
use itertools::Itertools;

use super::filling::{self, Holders, Keep, Retaker};
use super::{read_each, required_trace_files};
use crate::analysis::navigate::{Search, find_functions, function_symbols, nearest_functions};
use crate::analysis::source::{self, Answer, Parts, Scope};
use crate::base::job::Job;
use crate::base::text::list_some;
use crate::model::code::Code;
use crate::model::file::{self, outdated};
use crate::model::trace::Trace;

type NamedFile = (String, PathBuf);

/// It gets a trace, and that trace's name in a folder.
pub trait Question<T>: Fn(&Trace, Option<&str>) -> Result<T> + Sync {}

impl<T, F: Fn(&Trace, Option<&str>) -> Result<T> + Sync> Question<T> for F {}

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
        let symbols = self.ask_outcomes(job, |trace, _| {
            Ok(Vec::from_iter(function_symbols(trace).into_iter().map(String::from)))
        })?;
        Ok(nearest_functions(symbols.all.iter().flatten().map(String::as_str), name))
    }

    /// A single light trace gets its steps at once. Those of a folder get them when a question needs them.
    pub fn open(path: &Path, job: &Job) -> Result<Self> {
        Self::open_trusting(path, false, job)
    }

    pub fn open_trusting(path: &Path, agrees: bool, job: &Job) -> Result<Self> {
        let trace = || filling::open_with(path, agrees, job, Trace::decode_all);
        Ok(if path.is_dir() { Self::Folder(path.into()) } else { Self::Trace(trace()?.into()) })
    }

    /// For questions on outcomes.
    pub fn open_as_recorded(path: &Path) -> Result<Self> {
        Ok(if path.is_dir() { Self::Folder(path.into()) } else { Self::Trace(file::open(path)?.into()) })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// With its steps. `name` is one that a question got.
    pub fn trace(&self, name: Option<&str>, job: &Job) -> Result<Arc<Trace>> {
        match (self, self.trace_as_recorded(name)?) {
            (Self::Folder(folder), light) if light.is_light() => {
                let name = name.unwrap_or_default();
                let whole = Retaker::new(self, false, job).fill(&light, &folder.join(name), Keep::WithLines);
                Ok(whole.with_context(|| format!("{name} is a light trace"))?.into())
            }
            (_, trace) => Ok(trace),
        }
    }

    pub fn trace_as_recorded(&self, name: Option<&str>) -> Result<Arc<Trace>> {
        match self {
            Self::Trace(trace) => Ok(Arc::clone(trace)),
            Self::Folder(folder) => Ok(file::open(&folder.join(name.unwrap_or_default()))?.into()),
        }
    }

    /// `ask` gets the name of each trace of a folder, where a damaged one is no error.
    pub fn ask<T: Send>(&self, job: &Job, ask: impl Question<T>) -> Result<Answers<T>> {
        self.ask_filling(|_| true, |_| true, false, job, ask)
    }

    /// Light traces stay as they are.
    pub fn ask_outcomes<T: Send>(&self, job: &Job, ask: impl Question<T>) -> Result<Answers<T>> {
        self.ask_filling(|_| true, |_| false, false, job, ask)
    }

    /// Of the light traces, only those that have the function get their steps.
    pub fn ask_about<T: Send>(
        &self,
        function: Option<&str>,
        job: &Job,
        ask: impl Question<T>,
    ) -> Result<Answers<T>> {
        self.ask_filling(|_| true, |light| has_function(light, function), false, job, ask)
    }

    /// Of a folder, it opens only the traces whose names are wanted.
    pub fn ask_some<T: Send>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        job: &Job,
        ask: impl Question<T>,
    ) -> Result<Answers<T>> {
        self.ask_filling(is_wanted, |_| true, false, job, ask)
    }

    /// Makes the steps of those light traces of a folder that have code from the file, or the function.
    pub fn fill(
        &self,
        file: Option<&str>,
        function: Option<&str>,
        agrees: bool,
        job: &Job,
    ) -> Result<Answers<()>> {
        let holders = self.holders(file);
        let needs_steps = |trace: &Trace| trace.is_light() && has_function(trace, function) && holders(trace);
        let names =
            self.ask_outcomes(job, |trace, name| Ok(name.filter(|_| needs_steps(trace)).map(String::from)))?;
        let light: HashSet<String> = names.all.into_iter().flatten().collect();
        self.fill_named(|name| light.contains(name), agrees, job)
    }

    pub(super) fn fill_named(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        agrees: bool,
        job: &Job,
    ) -> Result<Answers<()>> {
        let Self::Folder(folder) = self else {
            return Ok(Answers { all: Vec::new(), not_covered: Vec::new() });
        };
        let (files, retaker) = (
            current_files(folder)?.0.into_iter().filter(|it| is_wanted(&it.0)).collect_vec(),
            Retaker::new(self, agrees, job),
        );
        let results = read_each(&files, job, |(name, path)| {
            file::open(path)
                .and_then(|light| retaker.fill(&light, path, Keep::Any))
                .map(drop)
                .map_err(|error| (format!("{error:#}"), name.clone()))
        })?;
        let (all, unmade): (_, Vec<_>) = results.into_iter().partition_result();
        Ok(Answers { all, not_covered: by_reason(unmade, "still light") })
    }

    fn holders<'a>(&'a self, file: Option<&'a str>) -> impl Fn(&Trace) -> bool + Sync + 'a {
        let holders = LazyLock::new(move || match self {
            Self::Folder(folder) => file.map(|end| Holders::of(folder, end)),
            Self::Trace(_) => None,
        });
        move |light| holders.as_ref().is_none_or(|it| it.may_include(light))
    }

    fn ask_filling<T: Send>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        needs_steps: impl Fn(&Trace) -> bool + Sync,
        agrees: bool,
        job: &Job,
        ask: impl Question<T>,
    ) -> Result<Answers<T>> {
        let (mut files, outdated) = match self {
            Self::Trace(trace) if trace.is_light() && needs_steps(trace) => {
                return Ok(Answers {
                    all: Vec::new(),
                    not_covered: vec!["A light trace has no steps.".into()],
                });
            }
            Self::Trace(trace) => {
                return Ok(Answers { all: vec![ask(trace, None)?], not_covered: Vec::new() });
            }
            Self::Folder(folder) => current_files(folder)?,
        };
        files.retain(|(name, _)| is_wanted(name));
        let retaker = Retaker::new(self, agrees, job);
        let answers = read_each(&files, job, |(name, path)| {
            let trace = file::open(path).and_then(|trace| match trace.is_light() && needs_steps(&trace) {
                true => retaker.fill(&trace, path, Keep::WithLines),
                false => Ok(trace),
            });
            trace
                .and_then(|trace| ask(&trace, Some(name)))
                .map_err(|error| (format!("{error:#}"), name.clone()))
        })?;
        let (all, unread): (_, Vec<_>) = answers.into_iter().partition_result();
        Ok(Answers { all, not_covered: [outdated, by_reason(unread, "left out")].concat() })
    }

    /// What became of the source. `choose` gives each trace's run and scope, or leaves it out. Of the light traces,
    /// only those get their steps that may have code from `file`.
    pub fn source(
        &self,
        file: Option<&str>,
        agrees: bool,
        job: &Job,
        choose: impl Fn(&Trace) -> Result<Option<(usize, Scope)>> + Sync,
    ) -> Result<Answer> {
        let holders = self.holders(file);
        let is_chosen = |light: &Trace| {
            let symbols = function_symbols(light);
            let has_code = |scope: &Scope| {
                let mut lists = [&scope.functions, &scope.holders].into_iter().flatten();
                lists.all(|names| names.iter().any(|it| symbols.contains(it.as_str())))
            };
            choose(light).is_ok_and(|chosen| chosen.is_some_and(|it| has_code(&it.1))) && holders(light)
        };
        let answers = self.ask_filling(
            |_| true,
            is_chosen,
            agrees,
            job,
            |trace, name| {
                let Some((run, scope)) = choose(trace)?.filter(|_| !trace.is_light()) else {
                    return Ok(Parts::default());
                };
                let mut parts = source::read(trace, run, name, &scope, job)?;
                parts.detach().map(|()| parts)
            },
        )?;
        let mut parts = Parts::default();
        answers.all.into_iter().for_each(|other| parts.append(other));
        answers.not_covered.into_iter().for_each(|sentence| parts.add_gap(sentence));
        Ok(parts.finish())
    }

    /// For an answer that is written while it is read. It passes over light traces, so [`Self::fill`] comes first.
    /// Returns sentences on the traces that could not be read.
    pub fn in_turn(&self, mut write: impl FnMut(&Trace, Option<&str>) -> Result<()>) -> Result<Vec<String>> {
        let ((files, outdated), mut unread) = match self {
            Self::Trace(trace) => return write(trace, None).map(|()| Vec::new()),
            Self::Folder(folder) => (current_files(folder)?, Vec::new()),
        };
        for (name, path) in &files {
            match file::open(path)
                .map(|trace| if trace.is_light() { Ok(()) } else { write(&trace, Some(name)) })
            {
                Ok(Ok(())) => {}
                Ok(Err(error)) if is_of_output(&error) => return Err(error),
                Ok(Err(error)) | Err(error) => unread.push((format!("{error:#}"), name.clone())),
            }
        }
        Ok([outdated, by_reason(unread, "left out")].concat())
    }
}

fn has_function(trace: &Trace, function: Option<&str>) -> bool {
    function.is_none_or(|name| !find_functions(trace, name, Search::Whole).is_empty())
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
    let alike = outdated.iter().into_group_map_by(|(_, reason)| reason.text());
    let sentences = alike.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(|(reason, traces)| {
        let (names, verb) =
            (traces.iter().map(|(name, _)| name).collect_vec(), if traces.len() > 1 { "are" } else { "is" });
        format!("{} {verb} left out ({}): {reason}.", list_some(&names, 3), Code::TraceOutdated)
    });
    Ok((files, sentences.collect()))
}

/// A sentence for each reason.
fn by_reason(unread: Vec<(String, String)>, state: &str) -> Vec<String> {
    let sentence = |(reason, names): (String, Vec<String>)| {
        let verb = if names.len() > 1 { "are" } else { "is" };
        format!("{} {verb} {state}: {reason}.", list_some(&names, 3))
    };
    unread.into_iter().into_group_map().into_iter().sorted_by(|a, b| a.1.cmp(&b.1)).map(sentence).collect()
}
