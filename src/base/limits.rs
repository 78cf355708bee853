//! The most that passlens takes of each kind of input. docs/limits.md lists the same numbers.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::base::text::number;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

macro_rules! limits {
    ($($name:ident = $most:expr, $unit:ident, $subject:literal;)*) => {
        $(pub const $name: Limit = Limit { most: $most, unit: Unit::$unit, subject: $subject };)*
        #[cfg(test)]
        const ALL: &[Limit] = &[$($name),*];
    };
}

limits! {
    MODULE = 2 * GIB, Bytes, "a module or a source file";
    SOURCE = 64 * MIB, Bytes, "a source file that a trace embeds";
    OBJECT = 8 * GIB, Bytes, "an object or an archive";
    OBJECT_NAMES = 64, Times, "the names and attributes in an object or an archive";
    COMPILE_COMMANDS = 2 * GIB, Bytes, "compile_commands.json";
    EDITOR_MESSAGE = 256 * MIB, Bytes, "a message from an editor";
    RESPONSE_BYTES = 64 * MIB, Bytes, "a command's response files";
    RESPONSE_FILES = 10_000, Files, "a command's response files";
    RESPONSE_DEPTH = 16, Levels, "the nesting of response files";
    CONFIGURATION = MIB, Bytes, "a configuration file";
    BUILD_BYTES = 4 * GIB, Bytes, "the folders that hot --build copies";
    BUILD_FILES = 200_000, Files, "the folders that hot --build copies";
    LOG_LINE = 32 * MIB, Bytes, "a line of a log";
    LOG_DUMP = 256 * MIB, Bytes, "one dump in a log";
    PIPELINE_TEXT_DEPTH = 49, Levels, "the nesting of pipeline text";
    PIPELINE_DEPTH = 100, Levels, "the nesting of a pipeline's graph";
    TRACE = 16 * GIB, Bytes, "a trace's file";
    TRACE_PART = 512 * MIB, Bytes, "one decompressed part of a trace";
    TRACE_INDEX = GIB, Bytes, "a trace's decompressed directory and steps";
    TRACE_CONTENTS = 64 * GIB, Bytes, "all of a trace, decompressed";
    ENTITY_LINES = 20_000_000, Lines, "one function or table";
    ENTITY_BYTES = 512 * MIB, Bytes, "one function or table";
}

#[derive(Clone, Copy, Debug)]
enum Unit {
    Bytes,
    Files,
    Levels,
    Lines,
    /// Multiples of a file's size.
    Times,
}

/// It is also the error for what is past it.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub most: u64,
    unit: Unit,
    subject: &'static str,
}

impl Limit {
    pub fn check(self, amount: impl TryInto<u64>) -> Result<(), Self> {
        if amount.try_into().is_ok_and(|amount| amount <= self.most) { Ok(()) } else { Err(self) }
    }

    /// A whole file. A regular one that is too large is refused unread.
    pub fn read(self, path: &Path) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        self.check(size).map_err(io::Error::other)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize)?;
        file.take(self.most + 1).read_to_end(&mut bytes)?;
        self.check(bytes.len()).map_err(io::Error::other)?;
        Ok(bytes)
    }

    /// `2 GiB`.
    fn amount(self) -> String {
        match self.unit {
            Unit::Bytes if self.most >= GIB => format!("{} GiB", self.most / GIB),
            Unit::Bytes => format!("{} MiB", self.most / MIB),
            Unit::Files => format!("{} files", number(self.most)),
            Unit::Levels => format!("{} levels", self.most),
            Unit::Lines => format!("{} lines", number(self.most)),
            Unit::Times => format!("{} times the file's size", self.most),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "past the limit of {} for {}", self.amount(), self.subject)
    }
}

impl std::error::Error for Limit {}

/// A limit on a sum.
pub struct Budget {
    limit: Limit,
    left: u64,
}

impl Budget {
    pub fn new(limit: Limit) -> Self {
        Self { limit, left: limit.most }
    }

    /// For names, of which a damaged file can point to the same long one again and again.
    pub fn for_names_in(file: &[u8]) -> Self {
        Self { limit: OBJECT_NAMES, left: OBJECT_NAMES.most * file.len() as u64 }
    }

    pub fn spend(&mut self, amount: impl TryInto<u64>) -> Result<(), Limit> {
        let left = amount.try_into().ok().and_then(|amount| self.left.checked_sub(amount));
        self.left = left.ok_or(self.limit)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_states_each_limit() {
        let manual = include_str!("../../docs/limits.md").replace('`', "").to_lowercase();
        for limit in ALL {
            let row = format!("| {} | {} |", limit.subject, limit.amount()).to_lowercase();
            assert!(manual.contains(&row), "docs/limits.md lacks {row}");
        }
    }
}
