//! Which file a path leads to, however it is spelled and whether or not the file exists yet.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

/// Linux follows no more links than this in one path.
const MOST_LINKS: u32 = 40;

/// Whether writing to one path would replace, or write into, the file at the other.
/// A device such as `/dev/null` or a terminal keeps nothing that could be lost.
pub fn is_same_place(one: &Path, other: &Path) -> bool {
    match (one.metadata(), other.metadata()) {
        (Ok(one), Ok(other)) => {
            (one.dev(), one.ino()) == (other.dev(), other.ino()) && !one.file_type().is_char_device()
        }
        _ => destination(one) == destination(other),
    }
}

/// The absolute path with every link followed, also one whose target is still missing.
pub fn destination(path: &Path) -> PathBuf {
    let (mut place, mut links) = (std::env::current_dir().unwrap_or_default(), MOST_LINKS);
    follow(&mut place, path, &mut links);
    place
}

fn follow(place: &mut PathBuf, path: &Path, links: &mut u32) {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(place.pop()),
            part => {
                place.push(part);
                if let Some(target) = place.read_link().ok().filter(|_| *links > 0) {
                    *links -= 1;
                    place.pop();
                    follow(place, &target, links);
                }
            }
        }
    }
}

/// `path` as seen from `directory`, without `.` and `..`. The files need not exist any more.
pub fn resolve(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in directory.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
