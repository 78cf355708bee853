//! What it takes to run a recorded command again. The user's cache has it, and no trace, since an environment
//! may hold secrets. So an entry also shows that this user has run the command here.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use crate::llvm::toolchain::cache::cache_folder;
use crate::model::recipe::BuildCommand;
use crate::model::trace::source::{Source, SourceState};
use crate::model::trace::{Run, Trace};

/// A launcher inherits these, so that they do not show as the build's own.
const OF_COMPILERS: [&str; 6] =
    ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
const MOST_SOURCES: usize = 4000;

#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    pub directory: PathBuf,
    pub arguments: Vec<String>,
    /// What the build set for it.
    pub environment: Vec<(String, String)>,
    pub added_plugins: Vec<String>,
    /// The checksums of the files that it has compiled, the latest first.
    sources: Vec<String>,
}

impl Recorded {
    /// As far as the trace tells.
    pub(super) fn of(trace: &Trace, run: &Run) -> Option<Self> {
        let added = trace
            .recipe
            .plugins
            .iter()
            .filter(|_| trace.build_step.is_some() || trace.recipe.command.is_some());
        Some(Self {
            directory: trace.directory.clone(),
            arguments: trace.commands.get(run.command?)?.arguments.clone(),
            added_plugins: added
                .filter_map(|path| std::path::absolute(path).ok())
                .map(|it| it.display().to_string())
                .collect(),
            ..Self::default()
        })
    }

    pub fn command(&self) -> BuildCommand {
        BuildCommand { directory: self.directory.clone(), arguments: self.arguments.clone() }
    }

    /// The entry that this user's own recording of the run's command left.
    pub(super) fn kept(&self, run: &Run) -> Option<Self> {
        let kept: Self = serde_json::from_slice(&fs::read(self.path(run).ok()?).ok()?).ok()?;
        (kept.arguments == self.arguments).then_some(kept)
    }

    pub(super) fn has_compiled(&self, source: &Source) -> bool {
        checksum(source).is_some_and(|sum| self.sources.contains(&sum))
    }

    fn path(&self, run: &Run) -> Result<PathBuf> {
        let key = serde_json::to_vec(&(&self.arguments, &run.notes.own_folders))?;
        Ok(cache_folder()?.join(format!("recorded/command-{:016x}", xxhash_rust::xxh3::xxh3_64(&key))))
    }
}

fn checksum(source: &Source) -> Option<String> {
    let contents = source.contents.read().ok().filter(|_| source.state == SourceState::Embedded)?;
    Some(format!(
        "{:x}",
        Md5::new().chain_update(&source.path).chain_update([0]).chain_update(contents).finalize()
    ))
}

pub(super) fn remember(trace: &Trace) -> Result<()> {
    let is_of_build = |(name, value): &&(String, String)| {
        let is_inherited = std::env::var(name).is_ok_and(|own| own == *value);
        let is_passing = name.starts_with("PASSLENS_")
            || name.ends_with("MAKEFLAGS")
            || name == "LD_PRELOAD"
            || name == "PWD";
        !is_passing && (!is_inherited || OF_COMPILERS.iter().any(|start| name.starts_with(start)))
    };
    let sources = trace.sources.iter().filter_map(checksum).collect_vec();
    for run in trace.runs.iter().unique_by(|run| (run.command, &run.notes.own_folders)) {
        let Some(mut entry) = Recorded::of(trace, run) else { continue };
        let earlier = entry.kept(run).unwrap_or_default().sources;
        entry.sources = sources.iter().cloned().chain(earlier).unique().take(MOST_SOURCES).collect();
        entry.environment = trace.environment.iter().filter(is_of_build).cloned().collect();
        let path = entry.path(run)?;
        fs::create_dir_all(path.parent().context("the cache has no folder")?)?;
        let mut file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        file.write_all(&serde_json::to_vec(&entry)?)?;
    }
    Ok(())
}
