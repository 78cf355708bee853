//! The build step of each trace in a folder. A launcher asks for every compile, so the cache keeps the answers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::versions::{hash, modified};
use crate::llvm::toolchain::cache::{cache_folder, write_note};
use crate::model::file;
use crate::model::trace::build_step::{BuildStep, FileVersion};

pub type Listing = BTreeMap<String, BuildStep>;
/// With each trace's size and time.
type Cached = BTreeMap<String, ((u64, u64), BuildStep)>;

/// Fewer traces are read in no time.
const WORTH_CACHING: usize = 20;

pub fn list(folder: &Path) -> Listing {
    let key = hash(folder.as_os_str().as_encoded_bytes());
    let cache = cache_folder().ok().map(|cache| cache.join("folders").join(key));
    let read = |path| postcard::from_bytes::<Cached>(&fs::read(path).ok()?).ok();
    let mut cached = cache.as_ref().and_then(read).unwrap_or_default();
    let entry = |(name, path): (String, std::path::PathBuf)| {
        let stamp = path.metadata().ok().map(|file| (file.len(), modified(&file)))?;
        let known = cached.remove(&name).filter(|(old, _)| *old == stamp);
        Some((name, known.or_else(|| Some((stamp, build_step_in(&path)?)))?))
    };
    let current: Cached = file::traces_in(folder).unwrap_or_default().into_iter().filter_map(entry).collect();
    if let Some((path, Ok(bytes))) =
        cache.filter(|_| current.len() >= WORTH_CACHING).map(|path| (path, postcard::to_stdvec(&current)))
    {
        write_note(&path, bytes);
    }
    current.into_iter().map(|(name, (_, step))| (name, step)).collect()
}

/// An older command's trace has only its embedded files to go by.
fn build_step_in(path: &Path) -> Option<BuildStep> {
    let trace = file::open_with(path, |_| Ok(())).ok()?;
    let embedded = trace.sources.iter().filter(|_| trace.recipe.command.is_some()).filter_map(|source| {
        let contents = source.contents.read().ok().filter(|contents| !contents.is_empty())?;
        Some(FileVersion { path: trace.directory.join(&source.path), modified: 0, hash: hash(&contents) })
    });
    Some(
        trace
            .build_step
            .clone()
            .unwrap_or_else(|| BuildStep { files: embedded.collect(), ..BuildStep::default() }),
    )
}
