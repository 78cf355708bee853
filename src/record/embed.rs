//! Puts the user's source files into a trace, so that it shows them on any machine.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use itertools::Itertools;
use md5::{Digest, Md5};

use super::command::Words;
use crate::analysis::locations::{is_own, path_of};
use crate::base::limits;
use crate::base::place::resolve;
use crate::ir::metadata::Node;
use crate::model::blob::Blob;
use crate::model::store::Edit;
use crate::model::trace::Trace;
use crate::model::trace::source::{NamedFile, Source, SourceState};

const SOURCE_EXTENSIONS: [&str; 27] = [
    "c", "h", "cc", "cp", "cpp", "cxx", "c++", "cppm", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc",
    "def", "m", "mm", "cu", "cuh", "hip", "cl", "rs", "f", "f90", "zig",
];
/// clang's options whose value is a folder of the system's headers.
const SYSTEM_OPTIONS: [&str; 5] = ["-isystem", "-idirafter", "-isysroot", "--sysroot", "-cxx-isystem"];

/// The files that new metadata nodes describe.
pub fn named_files(edits: &[Edit]) -> impl Iterator<Item = NamedFile> {
    edits.iter().filter_map(|edit| {
        let Edit::Add(item) = edit else { return None };
        let definition = item.get(item.find(' ')? + 3..).filter(|text| text.starts_with("!DIFile("))?;
        let node = Node::new(definition);
        Some(NamedFile { path: path_of(node), md5: node.md5() })
    })
}

/// `started` is when the recording began. The trace's sources so far only name more files.
pub fn embed(trace: &mut Trace, started: SystemTime) {
    let folders = system_folders(trace);
    let mut checksums: BTreeMap<String, Option<String>> =
        trace.sources.drain(..).map(|source| (source.path, None)).collect();
    for run in &mut trace.runs {
        if !run.notes.named_files.is_empty() {
            run.notes.system_folders.clone_from(&folders);
        }
        for NamedFile { path, md5 } in run.notes.named_files.drain(..) {
            let known = checksums.entry(path).or_default();
            *known = known.take().or(md5);
        }
    }
    let own = checksums.into_iter().filter(|(path, _)| is_own(path, &folders));
    let source = |(path, md5): (String, Option<String>)| match read(trace, &path, md5, started) {
        Ok(contents) => Source { path, state: SourceState::Embedded, contents },
        Err(state) => Source { path, state, contents: Blob::Empty },
    };
    trace.sources = own.map(source).collect();
}

fn read(trace: &Trace, path: &str, md5: Option<String>, started: SystemTime) -> Result<Blob, SourceState> {
    if trace.recipe.no_source {
        return Err(SourceState::LeftOut);
    }
    // IR from elsewhere must not get just any file of this machine into a trace that is then passed on.
    let extension = Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let was_compiled = trace.has_front_end();
    if md5.is_none() && !was_compiled && !SOURCE_EXTENSIONS.contains(&extension.as_str()) {
        return Err(SourceState::Unconfirmed);
    }
    let path = trace.directory.join(path);
    let file = path.metadata().ok().filter(|file| file.is_file()).ok_or(SourceState::Missing)?;
    limits::SOURCE.check(file.len()).map_err(|_| SourceState::TooLarge)?;
    let bytes = limits::SOURCE.read(&path).map_err(|_| SourceState::Missing)?;
    let has_changed = match md5 {
        Some(md5) => !md5.eq_ignore_ascii_case(&format!("{:02x}", Md5::digest(&bytes).iter().format(""))),
        // A clock that is wrong can give a time that is still to come.
        None => file.modified().is_ok_and(|time| (started..SystemTime::now()).contains(&time)),
    };
    if has_changed {
        Err(SourceState::Changed)
    } else {
        Blob::in_memory(&bytes).map_err(|_| SourceState::TooLarge)
    }
}

fn system_folders(trace: &Trace) -> Vec<String> {
    let arguments = trace.recipe.command.as_ref().map_or(&trace.recipe.cflags, |command| &command.arguments);
    let words = Words::expand(arguments, &trace.directory).unwrap_or_default();
    let value = |(word, next): (&str, &str)| {
        let glued = SYSTEM_OPTIONS.iter().find_map(|option| word.strip_prefix(option))?;
        Some(resolve(&trace.directory, if glued.is_empty() { next } else { glued.trim_start_matches('=') }))
    };
    // A folder that holds the whole project says nothing of its files.
    let folders = words.iter().chain([""]).tuple_windows().filter_map(value);
    folders
        .filter(|folder| !trace.directory.starts_with(folder))
        .map(|it| it.display().to_string())
        .unique()
        .collect()
}
