//! The lines that a preprocessed input has of each file. The files themselves may have changed since, or be elsewhere.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::base::limits;
use crate::base::place::resolve;

/// A marker can claim any line.
const LAST_LINE: usize = 10_000_000;

/// By their numbers.
#[derive(Default)]
pub struct Lines(BTreeMap<usize, String>);

/// By the names in the markers, without `.` and `..`.
pub struct Preprocessed(HashMap<PathBuf, Lines>);

impl Preprocessed {
    pub fn of(inputs: &[PathBuf]) -> Self {
        let mut files: HashMap<PathBuf, Lines> = HashMap::new();
        let is_preprocessed =
            |path: &&PathBuf| path.is_file() && path.extension().is_some_and(|it| it == "i" || it == "ii");
        for bytes in inputs.iter().filter(is_preprocessed).filter_map(|path| limits::SOURCE.read(path).ok()) {
            let mut place = None;
            for line in String::from_utf8_lossy(&bytes).lines() {
                match (marker(line), &mut place) {
                    (Some(marked), _) => place = Some(marked),
                    (None, Some((file, number))) => {
                        if !line.trim().is_empty() && *number < LAST_LINE {
                            // A system header's macro splits a line.
                            files
                                .entry(PathBuf::clone(file))
                                .or_default()
                                .0
                                .entry(*number)
                                .or_default()
                                .push_str(line);
                        }
                        *number += 1;
                    }
                    (None, None) => {}
                }
            }
        }
        Self(files)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text_of(&self, path: &str) -> Option<&Lines> {
        let fitting = self.0.iter().filter(|(name, _)| Path::new(path).ends_with(name));
        fitting.max_by_key(|(name, _)| name.as_os_str().len()).map(|(_, lines)| lines)
    }
}

/// `# 12 "src/a.c" 2`, or `#line 12 "src/a.c"`.
fn marker(line: &str) -> Option<(PathBuf, usize)> {
    let (number, rest) = line.strip_prefix('#')?.trim_start_matches("line").trim_start().split_once(" \"")?;
    let name = resolve(Path::new(""), rest.rsplit_once('"')?.0);
    Some((name.iter().skip_while(|part| *part == "..").collect(), number.parse::<u32>().ok()? as usize))
}

impl Lines {
    /// Whether the lines are in the file, but for comments and spaces. One with a macro is not, so most of them will do
    /// for a file that is older than the input.
    pub fn agrees_with(&self, file: &[u8], is_older: bool) -> bool {
        let (file, bare) =
            (String::from_utf8_lossy(file), |line: &str| line.replace(char::is_whitespace, ""));
        let lines: Vec<&str> = file.lines().collect();
        let is_there = |(number, line): &(&usize, &String)| {
            lines.get(number.wrapping_sub(1)).is_some_and(|own| bare(own).contains(&bare(line)))
        };
        let found = self.0.iter().filter(is_there).count();
        found == self.0.len() || is_older && 2 * found > self.0.len()
    }

    pub fn text(&self) -> Vec<u8> {
        let last = self.0.keys().next_back().copied().unwrap_or_default();
        (1..=last)
            .flat_map(|number| self.0.get(&number).map_or("", String::as_str).bytes().chain([b'\n']))
            .collect()
    }
}
