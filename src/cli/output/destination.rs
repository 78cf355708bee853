//! Keeps an output from replacing an input or another output, however the paths are spelled.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::base::draft;
use crate::base::place::is_same_place;
use crate::model::file::{self, Contents};
use crate::model::recipe::Recipe;

/// Fails before the work if the result could not be written, or would replace a file that is read or of another kind.
pub fn check_output(path: &Path, contents: Contents, read: &[&PathBuf]) -> Result<()> {
    let is_read = read.iter().any(|input| is_same_place(path, input));
    ensure!(!is_read, "{} is an input: writing there would destroy it", path.display());
    check_not_redirected(path)?;
    draft::check_writable(path)?;
    contents.check_replaceable(path)
}

/// As [`check_output`], for a trace.
pub fn check_trace_output(path: &Path, read: &[&PathBuf]) -> Result<()> {
    check_output(path, Contents::trace_named(path), read)
}

/// As [`check_trace_output`], for the trace of a recording.
pub fn check_recording_output(path: &Path, recipe: &Recipe) -> Result<()> {
    check_beside_recipe(path, Contents::trace_named(path), recipe)
}

/// As [`check_output`], with the recipe's files, and those that its flags for LLVM's tools may name.
pub fn check_beside_recipe(path: &Path, contents: Contents, recipe: &Recipe) -> Result<()> {
    let flags = recipe.cflags.iter().chain(&recipe.mllvm).chain(&recipe.link_args);
    check_not_named(path, Path::new(""), flags.map(String::as_str))?;
    check_output(path, contents, &recipe.inputs.iter().chain(recipe.libraries()).collect::<Vec<_>>())
}

/// Fails if `path` is one of the files that a command names, whether it reads or writes it.
pub fn check_not_named<'a>(path: &Path, folder: &Path, words: impl Iterator<Item = &'a str>) -> Result<()> {
    let is_named = words.flat_map(file_names).any(|name| is_same_place(path, &folder.join(name)));
    ensure!(!is_named, "{} is one of the command's own files", path.display());
    check_not_redirected(path)
}

/// The word itself, and each file that it may name as in `@FILE`, `-oFILE` and `-Wl,-Map=FILE`.
fn file_names(word: &str) -> impl Iterator<Item = &str> {
    let has_values = word.starts_with('-') && !word.starts_with("-D");
    let values = word.split([',', '=']).skip(1).chain(word.split_once('=').map(|(_, value)| value));
    let joined = ["@", "-o", "-MF", "-MJ", "-T"].into_iter().filter_map(|option| word.strip_prefix(option));
    // A bare word after `=`, as in `-flto=thin`, is rarely a file.
    let values = values.filter(move |value| has_values && value.contains(['.', '/']));
    values.chain(joined).chain([word]).filter(|name| !name.is_empty())
}

/// The shell may have opened the file as one of the standard streams.
fn check_not_redirected(path: &Path) -> Result<()> {
    if path.is_file() && !file::is_stream(path) {
        for (device, stream) in [("/dev/stdin", "input"), ("/dev/stdout", "output"), ("/dev/stderr", "error")]
        {
            ensure!(
                !is_same_place(path, Path::new(device)),
                "{} is also the standard {stream}: writing there would destroy it",
                path.display()
            );
        }
    }
    Ok(())
}

/// A trace's place as it was before a command ran. A command also writes files that it does not name.
pub struct Reserved {
    pub path: PathBuf,
    before: Option<Stamp>,
}

/// The inode, and the time of its last change.
type Stamp = (u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(Metadata::is_file).map(|file| (file.ino(), file.ctime(), file.ctime_nsec()))
}

impl Reserved {
    pub fn new(path: PathBuf) -> Self {
        Self { before: stamp(&path), path }
    }

    /// A free name beside the place, if the command has written a file of its own there.
    pub fn substitute(&self) -> Option<PathBuf> {
        let is_written = stamp(&self.path).is_some_and(|now| Some(now) != self.before);
        if !is_written || file::open(&self.path).is_ok() {
            return None;
        }
        let endings = ["passlens".to_owned()].into_iter().chain((2..).map(|n: u32| format!("{n}.passlens")));
        endings
            .map(|ending| self.path.with_added_extension(ending))
            .find(|free| free.symlink_metadata().is_err())
    }
}
