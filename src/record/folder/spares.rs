//! A second name for each trace of a build, in case the build deletes their folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::base::draft::write_atomically;
use crate::base::scratch::Scratch;
use crate::base::text::count;

/// On another file system a spare is a copy, and the build needs room there too.
const COPIED_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Spares {
    folder: Option<Scratch>,
    names: BTreeSet<String>,
    copied: u64,
}

impl Spares {
    pub fn keep(&mut self, folder: &Path, name: &str) {
        self.names.insert(name.into());
        self.folder = self.folder.take().or_else(|| Scratch::new().ok());
        let Some(spare) = self.folder.as_ref().map(|spares| spares.file(name)) else { return };
        let trace = folder.join(name);
        let _ = fs::remove_file(&spare);
        if fs::hard_link(&trace, &spare).is_err() {
            self.copied += trace.metadata().map_or(0, |file| file.len());
            if self.copied <= COPIED_BYTES && fs::copy(trace, &spare).is_err() {
                let _ = fs::remove_file(spare);
            }
        }
    }

    /// Puts back the traces that are missing.
    pub fn restore(self, folder: &Path) -> Result<()> {
        let restore = |name: &str| {
            let mut spare = fs::File::open(self.folder.as_ref()?.file(name)).ok()?;
            write_atomically(&folder.join(name), |out| Ok(std::io::copy(&mut spare, out).map(drop)?)).ok()
        };
        let lost =
            self.names.iter().filter(|name| !folder.join(name).exists() && restore(name).is_none()).count();
        ensure!(lost == 0, "the build deleted {} from {}", count(lost, "trace"), folder.display());
        Ok(())
    }
}
