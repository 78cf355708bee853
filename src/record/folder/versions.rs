//! What a file was when it was compiled, and whether it still is that.

use std::fs::Metadata;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::base::limits;
use crate::model::file::outdated::Reason;
use crate::model::trace::Trace;
use crate::model::trace::build_step::FileVersion;

pub fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

pub fn modified(file: &Metadata) -> u64 {
    file.modified().map_or(0, microseconds)
}

pub fn hash(contents: &[u8]) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(contents))
}

/// `None` for a pipe, or a file that cannot be read.
pub fn version_of(path: &Path) -> Option<FileVersion> {
    let modified = modified(&path.metadata().ok().filter(Metadata::is_file)?);
    Some(FileVersion { path: path.into(), modified, hash: hash(&limits::SOURCE.read(path).ok()?) })
}

pub fn change_of(old: &FileVersion) -> Option<Reason> {
    let Ok(file) = old.path.metadata() else { return Some(Reason::Gone(old.path.clone())) };
    let is_same =
        modified(&file) == old.modified || version_of(&old.path).is_some_and(|now| now.hash == old.hash);
    (!is_same).then(|| Reason::Changed(old.path.clone()))
}

/// The first of a trace's source files that is not as it was compiled. The trace of several commands knows only the time.
pub fn change_since(trace: &Trace) -> Option<Reason> {
    if let Some(step) = &trace.build_step {
        return step.files.iter().find_map(change_of);
    }
    let started = trace.runs.iter().filter_map(|run| run.notes.started).max()?;
    let names =
        trace.sources.iter().map(|source| &source.path).chain(trace.runs.iter().map(|run| &run.module));
    let mut paths = names.map(|name| trace.directory.join(name));
    paths.find(|path| path.metadata().is_ok_and(|file| modified(&file) > started)).map(Reason::Changed)
}
