//! Where the tokens of machine IR, assembly and MLIR differ from IR's.

use super::{Class, name_length};
use crate::ir::mlir;

#[derive(Clone, Copy)]
pub enum Dialect {
    MachineIr,
    Assembly,
    Mlir,
}

/// What starts a comment in the assembly of one target or another.
const COMMENTS: [&str; 5] = ["# ", "@ ", "//", "; ", "! "];
const MACHINE_LINES: [&str; 7] =
    ["bb.", "successors:", "liveins:", "; predecessors:", "Function Live Ins:", "%bb.", "%jump-table."];

/// `None` for IR. It looks no further than the opcode, since every line of IR comes through here.
pub fn dialect(line: &str) -> Option<Dialect> {
    let text = line.trim_start_matches(' ');
    let after_label = text[name_length(text)..].strip_prefix(':').map_or(text, str::trim_start);
    let is_comment = COMMENTS[..3].iter().any(|start| after_label.starts_with(start));
    if line.starts_with('\t') || is_comment {
        return Some(Dialect::Assembly);
    }
    if mlir::is_mlir(line) {
        return Some(Dialect::Mlir);
    }
    let is_instruction = || {
        let mut words = text.split(' ');
        let first = words.next().unwrap_or_default();
        // A register with its class, a physical one, or a flag before one. IR has none of these there.
        first.starts_with('%') && first.contains(':') && !first.contains('"')
            || first.starts_with('$')
            || matches!(
                first,
                "renamable" | "dead" | "undef" | "early-clobber" | "frame-setup" | "frame-destroy"
            )
            || is_opcode(&first[..name_length(first)])
    };
    let is_machine_ir = MACHINE_LINES.iter().any(|start| text.starts_with(start))
        || line.starts_with("  ") && is_instruction();
    is_machine_ir.then_some(Dialect::MachineIr)
}

/// Only an opcode of machine IR has a capital letter.
fn is_opcode(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.bytes().any(|byte| byte.is_ascii_uppercase())
}

impl Dialect {
    /// The class and length of the token with which `rest` starts, unless it is as in IR.
    pub fn scan(self, before: &str, rest: &str) -> Option<(Class, usize)> {
        match self {
            Self::MachineIr => scan_machine_ir(before, rest),
            Self::Assembly => scan_assembly(before, rest),
            Self::Mlir => scan_mlir(before, rest),
        }
    }
}

fn scan_machine_ir(before: &str, rest: &str) -> Option<(Class, usize)> {
    const PREDECESSORS: &str = "; predecessors:";
    let word = &rest[..name_length(rest)];
    let is_low_level_type = || {
        before.ends_with('(') && word.strip_prefix(['s', 'p']).is_some_and(|bits| bits.parse::<u32>().is_ok())
    };
    Some(match rest.as_bytes()[0] {
        b';' if rest.starts_with(PREDECESSORS) => (Class::Comment, PREDECESSORS.len()),
        b'%' if rest.starts_with("%bb.") => (Class::Label, 1 + name_length(&rest[1..])),
        b'%' if name_length(&rest[1..]) == 0 => (Class::Plain, 1),
        b'$' | b'%' => (Class::Local, 1 + name_length(&rest[1..])),
        b'&' => (Class::Global, 1 + name_length(&rest[1..])),
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => match word {
            _ if before.is_empty() && word.starts_with("bb.") => (Class::Label, word.len()),
            _ if before.ends_with(':') || is_low_level_type() => (Class::Type, word.len()),
            _ if is_opcode(word) && before.starts_with(' ') && !before.contains("::") => {
                (Class::Opcode, word.len())
            }
            _ => (Class::Keyword, word.len()),
        },
        _ => return None,
    })
}

fn scan_mlir(before: &str, rest: &str) -> Option<(Class, usize)> {
    let (length, with_sigil) = (name_length(rest), || 1 + name_length(&rest[1..]));
    // Only results stand before an operation's name.
    let is_first = || mlir::operation_word(before).is_none() && !before.trim_start().starts_with('^');
    Some(match rest.as_bytes()[0] {
        b'/' if rest.starts_with("//") => (Class::Comment, rest.len()),
        b'%' => (Class::Local, with_sigil()),
        b'^' => (Class::Label, with_sigil()),
        b'!' => (Class::Type, with_sigil()),
        b';' | b'$' => (Class::Plain, 1),
        b'-' if rest.starts_with("->") => (Class::Plain, 2),
        b'"' | b'a'..=b'z' | b'A'..=b'Z' if is_first() => (Class::Opcode, length),
        b'a'..=b'z' if is_mlir_type(&rest[..length]) => (Class::Type, length),
        _ => return None,
    })
}

fn is_mlir_type(word: &str) -> bool {
    let has_bits = |start: &&str| {
        word.strip_prefix(start).is_some_and(|bits| bits.starts_with(|c: char| c.is_ascii_digit()))
    };
    ["index", "memref", "tensor", "vector", "complex", "tuple"].contains(&word)
        || ["f", "bf", "si", "ui"].iter().any(has_bits)
}

fn scan_assembly(before: &str, rest: &str) -> Option<(Class, usize)> {
    let starts_word = before.is_empty() || before.ends_with([' ', '\t']);
    if starts_word && COMMENTS.iter().any(|start| rest.starts_with(start)) {
        return Some((Class::Comment, rest.len()));
    }
    let (length, is_first) = (name_length(rest), before.trim_start().is_empty());
    let with_sigil = || 1 + name_length(&rest[1..]);
    Some(match rest.as_bytes()[0] {
        b'"' => (Class::String, string_length(rest)),
        b'$' | b'#' if rest[1..].starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            (Class::Constant, with_sigil())
        }
        b'%' | b'$' => (Class::Local, with_sigil()),
        b'@' => (Class::Keyword, with_sigil()),
        b'0'..=b'9' | b'-' => (Class::Constant, length),
        b'#' | b'!' | b';' => (Class::Plain, 1),
        _ if length == 0 => return None,
        _ if before.is_empty() || rest.starts_with(".L") => (Class::Label, length),
        b'.' => (Class::Keyword, length),
        _ if is_first => (Class::Opcode, length),
        // Nothing but its shortness tells a register from a symbol.
        _ if length <= 3 => (Class::Local, length),
        _ => (Class::Global, length),
    })
}

/// An assembler's strings escape a quote with a backslash.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |at| at + 2)
}
