//! A copy of the folders that a build works in. Each version of it is moved to one place while it is built or run, so that
//! all have the same paths.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use crate::base::job::{Cancelled, Job};
use crate::base::limits::{self, Budget};
use crate::base::place::destination;
use crate::base::scratch::Scratch;
use crate::base::text::list;

pub struct Tree {
    scratch: Scratch,
    /// None is inside another, and none has a link in its path.
    roots: Vec<PathBuf>,
    /// How the build may spell a path that is copied, and what that then becomes.
    spellings: Vec<(Vec<u8>, Vec<u8>)>,
}

/// cargo marks its folder so. It builds all that again.
pub fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file()
}

impl Tree {
    /// `named` are paths as the build gives them, which may lead into the folders through links.
    pub fn new(folders: impl Iterator<Item = PathBuf>, named: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let folders: BTreeSet<PathBuf> =
            folders.map(|folder| destination(&folder)).filter(|it| it.is_dir()).collect();
        let roots =
            folders.iter().filter(|folder| !folder.ancestors().skip(1).any(|it| folders.contains(it)));
        let mut tree =
            Self { scratch: Scratch::new()?, roots: roots.cloned().collect(), spellings: Vec::new() };
        let shortest = |path: PathBuf| path.ancestors().filter(|it| tree.has(it)).last().map(PathBuf::from);
        let spelled: BTreeSet<PathBuf> = named
            .filter(|it| it.is_absolute())
            .unique()
            .filter_map(shortest)
            .chain(tree.roots.clone())
            .collect();
        let bytes = |path: &Path| path.as_os_str().as_bytes().to_vec();
        tree.spellings = spelled.iter().map(|path| (bytes(path), bytes(&tree.inside(path)))).collect();
        Ok(tree)
    }

    pub fn has(&self, real: &Path) -> bool {
        let real = destination(real);
        self.roots.iter().any(|root| real.starts_with(root))
    }

    pub fn place(&self) -> PathBuf {
        self.scratch.file("tree")
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.file(name)
    }

    pub fn inside(&self, real: &Path) -> PathBuf {
        self.place().join(destination(real).strip_prefix("/").unwrap_or(real))
    }

    /// `text` with each path of the user's folders turned to the copy.
    pub fn turned(&self, text: &[u8]) -> Vec<u8> {
        let is_in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-+".contains(byte) || !byte.is_ascii();
        let found = self
            .spellings
            .iter()
            .flat_map(|(old, new)| memmem::find_iter(text, old).map(move |at| (at, at + old.len(), new)));
        let (mut result, mut done) = (Vec::new(), 0);
        for (start, end, new) in found.sorted() {
            // An option such as -I may stand before a path, but no other folder.
            let before = text[..start].iter().rfind(|byte| !is_in_name(byte));
            if start >= done
                && before != Some(&b'/')
                && !text[..start].ends_with(b".")
                && !text.get(end).is_some_and(is_in_name)
            {
                result.extend(text[done..start].iter().chain(new));
                done = end;
            }
        }
        [&result, &text[done..]].concat()
    }

    pub fn turned_word(&self, word: &str) -> String {
        String::from_utf8_lossy(&self.turned(word.as_bytes())).into()
    }

    /// For a reader, who knows only the real paths.
    pub fn unturned(&self, text: &str) -> String {
        text.replace(&*self.place().to_string_lossy(), "")
    }

