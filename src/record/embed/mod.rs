//! Puts the user's source files into a trace, so that it shows them on any machine.

mod names;
mod preprocessed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use md5::{Digest, Md5};

use super::folder::versions::version_of;
use crate::analysis::locations::is_own;
use crate::base::limits;
use crate::model::blob::Blob;
use crate::model::trace::notes::Notes;
use crate::model::trace::source::{NamedFile, Source, SourceState};
use crate::model::trace::{Phase, Trace};
use names::Flags;
pub use names::{is_named_as_source, note_files, note_logged_files};
use preprocessed::Preprocessed;

/// Files that are copied or checked out together get about the same time.
const SAME_MOMENT: Duration = Duration::from_secs(2);

/// `started` is when the recording began. The trace's sources so far only name more files.
pub fn embed(trace: &mut Trace, started: SystemTime) {
    let flags = Flags::of(trace);
    let mut files: BTreeMap<String, NamedFile> = BTreeMap::new();
    for run in trace.runs.iter_mut().filter(|run| !run.notes.named_files.is_empty()) {
        let notes = &mut run.notes;
        notes.system_folders.clone_from(&flags.system_folders);
        notes.own_folders = names::own_folders(notes, &trace.directory);
        names::drop_misnamed_units(notes);
        for file in
            std::mem::take(&mut notes.named_files).into_iter().filter(|file| is_own(&file.path, notes))
        {
            let known = files.entry(file.path.clone()).or_default();
            if known.md5.is_none() {
                *known = file;
            }
        }
    }
    let notes = Notes { system_folders: flags.system_folders.clone(), ..Notes::default() };
    for Source { path, .. } in trace.sources.drain(..).filter(|source| is_own(&source.path, &notes)) {
        files.entry(path.clone()).or_insert(NamedFile { path, ..NamedFile::default() });
    }
    let finder = Finder { trace, started, preprocessed: Preprocessed::of(&flags.inputs), flags };
    let (sources, places): (Vec<_>, Vec<_>) = files.into_values().map(|file| finder.source(file)).unzip();
    let links = trace.runs.iter().any(|run| run.phase == Phase::Link);
    let objects = finder.flags.inputs.iter().filter(|_| links).filter_map(|path| version_of(path)).collect();
    trace.sources = sources;
    if let Some(step) = &mut trace.build_step {
        step.objects = objects;
        let others = places.into_iter().flatten().unique().filter(|place| !step.inputs.contains(place));
        step.files.extend(others.filter_map(|place| version_of(&place)).collect_vec());
    }
}

struct Finder<'a> {
    trace: &'a Trace,
    started: SystemTime,
    flags: Flags,
    preprocessed: Preprocessed,
}

impl Finder<'_> {
    /// With the file on this machine that it was compiled from.
    fn source(&self, file: NamedFile) -> (Source, Option<PathBuf>) {
        let attempts = self.flags.places_of(&file).into_iter().map(|place| (self.read(&file, &place), place));
        let attempts = attempts.filter(|(read, _)| *read != Err(SourceState::Missing)).collect_vec();
        // Only a checksum can tell that a later place has the right file.
        let best =
            attempts.iter().position(|(read, _)| read.is_ok() && file.md5.is_some()).unwrap_or_default();
        let (read, place) = attempts.into_iter().nth(best).unzip();
        let read = read.unwrap_or(Err(SourceState::Missing));
        let modified = place.as_ref().and_then(|place| place.metadata().ok()?.modified().ok());
        let is_older = modified.zip(self.flags.last_derived_input).is_some_and(|(own, made)| own < made);
        let (read, place) = match self.preprocessed.text_of(&file.path).filter(|_| file.md5.is_none()) {
            Some(compiled) if !read.as_ref().is_ok_and(|text| compiled.agrees_with(text, is_older)) => {
                (Ok(compiled.text()), None)
            }
            _ => (read, place.and_then(|place| place.canonicalize().ok())),
        };
        let read = if self.trace.recipe.no_source { Err(SourceState::LeftOut) } else { read };
        let source = match read.and_then(|bytes| Blob::in_memory(&bytes).map_err(|_| SourceState::TooLarge)) {
            Ok(contents) => Source { path: file.path, state: SourceState::Embedded, contents },
            Err(state) => Source { path: file.path, state, contents: Blob::Empty },
        };
        (source, place)
    }

    fn read(&self, named: &NamedFile, place: &Path) -> Result<Vec<u8>, SourceState> {
        // IR from elsewhere must not get just any file of this machine into a trace that is then passed on.
        let reads_source = self.trace.has_front_end() && self.preprocessed.is_empty();
        if named.md5.is_none() && !reads_source && !is_named_as_source(&named.path) {
            return Err(SourceState::Unconfirmed);
        }
        let file = place.metadata().ok().filter(|file| file.is_file()).ok_or(SourceState::Missing)?;
        limits::SOURCE.check(file.len()).map_err(|_| SourceState::TooLarge)?;
        let bytes = limits::SOURCE.read(place).map_err(|_| SourceState::Missing)?;
        let has_changed = match &named.md5 {
            Some(md5) => !md5.eq_ignore_ascii_case(&format!("{:02x}", Md5::digest(&bytes).iter().format(""))),
            None => {
                let made = self.flags.last_derived_input.map(|time| time + SAME_MOMENT);
                let compiled = made.map_or(self.started, |made| made.min(self.started));
                // A clock that is wrong can give a time that is still to come.
                file.modified().is_ok_and(|time| (compiled..SystemTime::now()).contains(&time))
            }
        };
        if has_changed { Err(SourceState::Changed) } else { Ok(bytes) }
    }
}
