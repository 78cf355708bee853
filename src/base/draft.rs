//! Writes a file as a draft beside its place, so that no failure or kill damages an older one.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::place::destination;
use crate::base::leftovers;

const PREFIX: &str = ".passlens-draft-";

/// Replaces `path` only once all of it is on disk.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        let Some(path) = replaced_file(path) else {
            let mut out = BufWriter::new(File::create(path)?);
            write(&mut out)?;
            return Ok(out.flush()?);
        };
        let (draft, _lock) = draft_beside(&path)?;
        // Errors from the bare file do not name the draft, which will be gone.
        let mut out = BufWriter::new(draft.as_file());
        write(&mut out)?;
        out.into_inner().map_err(|failure| failure.into_error())?.sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now if `path` could not be written at the end of a long recording.
pub fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    let draft = replaced_file(path).map(|file| draft_beside(&file));
    draft.transpose().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// The file behind any links. There is none for a device or a pipe, which a rename would replace.
fn replaced_file(path: &Path) -> Option<PathBuf> {
    let is_special = path.metadata().is_ok_and(|old| !old.is_file());
    (!is_special).then(|| if path.is_symlink() { destination(path) } else { path.into() })
}

fn draft_beside(path: &Path) -> Result<(NamedTempFile, File)> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    leftovers::clear(folder, PREFIX);
    let permissions = path.metadata().map_or(PermissionsExt::from_mode(0o666), |old| old.permissions());
    let make =
        || tempfile::Builder::new().prefix(PREFIX).permissions(permissions.clone()).tempfile_in(folder);
    Ok(leftovers::claim(make)?)
}
