//! The files that go into a link, and which of them a warm ThinLTO cache answered for.

use std::path::Path;

use super::host::HostCommand;
use super::plan::Plan;
use crate::record::file_kind::FileKind;

/// Options whose value is a file that the link writes.
const WRITTEN: [&str; 4] = ["-o", "--output", "-Map", "--lto-obj-path"];

/// The files of one kind that the link is sure to read, as its arguments name them.
pub fn named<'a>(link: &'a HostCommand, directory: &Path, kind: FileKind) -> Vec<&'a str> {
    let (mut files, mut is_lazy, mut words) = (Vec::new(), false, link.words.iter());
    while let Some(word) = words.next() {
        match word {
            _ if WRITTEN.contains(&word) => drop(words.next()),
            "--start-lib" | "--end-lib" => is_lazy = word == "--start-lib",
            _ if is_lazy || word.starts_with('-') => {}
            _ => {
                files.extend(FileKind::of(&directory.join(word)).is_ok_and(|own| own == kind).then_some(word))
            }
        }
    }
    files
}

/// A ThinLTO cache that had entries before the link.
pub struct WarmCache {
    pub folder: String,
}

impl WarmCache {
    pub fn of(plan: &Plan) -> Option<Self> {
        let words = &plan.link.as_ref()?.words;
        let folder = words
            .value("thinlto-cache-dir")
            .or(words.value("cache-dir"))
            .or(words.suffix(&["plugin-opt=cache-dir="]))?;
        let mut entries = plan.command.directory.join(folder).read_dir().ok()?.flatten();
        let is_warm = entries.any(|entry| entry.file_name().to_string_lossy().starts_with("llvmcache-"));
        is_warm.then(|| Self { folder: folder.into() })
    }
}

/// lld tells members of one name apart by their offsets: `libm.a(sin.o at 1234)`.
pub fn without_offset(module: &str) -> String {
    match module.strip_suffix(')').and_then(|inner| inner.rsplit_once(" at ")) {
        Some((member, offset)) if offset.bytes().all(|byte| byte.is_ascii_digit()) => format!("{member})"),
        _ => module.into(),
    }
}
