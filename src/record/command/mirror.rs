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
    files: Vec<PathBuf>,
}

impl Mirror {
    /// `directory` is the one that a command is to run in.
    pub fn new(files: &Files, directory: &Path) -> Result<Self> {
        let mirror = Self { scratch: Scratch::new()?, files: files.keys().cloned().collect() };
        let directory = destination(directory);
        let deepest =
            files.keys().filter_map(|file| file.parent()).chain((!files.is_empty()).then_some(&*directory));
        let folders: BTreeSet<&Path> = deepest.flat_map(Path::ancestors).collect();
        for &folder in &folders {
            fs::create_dir_all(mirror.inside(folder))?;
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for path in entries.filter(|path| !folders.contains(&**path) && !files.contains_key(path)) {
                // A link of the user's may lead to a changed file.
                let target =
                    Some(&path).filter(|path| path.is_symlink()).and_then(|path| mirror.changed(path));
                symlink(target.unwrap_or(path.clone()), mirror.inside(&path))?;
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

    /// The place in here of a changed file, or of a folder above one.
    fn changed(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(destination(path)).filter(|path| path.parent().is_some())?;
        self.files.iter().any(|file| file.starts_with(&path)).then(|| self.inside(&path))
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
