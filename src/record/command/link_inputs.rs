//! The files that go into a link, and which of them a warm ThinLTO cache answered for.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use object::read::archive::ArchiveFile;

use super::host::HostCommand;
use super::plan::Plan;
use crate::base::limits;
use crate::record::file_kind::{FileKind, is_bitcode};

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
    /// Where lld lists the archive members that it takes, unless the user has it write that elsewhere.
    pub members_file: Option<PathBuf>,
}

impl WarmCache {
    pub fn of(plan: &Plan, members_file: PathBuf) -> Option<Self> {
        let link = plan.link.as_ref()?;
        let folder = link.words.value("thinlto-cache-dir").or(link.words.value("cache-dir"))?;
        let mut entries = plan.command.directory.join(folder).read_dir().ok()?.flatten();
        let is_warm = entries.any(|entry| entry.file_name().to_string_lossy().starts_with("llvmcache-"));
        let can_list = link.tool.members_option.is_some_and(|option| !link.words.has(option));
        is_warm.then(|| Self { folder: folder.into(), members_file: can_list.then_some(members_file) })
    }

    /// The bitcode that the link took from archives: `libm.a(sin.o)`.
    pub fn bitcode_members(&self, directory: &Path) -> Vec<String> {
        let list =
            self.members_file.as_ref().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let taken: Vec<&str> = list.lines().filter_map(|line| line.split('\t').nth(1)).collect();
        let archives = taken.iter().filter_map(|member| Some(member.rsplit_once('(')?.0));
        let mut members: Vec<String> = archives
            .unique()
            .collect_vec()
            .into_iter()
            .flat_map(|archive| bitcode_in(archive, directory).unwrap_or_default())
            .collect();
        members.retain(|member| taken.contains(&member.as_str()));
        members
    }
}

fn bitcode_in(archive: &str, directory: &Path) -> Option<Vec<String>> {
    let bytes = limits::OBJECT.read(&directory.join(archive)).ok()?;
    let members = ArchiveFile::parse(&*bytes).ok()?.members().map_while(Result::ok);
    let bitcode = members.filter(|member| member.data(&*bytes).is_ok_and(is_bitcode));
    Some(bitcode.map(|member| format!("{archive}({})", String::from_utf8_lossy(member.name()))).collect())
}

/// lld tells members of one name apart by their offsets: `libm.a(sin.o at 1234)`.
pub fn without_offset(module: &str) -> String {
    match module.strip_suffix(')').and_then(|inner| inner.rsplit_once(" at ")) {
        Some((member, offset)) if offset.bytes().all(|byte| byte.is_ascii_digit()) => format!("{member})"),
        _ => module.into(),
    }
}
