//! Records a build into a folder of traces, with nobody at a terminal.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::{Build, Recorded};
use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Console;
use crate::model::file::traces_in;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::record::folder::{Extent, Folder};

/// Runs the build itself, not a rehearsal. Returns what went wrong, if something was recorded all the same.
pub fn record_into(path: &Path, command: &BuildCommand, recipe: Recipe, job: &Job) -> Result<Option<String>> {
    let (program, arguments) = command.arguments.split_first().context("there is no command")?;
    ensure!(command.directory.is_dir(), "there is no folder {}", command.directory.display());
    let folder = Folder::new(path, Extent::WholeBuild)?;
    let recipe = Recipe { command: Some(command.clone()), ..recipe };
    let results = Mutex::new(Vec::new());
    let take = |Recorded { outcome, .. }| {
        let saved = outcome.and_then(|(name, trace)| {
            ensure!(!job.is_cancelled(), Cancelled);
            folder.save(&name, &trace)
        });
        let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
        results.push(saved);
        job.progress(format!("Building: {} so far", count(results.len(), "command")), None);
    };
    let build = Build::prepare(&recipe, job)?;
    job.progress("Building", None);
    let invocation = Invocation::new(program).args(arguments).in_folder(&command.directory);
    let finished = build.run(invocation, Console::Guarded, recipe.command_timeout(), &take)?;
    folder.close()?;
    ensure!(!job.is_cancelled(), Cancelled);
    let results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    let lost = results.iter().filter_map(|result| result.as_ref().err()).collect::<Vec<_>>();
    let trouble = match lost.first() {
        _ if !finished.ending.is_success() => Some(format!("The build failed:\n{}", finished.failure())),
        Some(error) => Some(format!("Not recorded: {}. {error:#}", count(lost.len(), "command"))),
        None => None,
    };
    if lost.len() == results.len() && (trouble.is_some() || traces_in(path)?.is_empty()) {
        let advice = "No compiler ran LLVM's passes. If the build is up to date, clean it first.";
        bail!("{}", trouble.as_deref().unwrap_or(advice));
    }
    Ok(trouble)
}
