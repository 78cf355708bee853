//! A view of the file system in which some files have other contents. Everything else is a link to the real thing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::place::destination;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;

/// By absolute paths without links.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Mirror {
    scratch: Scratch,
    /// With a moved folder.
    files: Vec<PathBuf>,
    moved: Option<Move>,
}

/// A folder of the recording, and the one that has its files now.
#[derive(Clone)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    pub fn apply(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.from).map_or(path.into(), |rest| self.to.join(rest))
    }
}

impl Mirror {
    /// `directory` is the one that a command is to run in.
    pub fn new(files: &Files, directory: &Path) -> Result<Self> {
        Self::with_move(files, None, directory)
    }

    pub fn with_move(files: &Files, moved: Option<&Move>, directory: &Path) -> Result<Self> {
        let places = files.keys().chain(moved.map(|it| &it.from)).cloned().collect();
        let (mirror, directory) =
            (Self { scratch: Scratch::new()?, files: places, moved: moved.cloned() }, destination(directory));
        let deepest = files.keys().filter_map(|file| file.parent()).chain(moved.map(|it| &*it.from));
        let deepest = deepest.chain((!mirror.files.is_empty()).then_some(&*directory));
        let folders: BTreeSet<&Path> = deepest.flat_map(Path::ancestors).collect();
        for &folder in &folders {
            fs::create_dir_all(mirror.inside(folder))?;
            let real = moved.map_or(folder.into(), |it| it.apply(folder));
            let entries = real.read_dir().into_iter().flatten().flatten();
            for (path, real) in entries.map(|entry| (folder.join(entry.file_name()), entry.path())) {
                if folders.contains(&*path) || files.contains_key(&path) {
                    continue;
                }
                // A link of the user's may lead to a changed file.
                let target =
                    Some(&real).filter(|path| path.is_symlink()).and_then(|path| mirror.changed(path));
                symlink(target.unwrap_or(real), mirror.inside(&path))?;
            }
        }
        files.iter().try_for_each(|(path, contents)| fs::write(mirror.inside(path), contents))?;
        Ok(mirror)
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    fn inside(&self, path: &Path) -> PathBuf {
        self.root().join(path.strip_prefix("/").unwrap_or(path))
    }

    /// The place in here of a changed or moved file, or of a folder above one.
    fn changed(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(destination(path)).filter(|path| path.parent().is_some())?;
        let has_moved = self.moved.as_ref().is_some_and(|it| path.starts_with(&it.from));
        (has_moved || self.files.iter().any(|file| file.starts_with(&path))).then(|| self.inside(&path))
    }

    pub fn directory(&self, real: &Path) -> PathBuf {
        if self.files.is_empty() { real.into() } else { self.inside(&destination(real)) }
    }

    pub fn turn_arguments(&self, mut command: Invocation) -> Invocation {
        command.arguments.iter_mut().skip(1).for_each(|word| *word = self.argument(word));
        command
    }

    /// An argument such as `/src/a.c`, `-I/src` or `dependency=/src`, turned to the changed files.
    pub fn argument(&self, word: &str) -> String {
        let start =
            word.find('/').filter(|&at| at == 0 || word.starts_with('-') || word[..at].ends_with('='));
        let turned = start.and_then(|at| {
            Some(format!("{}{}", &word[..at], self.changed(Path::new(&word[at..]))?.display()))
        });
        turned.unwrap_or_else(|| word.into())
    }
}
