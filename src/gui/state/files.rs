//! Reads and writes the files that the user names. All of it runs off the window's thread.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::action::{Action, Purpose};
use crate::analysis::graph::export::{Format, export};
use crate::base::job::Job;
use crate::base::{draft, limits};
use crate::experiment::trials::FileChange;
use crate::llvm::plugin::manager::is_legacy_only;
use crate::llvm::trust;
use crate::model::file;
use crate::model::trace::Trace;
use crate::project::{self, build::Build};
use crate::record::file_kind::FileKind;
use crate::report::{self, Request};

pub enum Handled {
    Trace {
        trace: Box<Trace>,
        path: PathBuf,
        /// Whether this user recorded its command here.
        is_own: bool,
    },
    Build(Build),
    TraceToCompare(Box<Trace>, PathBuf),
    FolderToCompare(PathBuf),
    /// What could be told only by reading the trace.
    Act(Action),
    /// With the changes that undo it.
    Edited(Vec<FileChange>),
    Log(PathBuf),
    Files(Files),
    BundledTrace(Box<Trace>),
    /// With a warning, if the name suggests another format.
    Saved(Purpose, PathBuf, Option<String>),
}

/// Files for the recipe, with absolute paths.
#[derive(Default)]
pub struct Files {
    pub inputs: Vec<PathBuf>,
    pub plugins: Vec<PathBuf>,
    pub legacy_plugins: Vec<PathBuf>,
    pub has_ir: bool,
    /// Whether any of that is C, C++ or Rust.
    pub has_source: bool,
    /// Whether the inputs take the place of the recipe's, or join them.
    pub replace: bool,
}

impl Files {
    fn with_plugin(mut self, path: PathBuf) -> Self {
        if is_legacy_only(&path) { &mut self.legacy_plugins } else { &mut self.plugins }.push(path);
        self
    }
}

pub fn handle(
    purpose: Purpose,
    paths: &[PathBuf],
    trace: &Trace,
    run: usize,
    report: &Request,
    job: &Job,
) -> Result<Handled> {
    let paths = paths.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = paths.first().cloned() else { return Ok(Handled::Files(Files::default())) };
    let mut warning = None;
    match purpose {
        Purpose::Open
        | Purpose::OpenPath
        | Purpose::OpenFolder
        | Purpose::OpenSource
        | Purpose::OpenObjects => {
            let build = if paths.len() == 1 { Build::at(&first)? } else { None };
            return build.map_or_else(|| sort(paths, true, job), |build| Ok(Handled::Build(build)));
        }
        Purpose::CompareTrace => {
            return Ok(Handled::TraceToCompare(project::open(&first, job)?.into(), first));
        }
        Purpose::AddInput => return sort(paths, false, job),
        // Loading it gives a better account of what is wrong with it than its first bytes do.
        Purpose::AddPlugin => {
            return Ok(Handled::Files(paths.into_iter().fold(Files::default(), Files::with_plugin)));
        }
        Purpose::SaveTrace => {
            let form = file::Form::of_name(&first);
            file::Contents::Trace(form).check_replaceable(&first)?;
            file::save(trace, &first, form)?;
            warning = file::Contents::Trace(form).name_warning(&first);
        }
        Purpose::CompareFolder => return Ok(Handled::FolderToCompare(first)),
        Purpose::ExportReport => {
            let format = report::Format::of_name(&first)?;
            file::Contents::Report.check_replaceable(&first)?;
            let text = report::write(report, format, &Job::silent())?;
            draft::write_atomically(&first, |out| Ok(out.write_all(text.as_bytes())?))?;
        }
        Purpose::ExportGraph => export_graph(trace, run, &first)?,
    }
    Ok(Handled::Saved(purpose, first, warning))
}

fn sort(paths: Vec<PathBuf>, replace: bool, job: &Job) -> Result<Handled> {
    let is_alone = paths.len() == 1;
    let mut files = Files { replace, ..Files::default() };
    for path in paths {
        match FileKind::of(&path)? {
            FileKind::Trace if is_alone && replace => {
                let mut trace = Box::new(project::open(&path, job)?);
                trace.findings.extend(file::outdated::finding_on(&path));
                let is_own =
                    trace.recipe.command.is_some() && trust::is_trusted(&trust::risks(&trace.recipe));
                return Ok(Handled::Trace { trace, path, is_own });
            }
            FileKind::Log if is_alone && replace => return Ok(Handled::Log(path)),
            FileKind::Log => bail!("{} is a log: open it alone", path.display()),
            FileKind::Plugin if replace => files = files.with_plugin(path),
            // As an input, a trace or a library only adds columns to the ELF tab.
            FileKind::Object | FileKind::Plugin | FileKind::Trace => files.inputs.push(path),
            kind
            @ (FileKind::Ir | FileKind::Bitcode | FileKind::Source | FileKind::Rust | FileKind::Mlir) => {
                files.has_source |= matches!(kind, FileKind::Source | FileKind::Rust);
                files.has_ir = true;
                files.inputs.push(path);
            }
        }
    }
    Ok(Handled::Files(files))
}

fn export_graph(trace: &Trace, run: usize, path: &Path) -> Result<()> {
    let format = match path.extension().and_then(|extension| extension.to_str()) {
        Some("svg") => Format::Svg,
        Some("dot" | "gv") => Format::Dot,
        Some("txt") => Format::Tree,
        _ => bail!("cannot export to {}: end the name with .svg, .dot or .txt", path.display()),
    };
    let text = export(trace.runs.get(run..=run).unwrap_or_default(), format, false);
    // Each format starts with a word of its own. A tree's is the name of its module.
    let old = if path.is_file() { limits::MODULE.read(path)? } else { Vec::new() };
    let is_same_kind =
        old.is_empty() || old.starts_with(text.split(' ').next().unwrap_or_default().as_bytes());
    ensure!(is_same_kind, "{} is no such graph: writing there would destroy it", path.display());
    draft::write_atomically(path, |out| Ok(out.write_all(text.as_bytes())?))
}

/// An absolute path, with `~` read as a shell reads it.
pub fn expand(typed: &str) -> Option<PathBuf> {
    match Path::new(typed).strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => std::path::absolute(typed).ok(),
    }
}
