//! The user's cache: entries that are built once, checked on each use, and dropped when long unused.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use crate::base::job::{Cancelled, Job};
use crate::base::leftovers;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LIFETIME: Duration = DAY.saturating_mul(60);
/// Its time is that of the last pruning.
const PRUNED_MARK: &str = "pruned";
/// The names of the folders of built libraries start so.
pub const BUILT_PREFIX: &str = "llvm-";
/// The folders of small notes, each of which is written again when it is found missing.
const NOTE_FOLDERS: [&str; 5] = ["folders", "plugins", "recorded", "trials", "versions"];

/// A note that cannot be written is made again when it is next needed.
pub fn write_note(path: &Path, contents: impl AsRef<[u8]>) {
    let _ = path.parent().map(fs::create_dir_all).map(|_| fs::write(path, contents));
}

/// Where passlens keeps what it can make again.
pub fn cache_folder() -> Result<PathBuf> {
    if cfg!(test) {
        // From target/debug/deps/PROGRAM to the cache of the tests in tests/cli.
        let program = std::env::current_exe()?;
        return Ok(program.ancestors().nth(3).context("no target folder")?.join("tmp/cache/passlens"));
    }
    let folders = directories::ProjectDirs::from("", "", "passlens");
    let folder =
        folders.as_ref().context("there is no home folder for the cache: set XDG_CACHE_HOME")?.cache_dir();
    ensure!(
        folder.to_str().is_some(),
        "the name of the cache folder {} is not UTF-8: set XDG_CACHE_HOME to another",
        folder.display()
    );
    Ok(folder.into())
}

/// A file in a folder of its own, with its checksum beside it.
pub struct Entry {
    folder: PathBuf,
    pub file: PathBuf,
}

impl Entry {
    pub fn new(folder: PathBuf, name: &str) -> Self {
        Self { file: folder.join(name), folder }
    }

    /// Whether the file is there, as it was built. If so, it counts as used now.
    pub fn is_sound(&self) -> bool {
        let kept = fs::read_to_string(self.checksum_file());
        let is_sound = kept.is_ok_and(|kept| checksum(&self.file).is_ok_and(|found| found == kept));
        if is_sound {
            // A cache that is only readable serves too.
            let _ = File::open(&self.folder).and_then(|folder| folder.set_modified(SystemTime::now()));
        }
        is_sound
    }

    /// `build` writes the file that it is given. Of several runs at once, one builds and the others wait.
    pub fn fill(&self, job: &Job, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let cannot_write = || {
            format!(
                "cannot write in the cache folder {} (XDG_CACHE_HOME names another)",
                self.folder.display()
            )
        };
        fs::create_dir_all(&self.folder).with_context(cannot_write)?;
        let _lock = self.lock(job)?;
        if self.is_sound() {
            return Ok(());
        }
        let draft = self.folder.join("draft");
        // A cache that takes no file should fail before the long build.
        fs::write(&draft, "\n").with_context(cannot_write)?;
        build(&draft).inspect_err(|_| leftovers::remove(&draft))?;
        let sealed = checksum(&draft).and_then(|sum| fs::write(self.checksum_file(), sum));
        sealed.and_then(|()| fs::rename(draft, &self.file)).with_context(cannot_write)
    }

    fn checksum_file(&self) -> PathBuf {
        self.folder.join("checksum")
    }

    fn lock(&self, job: &Job) -> Result<File> {
        let lock = File::open(&self.folder)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) if job.is_cancelled() => return Err(Cancelled.into()),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

fn checksum(file: &Path) -> std::io::Result<String> {
    Ok(format!("{:016x}\n", xxhash_rust::xxh3::xxh3_64(&fs::read(file)?)))
}

/// Goes by age, since a probe for another LLVM or another passlens may well be in use. It looks once a day.
pub fn prune(cache: &Path) {
    let age = |path: &Path| Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default());
    let mark = cache.join(PRUNED_MARK);
    if age(&mark).is_some_and(|age| age < DAY) || fs::write(mark, "\n").is_err() {
        return;
    }
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let built = entries(cache.into())
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(BUILT_PREFIX.as_bytes()));
    let notes = NOTE_FOLDERS.into_iter().flat_map(|name| entries(cache.join(name)));
    let stale = built.chain(notes).map(|entry| entry.path()).filter(|path| age(path) > Some(LIFETIME));
    stale.for_each(|path| leftovers::remove(&path));
}
