//! Temporary folders for the files that LLVM's tools read and write.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::base::leftovers;

const PREFIX: &str = "passlens-scratch-";
/// More than one stream of the probe takes.
const LEAST_ROOM: usize = 3 << 20;

/// A private folder, removed when dropped. It is locked for as long as its owner lives.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        static CLEARED: Once = Once::new();
        let root = root();
        CLEARED.call_once(|| leftovers::clear(&root, PREFIX));
        let made = leftovers::claim(|| tempfile::Builder::new().prefix(PREFIX).tempdir_in(&root));
        let (folder, _lock) = made.with_context(|| cannot_write(&root))?;
        Ok(Self { folder, _lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// `text` with the paths of this folder's files cut to their names.
    pub fn shorten(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.path().display()), "")
    }
}

/// Cuts a scratch file's path in a module's `; ModuleID = '…'` to its name.
pub fn shorten_module_id(header: &mut String) {
    let line = header.lines().next().unwrap_or_default();
    if let (Some(quote), Some(folder)) = (line.find('\''), line.find(PREFIX))
        && let Some(length) = line[folder..].find('/').filter(|_| quote < folder)
    {
        header.replace_range(quote + 1..=folder + length, "");
    }
}

/// `TMPDIR`, if a tool can be told its name: a comma would end the path in llvm-lto2's resolutions.
fn root() -> PathBuf {
    let chosen = std::path::absolute(env::temp_dir()).ok();
    chosen.filter(|folder| folder.to_str().is_some_and(|name| !name.contains(','))).unwrap_or("/tmp".into())
}

/// A file without a name, which the system frees however passlens ends.
pub fn nameless_file() -> Result<File> {
    tempfile::tempfile().with_context(|| cannot_write(&env::temp_dir()))
}

/// On a full disk a tool fails without a word, or in a pass that is not to blame.
pub fn check_room() -> Result<()> {
    nameless_file()?.write_all(&vec![0; LEAST_ROOM]).with_context(|| cannot_write(&env::temp_dir()))
}

pub fn cannot_write(folder: &Path) -> String {
    format!("cannot write in the temporary folder {} (TMPDIR names another)", folder.display())
}

/// A file or a whole folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() {
        std::fs::remove_dir_all(path)
    } else if path.is_file() {
        std::fs::remove_file(path)
    } else {
        Ok(())
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
