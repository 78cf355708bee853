//! Temporary files and folders that a later run clears if this one is killed. Each is locked for as
//! long as its owner lives.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Calls `make` for a new file or folder, and returns it with its lock.
pub fn claim<T: AsRef<Path>>(make: impl Fn() -> io::Result<T>) -> io::Result<(T, File)> {
    loop {
        let made = make()?;
        // Until it is locked, another run may take it for abandoned.
        let lock = match File::open(&made) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // Where there are no locks, nothing gets cleared either.
        let _ = lock.lock();
        if made.as_ref().exists() {
            return Ok((made, lock));
        }
    }
}

/// Removes those of `folder` whose names start with `prefix` and whose owners have died.
pub fn clear(folder: &Path, prefix: &str) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir());
        if is_ours
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

/// Another user's file, or one that another run is clearing, is not ours to report.
pub fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_has_no_owner_is_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let make = || tempfile::Builder::new().prefix("left-").tempfile_in(&folder);
        let (alive, (dead, lock)) = (claim(make).unwrap(), claim(make).unwrap());
        lock.unlock().unwrap();
        fs::create_dir_all(folder.path().join("left-folder/inner")).unwrap();
        fs::write(folder.path().join("other"), "").unwrap();
        clear(folder.path(), "left-");
        assert!(alive.0.path().exists() && folder.path().join("other").exists());
        assert!(!dead.path().exists() && !folder.path().join("left-folder").exists());
    }
}
