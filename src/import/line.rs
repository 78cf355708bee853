//! The little that the importer has to know of a line of IR: its shape, its label and its symbol.

use crate::ir::escapes::plain_name;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::ir::debug_info::is_debug_instruction;
use crate::ir::references::{Sigil, references};

/// A hash of the text without the numbers that follow these sigils.
pub fn hash_without(text: &str, sigils: &[Sigil]) -> u64 {
    let (mut hash, mut done) = (0, 0);
    for number in references(text).filter(|number| sigils.contains(&number.sigil)) {
        hash = xxh3_64_with_seed(&text.as_bytes()[done..number.digits_start()], hash);
        done = number.end;
    }
    xxh3_64_with_seed(&text.as_bytes()[done..], hash)
}

/// What a line is, whatever the numbers of its values, groups and metadata.
pub fn shape(line: &str) -> u64 {
    match split_label(line) {
        Some((name, _)) => xxh3_64(name.trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes()),
        None => hash_without(line, &[Sigil::Local, Sigil::Group, Sigil::Node]),
    }
}

/// Two hashes of some IR. Neither sees the lists of predecessors, whose order means nothing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Hashes {
    pub exact: u64,
    /// Without `#N` and `!N`, which depend on the rest of the module and on the kind of dump.
    pub loose: u64,
}

impl Hashes {
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        lines.into_iter().fold(Self::default(), |Self { exact, loose }, line| {
            let line = split_label(line).map_or(line, |(name, _)| name);
            Self {
                exact: xxh3_64_with_seed(line.as_bytes(), exact),
                loose: xxh3_64_with_seed(
                    &hash_without(line, &[Sigil::Group, Sigil::Node]).to_le_bytes(),
                    loose,
                ),
            }
        })
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '$' | '.' | '_')
}

/// The length of the name at the start, with its quotes.
fn name_length(text: &str) -> Option<usize> {
    match text.strip_prefix('"') {
        Some(inside) => Some(inside.find('"')? + 2),
        None => Some(text.find(|c| !is_name_character(c)).unwrap_or(text.len())).filter(|&length| length > 0),
    }
}

/// A label's name, and its comment.
pub fn split_label(line: &str) -> Option<(&str, &str)> {
    if let [b' ', ..] = line.as_bytes() {
        return None;
    }
    let (name, rest) = line.split_at(name_length(line)?);
    let comment = rest.strip_prefix(':')?.trim_start();
    (comment.is_empty() || comment.starts_with("; ")).then_some((name, comment))
}

pub fn is_label(line: &str) -> bool {
    split_label(line).is_some()
}

/// The first symbol on the line, without `@`, quotes and escapes.
pub fn symbol(line: &str) -> Option<String> {
    let mut is_quoted = false;
    let at = line.bytes().position(|byte| {
        is_quoted ^= byte == b'"';
        byte == b'@' && !is_quoted
    })?;
    Some(plain_name(&line[at..=at + name_length(&line[at + 1..])?]).into())
}

/// Whether a line of a function goes on with the instruction above it, as a switch's cases do.
pub fn is_continuation(line: &str) -> bool {
    line.starts_with("  ]") || (line.starts_with("    ") && !line.starts_with("    #dbg"))
}

/// Of IR or of machine IR, without the machine instructions that are only debug info.
pub fn count_instructions(text: &str) -> u32 {
    const NO_INSTRUCTIONS: [&str; 7] = [" ", "]", "}", "successors:", "liveins:", "fi#", "cp#"];
    let is_one = |line: &&str| {
        line.strip_prefix("  ")
            .is_some_and(|rest| !NO_INSTRUCTIONS.iter().any(|start| rest.starts_with(start)))
    };
    let is_debug_call = |line: &str| line.contains("call void @llvm.dbg.");
    text.lines().filter(is_one).filter(|line| !is_debug_instruction(line) && !is_debug_call(line)).count()
        as u32
}
