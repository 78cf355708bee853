//! Remembers verdicts in the cache, so that a plugin is examined once for each build of it.

use std::fs;
use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::check::{Loadable, Verdict};
use super::fault::{Fault, Mismatch};
use crate::base::draft::write_atomically;
use crate::llvm::toolchain::{Toolchain, cache};

/// The verdicts with which work goes on. Any other may be mended without a change to the file.
#[derive(Serialize, Deserialize)]
enum Kept {
    Loadable(Loadable),
    SuitsAnother(Mismatch),
    SuitsOlder(Mismatch),
}

/// The place of the verdict on the last of some plugins.
pub struct VerdictCache(PathBuf);

impl VerdictCache {
    pub fn of(toolchain: &Toolchain, plugins: &[PathBuf], is_legacy: bool) -> Result<Self> {
        let mut hasher = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), &toolchain.version, is_legacy, std::env::var_os("LD_LIBRARY_PATH"))
            .hash(&mut hasher);
        for path in plugins.iter().chain([&toolchain.prefix.join("bin/opt")]) {
            let file = path.metadata()?;
            (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
        }
        Ok(Self(cache::cache_folder()?.join(format!("plugins/{:016x}.json", hasher.finish()))))
    }

    pub fn recall(&self) -> Option<Verdict> {
        let is_installed =
            |found: &Mismatch| found.suits.iter().all(|(_, prefix)| prefix.join("bin/opt").is_file());
        match serde_json::from_slice(&fs::read(&self.0).ok()?).ok()? {
            Kept::Loadable(loadable) => Some(Ok(loadable)),
            Kept::SuitsAnother(found) => is_installed(&found).then_some(Err(Fault::Mismatch(found))),
            Kept::SuitsOlder(found) => is_installed(&found).then_some(Err(Fault::Legacy(found))),
        }
    }

    pub fn keep(&self, verdict: &Verdict) -> Result<()> {
        let kept = match verdict {
            Ok(loadable) if loadable.unbound.is_empty() => Kept::Loadable(loadable.clone()),
            Err(Fault::Mismatch(mismatch)) if !mismatch.suits.is_empty() => {
                Kept::SuitsAnother(mismatch.clone())
            }
            Err(Fault::Legacy(found)) if !found.suits.is_empty() => Kept::SuitsOlder(found.clone()),
            _ => return Ok(fs::remove_file(&self.0)?),
        };
        fs::create_dir_all(self.0.parent().unwrap_or(Path::new(".")))?;
        write_atomically(&self.0, |out| Ok(out.write_all(&serde_json::to_vec(&kept)?)?))
    }
}
