//! Gets a trace what its recording left out, and keeps that in its file.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::Runs;
use crate::analysis::locations::ends_with_path;
use crate::analysis::navigate::function_symbols;
use crate::base::job::Job;
use crate::base::limits;
use crate::ir::demangle::brief_name;
use crate::llvm::trust::Recorded;
use crate::model::file::{self, outdated};
use crate::model::trace::build_step::BuildStep;
use crate::model::trace::{Phase, Trace};
use crate::record::command::{Retake, feeding_commands};
use crate::record::folder::listing;

/// A header is sought among so many files.
const MOST_SOUGHT: usize = 50_000;

/// Which steps take the light trace's place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// A changed header may be put back, and with it the lines.
    WithLines,
    Any,
}

/// Runs the commands of a build's traces again.
pub struct Retaker<'a> {
    runs: &'a Runs,
    /// Whether the user agrees to the commands of a trace from elsewhere.
    agrees: bool,
    feeding: OnceLock<Vec<Recorded>>,
    job: &'a Job,
}

impl<'a> Retaker<'a> {
    pub fn new(runs: &'a Runs, agrees: bool, job: &'a Job) -> Self {
        Self { runs, agrees, feeding: OnceLock::new(), job }
    }

    /// With locations. The result is not kept.
    pub fn retake(&self, trace: &Trace, codegen: bool, flags: &[String]) -> Result<Trace> {
        self.job
            .progress(format!("Recording {} again, with its lines and its back end", trace.title()), None);
        Retake { flags, ..self.settings(trace, codegen)? }.record(trace)
    }

    /// The same, with the files as they are now.
    pub fn retake_as_edited(&self, trace: &Trace) -> Result<Trace> {
        self.settings(trace, true)?.record_as_edited(trace)
    }

    /// The result is not kept. Another checkout is sought around the current folder, and around `near`.
    pub fn steps_of(&self, light: &Trace, near: &[PathBuf]) -> Result<Trace> {
        self.job.progress(format!("Replaying {} to make its steps", light.title()), None);
        let near = std::env::current_dir().into_iter().chain(near.iter().cloned()).collect_vec();
        Retake { job: &self.job.without_progress(), ..self.settings(light, true)? }.fill(light, &near)
    }

    /// Makes the steps of the light trace at `path`. In a folder that cannot be written, they are made each time.
    pub(super) fn fill(&self, light: &Trace, path: &Path, keep: Keep) -> Result<Trace> {
        let folder = folder_of(path)?;
        let whole = self.steps_of(light, std::slice::from_ref(&folder)).context("no steps can be made")?;
        if keep == Keep::WithLines && !whole.recipe.locations {
            return Ok(whole);
        }
        // The note knows a trace by its size.
        let noted = outdated::finding_on(path).map(|_| outdated::read(&folder)).transpose()?;
        if file::save_again(&whole, path).is_ok() {
            noted.map_or(Ok(()), |noted| outdated::write(&folder, &noted))?;
        }
        Ok(whole)
    }

    fn settings(&self, trace: &Trace, codegen: bool) -> Result<Retake<'_>> {
        let has_link = trace.runs.iter().any(|run| run.phase == Phase::Link);
        if has_link && codegen && self.feeding.get().is_none() {
            let all = self
                .runs
                .ask_outcomes(&self.job.without_progress(), |it, _| Ok(feeding_commands(it, self.agrees)))?;
            self.feeding.get_or_init(|| all.all.into_iter().flatten().collect());
        }
        let feeding = self.feeding.get().map_or(&[][..], |all| all);
        Ok(Retake { codegen, flags: &[], feeding, agrees: self.agrees, job: self.job })
    }
}

/// As [`file::open_with`], but a light trace gets its steps first.
pub fn open_with(
    path: &Path,
    agrees: bool,
    job: &Job,
    decode: impl FnOnce(&mut Trace) -> Result<()>,
) -> Result<Trace> {
    let trace =
        file::open_with(path, |trace| if trace.is_light() { trace.decode_all() } else { decode(trace) })?;
    if trace.is_light() { fill_alone(trace, path, agrees, Keep::WithLines, job) } else { Ok(trace) }
}

/// Returns whether the trace was light.
pub fn fill_file(path: &Path, agrees: bool, job: &Job) -> Result<bool> {
    let is_light = file::open_with(path, |_| Ok(()))?.is_light();
    if is_light {
        fill_alone(file::open(path)?, path, agrees, Keep::Any, job)?;
    }
    Ok(is_light)
}

