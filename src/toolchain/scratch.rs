//! Temporary folders that a later run clears if this one is killed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "passlens-scratch-";
/// Made once the folder is locked, so that nobody takes a new folder for an abandoned one.
const LOCKED_MARK: &str = ".locked";

/// A private folder, removed when dropped. It is locked for as long as its owner lives.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        static CLEARED: Once = Once::new();
        CLEARED.call_once(clear_abandoned);
        let make = || -> std::io::Result<Self> {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            File::create(folder.path().join(LOCKED_MARK))?;
            Ok(Self { folder, _lock: lock })
        };
        make().context("cannot make a temporary folder")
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

fn clear_abandoned() {
    for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        let is_ours =
            entry.file_name().to_string_lossy().starts_with(PREFIX) && path.join(LOCKED_MARK).exists();
        if is_ours && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            // Another user's folder, or one that another run is clearing, is not ours to report.
            let _ = fs::remove_dir_all(path);
        }
    }
}
