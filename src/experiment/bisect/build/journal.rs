//! What a search has changed in a build, and found so far. It is kept in the cache, so that it outlasts a kill.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::draft::write_atomically;
use crate::llvm::toolchain::cache::cache_folder;

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    /// The results that an ordinary build would not have made so.
    pub altered: BTreeSet<PathBuf>,
    /// Of the commands, and of what the build makes as it is.
    pub fingerprint: u64,
    /// Whether the test passed, by the hash of a trial.
    pub answers: BTreeMap<u64, bool>,
}

pub struct Journal {
    pub notes: Notes,
    path: PathBuf,
    _lock: File,
}

pub fn folder() -> Result<PathBuf> {
    let folder = cache_folder()?.join("bisect");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

impl Journal {
    pub fn open(directory: &Path) -> Result<Self> {
        let path = folder()?.join(format!("{:016x}.json", xxh3_64(directory.as_os_str().as_encoded_bytes())));
        let lock = File::create(path.with_extension("lock"))?;
        lock.try_lock()
            .ok()
            .with_context(|| format!("another passlens is bisecting the build in {}", directory.display()))?;
        let notes =
            fs::read(&path).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        Ok(Self { notes, path, _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        write_atomically(&self.path, |out| Ok(serde_json::to_writer(out, &self.notes)?))
    }
}