fn fill_alone(light: Trace, path: &Path, agrees: bool, keep: Keep, job: &Job) -> Result<Trace> {
    // The compiles of a link are beside it.
    let runs = if light.build_step.is_some() && path.extension().is_some_and(|it| it == "passlens") {
        Runs::Folder(folder_of(path)?)
    } else {
        Runs::Trace(light.clone().into())
    };
    Retaker::new(&runs, agrees, job)
        .fill(&light, path, keep)
        .with_context(|| format!("{} is a light trace", path.display()))
}

fn folder_of(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?.parent().map(Path::to_path_buf).unwrap_or_default())
}

#[cfg(feature = "gui")]
pub fn open(path: &Path, job: &Job) -> Result<Trace> {
    open_with(path, false, job, Trace::decode_all)
}

/// Tells the light traces that may have code from a file. Without locations they cannot know that for sure.
pub(super) enum Holders {
    /// Its own compile, and the links that it goes into.
    OfCompiled(Vec<PathBuf>),
    /// Its crate, and those that use the crate.
    OfCrates(Vec<String>),
    /// Those with a function that this text names. A header that is not found may be in any.
    OfHeader(Option<String>),
    /// It is a source file that the build lacks.
    None,
}

impl Holders {
    /// `end` is the end of the file's path.
    pub fn of(folder: &Path, end: &str) -> Self {
        let is_it = |path: &PathBuf| ends_with_path(&path.to_string_lossy(), end);
        let steps = listing::list(folder).into_values().collect_vec();
        let has_it = |step: &&BuildStep| step.files.iter().any(|file| is_it(&file.path));
        let crates =
            steps.iter().filter(has_it).filter_map(|step| step.rust_crate.as_ref()?.split(' ').next());
        let compiled =
            steps.iter().flat_map(|step| &step.inputs).filter(|it| is_it(it)).cloned().collect_vec();
        match crates.map(String::from).collect_vec() {
            crates if !crates.is_empty() => Self::OfCrates(crates),
            _ if !compiled.is_empty() => Self::OfCompiled(compiled),
            _ => {
                let folders = steps.iter().flat_map(|step| &step.inputs).filter_map(|it| it.parent());
                let root = folders.reduce(|a, b| a.ancestors().find(|it| b.starts_with(it)).unwrap_or(a));
                // Headers are often beside the folder of the sources.
                let near = root.into_iter().flat_map(|it| it.ancestors().take(2));
                let found = near.flat_map(|it| WalkDir::new(it).into_iter().take(MOST_SOUGHT).flatten());
                let mut places = [end.into()].into_iter().chain(found.map(DirEntry::into_path).filter(is_it));
                let text = places.find_map(|place: PathBuf| limits::SOURCE.read(&place).ok());
                let mut inputs = steps.iter().flat_map(|step| &step.inputs);
                let is_source = inputs.any(|it| it.extension() == Path::new(end).extension());
                match text {
                    None if is_source && !end.ends_with(".rs") => Self::None,
                    text => Self::OfHeader(text.map(|bytes| String::from_utf8_lossy(&bytes).into())),
                }
            }
        }
    }

    pub fn may_include(&self, light: &Trace) -> bool {
        match self {
            Self::OfCompiled(files) => {
                let is_named =
                    |name: &str| files.iter().any(|file| Path::new(name).file_name() == file.file_name());
                let mut links = light.runs.iter().filter(|run| run.phase == Phase::Link);
                light.build_step.iter().flat_map(|step| &step.inputs).any(|input| files.contains(input))
                    || links.any(|run| {
                        run.is_of_combined_module()
                            || run.light.as_ref().is_none_or(|it| is_named(&it.source_filename))
                    })
            }
            Self::OfCrates(names) => names.iter().any(|name| {
                let words = light.commands.iter().flat_map(|it| &it.arguments);
                words.into_iter().any(|word| word.split('=').next() == Some(name))
            }),
            Self::None => false,
            Self::OfHeader(None) => true,
            Self::OfHeader(Some(text)) => {
                let is_part = |c: char| c.is_alphanumeric() || c == '_';
                let words: std::collections::HashSet<&str> = text.split(|c| !is_part(c)).collect();
                let defined = function_symbols(light).into_iter().map(brief_name);
                defined.into_iter().any(|name| {
                    name.rsplit("::")
                        .next()
                        .and_then(|it| it.split(|c| !is_part(c)).find(|it| !it.is_empty()))
                        .is_some_and(|it| words.contains(it))
                })
            }
        }
    }
}
