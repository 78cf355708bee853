//! Where a file's facts come from: the named traces, `compile_commands.json`, or its cargo package.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::base::job::Job;
use crate::base::place::is_same_place;
use crate::base::{limits, text};
use crate::model::recipe::{BuildCommand, Level, Recipe};
use crate::model::trace::{Status, Trace};
use crate::project::database::{Database, Entry, FILE_NAME};
use crate::project::{Retaker, Runs};
use crate::record::command::{Words, cargo, record_into};
use crate::record::{self, Goal};

#[derive(Clone)]
pub struct Origin {
    /// What the user is asked to trust: a folder, or the traces.
    pub project: PathBuf,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Traces,
    Commands(PathBuf),
    /// With the package's folder.
    Cargo(PathBuf),
}

/// A reason for the log alone, such as a compiler's error, which the editor's other server shows.
#[derive(Debug)]
pub struct Refused(pub String);

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Origin {
    /// It runs nothing. An error says what is missing.
    pub fn of(file: &Path, traces: Option<&Path>) -> Result<Self> {
        if let Some(path) = traces {
            return Ok(Self { project: path.into(), kind: Kind::Traces });
        }
        let mut folders = file.ancestors().skip(1);
        if file.extension().is_some_and(|it| it == "rs") {
            let package = folders.find(|folder| folder.join("Cargo.toml").is_file());
            let package = package.context("it is in no cargo package")?;
            let is_workspace = |folder: &&Path| {
                let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
                manifest.parse().is_ok_and(|table: toml::Table| table.contains_key("workspace"))
            };
            let project = package.ancestors().find(is_workspace).unwrap_or(package);
            return Ok(Self { project: project.into(), kind: Kind::Cargo(package.into()) });
        }
        let with_commands = |folder: &Path| {
            let path = [folder.join(FILE_NAME), folder.join("build").join(FILE_NAME)]
                .into_iter()
                .find(|it| it.is_file())?;
            Some(Self { project: folder.into(), kind: Kind::Commands(path) })
        };
        folders.find_map(with_commands).with_context(|| {
            format!("no folder above it has {FILE_NAME} or build/{FILE_NAME}. CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        })
    }

    pub fn recorded(&self) -> Result<Option<Runs>> {
        matches!(self.kind, Kind::Traces).then(|| Runs::open_as_recorded(&self.project)).transpose()
    }

    /// Runs the project's commands, and leaves its own outputs alone.
    pub fn record(&self, file: &Path, job: &Job) -> Result<Runs> {
        let trace = match &self.kind {
            Kind::Cargo(package) => return build_package(package, job),
            Kind::Traces => retake(&Runs::open_as_recorded(&self.project)?, file, job)?,
            Kind::Commands(path) => {
                let command = entry_for(file, &Database::read(path)?.entries)?.command()?;
                let program = command.arguments[0].clone();
                let recipe =
                    Recipe { command: Some(command), locations: true, codegen: true, ..Recipe::default() };
                record::record(&recipe, Goal { steps: true, ..Goal::default() }, job).map_err(|error| {
                    match program.contains("clang") {
                        true => error,
                        false => anyhow!(
                            "its command runs {program}, and has to be clang's. Configure the build with CC=clang CXX=clang++"
                        ),
                    }
                })?
            }
        };
        ensure!(trace.status == Status::Complete, Refused(trace.commands[0].messages.clone()));
        ensure!(
            trace.runs.iter().all(|run| Level::split(&run.pipeline_text).is_none_or(|it| it.1 != Level::O0)),
            "its command does not optimise. Use a release build's, as from -DCMAKE_BUILD_TYPE=Release"
        );
        Ok(Runs::Trace(trace.into()))
    }
}

fn build_package(package: &Path, job: &Job) -> Result<Runs> {
    let (arguments, folder) = cargo::prepare_apart("passlens-lsp", &Words::default(), package)?;
    let command = BuildCommand { directory: package.into(), arguments };
    match record_into(&folder, &command, Recipe { light: true, ..Recipe::default() }, job) {
        Ok(None) => Ok(Runs::Folder(folder)),
        Ok(Some(trouble)) => bail!(Refused(trouble)),
        Err(error) => bail!(Refused(format!("{error:#}"))),
    }
}

fn retake(runs: &Runs, file: &Path, job: &Job) -> Result<Trace> {
    let fit = |trace: &Trace, name: Option<&str>| {
        let is_it = |path: &Path| is_same_place(&trace.directory.join(path), file);
        let compiles_it = trace.build_step.iter().flat_map(|it| &it.inputs).any(|it| is_it(it));
        let has_it = compiles_it || trace.sources.iter().any(|it| is_it(it.path.as_ref()));
        Ok(has_it.then(|| (!compiles_it, name.map(String::from))))
    };
    let (_, name) =
        runs.ask_outcomes(job, fit)?.all.into_iter().flatten().min().context("no trace has compiled it")?;
    let trace = runs.trace_as_recorded(name.as_deref())?;
    Retaker::new(runs, true, job)
        .retake_as_edited(&trace)
        .map_err(|error| anyhow!(Refused(format!("{error:#}"))))
}

/// A header goes with the nearest file that names it, and first with its namesake.
fn entry_for<'a>(file: &Path, entries: &'a [Entry]) -> Result<&'a Entry> {
    let namesakes = entries.iter().filter(|entry| entry.file.file_name() == file.file_name());
    if let Some(own) = namesakes.into_iter().find(|entry| is_same_place(&entry.file, file)) {
        return Ok(own);
    }
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    let shared = |entry: &Entry| entry.file.iter().zip(file).take_while(|(a, b)| a == b).count();
    let mut near = Vec::from_iter(entries);
    near.sort_by_cached_key(|entry| {
        (entry.file.file_stem() != file.file_stem(), std::cmp::Reverse(shared(entry)))
    });
    let names_it = |entry: &&Entry| {
        limits::SOURCE.read(&entry.file).is_ok_and(|text| memchr::memmem::find(&text, name).is_some())
    };
    near.into_iter().take(MOST_INCLUDERS).find(names_it).with_context(|| {
        format!(
            "none of the {} in {FILE_NAME} compiles or includes it",
            text::count(entries.len(), "command")
        )
    })
}

const MOST_INCLUDERS: usize = 2000;