    /// Fills the place from the user's folders. What lies beside those is reached through links.
    pub fn copy_in(&self, directory: &Path, left_out: Option<&Path>, job: &Job) -> Result<()> {
        let (directory, left_out) = (destination(directory), left_out.map(destination));
        let is_copied = |entry: &DirEntry| {
            let is_in_cache = entry
                .path()
                .parent()
                .is_some_and(|it| entry.depth() > 0 && is_cache(it) && !directory.starts_with(it));
            !is_in_cache
                && entry.path() != self.scratch.path()
                && (entry.depth() == 0 || Some(entry.path()) != left_out.as_deref())
        };
        let (mut bytes, mut files, mut entries) =
            (Budget::new(limits::BUILD_BYTES), Budget::new(limits::BUILD_FILES), Vec::new());
        for entry in self
            .roots
            .iter()
            .flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_copied))
            .flatten()
        {
            let size = entry.metadata().map_or(0, |it| it.len());
            let folders = || list(self.roots.iter().map(|root| root.display().to_string()));
            bytes.spend(size).and(files.spend(1)).with_context(|| format!("cannot copy {}", folders()))?;
            entries.push(entry);
        }
        for folder in self.roots.iter().flat_map(|root| root.ancestors().skip(1)).unique() {
            fs::create_dir_all(self.inside(folder))?;
            let beside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for path in beside.filter(|path| !self.roots.iter().any(|root| root.starts_with(path))) {
                let target = if self.has(&path) { self.inside(&path) } else { path.clone() };
                symlink(target, self.inside(folder).join(path.file_name().unwrap_or_default()))?;
            }
        }
        for entry in entries {
            ensure!(!job.is_cancelled(), Cancelled);
            copy_entry(&entry, &self.place().join(entry.path().strip_prefix("/")?), |text| {
                self.turned(text)
            })?;
        }
        Ok(())
    }

    /// Fills the place from a version that was put aside.
    pub fn copy_from(&self, version: &str, has_caches: bool, job: &Job) -> Result<()> {
        let source = self.file(version);
        let is_copied = |entry: &DirEntry| has_caches || !entry.path().parent().is_some_and(is_cache);
        for entry in WalkDir::new(&source).into_iter().filter_entry(is_copied) {
            ensure!(!job.is_cancelled(), Cancelled);
            let entry = entry?;
            copy_entry(&entry, &self.place().join(entry.path().strip_prefix(&source)?), <[u8]>::to_vec)?;
        }
        Ok(())
    }

    /// Does `work` with a version in the place. Without one, what is in the place becomes that version.
    pub fn with<T>(&self, version: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.place().exists() {
            fs::rename(self.file(version), self.place())?;
        }
        let outcome = work();
        fs::rename(self.place(), self.file(version))?;
        outcome
    }
}

/// It keeps a file's time, by which a build decides. `turn` gets each link's target, and each file of text.
fn copy_entry(entry: &DirEntry, to: &Path, turn: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
    const LARGEST_TEXT: u64 = 64 << 20;
    let (from, kind) = (entry.path(), entry.file_type());
    if kind.is_dir() {
        fs::create_dir_all(to)?;
    } else if kind.is_symlink() {
        symlink(std::ffi::OsStr::from_bytes(&turn(from.read_link()?.as_os_str().as_bytes())), to)?;
    } else if kind.is_file()
        && let Ok(mut source) = fs::File::open(from)
    {
        let (facts, mut copy) = (source.metadata()?, fs::File::create(to)?);
        if facts.len() <= LARGEST_TEXT {
            let bytes = fs::read(from)?;
            std::io::Write::write_all(&mut copy, &if bytes.contains(&0) { bytes } else { turn(&bytes) })?;
        } else {
            std::io::copy(&mut source, &mut copy)?;
        }
        copy.set_modified(facts.modified()?)?;
        copy.set_permissions(facts.permissions())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_of_the_folders_are_turned_under_any_spelling() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (destination(folder.path()).join("work"), folder.path().join("link"));
        fs::create_dir(&real).and_then(|()| symlink(&real, &link)).unwrap();
        let tree = Tree::new([real.clone()].into_iter(), [link.join("a.c")].into_iter()).unwrap();
        let (copy, real, link) = (tree.inside(&real).display().to_string(), real.display(), link.display());
        let text = format!("cd {real} && cc -I{real}/include \"{link}/a.c\" {real}2/b.c /other{real}");
        assert_eq!(
            tree.turned_word(&text),
            format!("cd {copy} && cc -I{copy}/include \"{copy}/a.c\" {real}2/b.c /other{real}")
        );
    }
}
