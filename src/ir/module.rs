//! Reads the lines of a module that are outside its functions.

use std::ops::Range;

use super::attributes::Header;
use super::escapes::plain_name;
use super::instruction::{Instruction, name_at, names};

/// As printed, in quotes.
pub fn source_filename(header: &str) -> Option<String> {
    let quoted = header.lines().find_map(|line| line.strip_prefix("source_filename = "))?;
    Some(super::escapes::unescape(quoted.trim_matches('"')).into())
}

/// The data layout and the triple.
pub fn target_lines(header: &str) -> impl Iterator<Item = &str> {
    header.lines().filter(|line| line.starts_with("target "))
}

/// Without the first line, if that names the file that LLVM read.
pub fn without_identifier(module: &str) -> &str {
    module
        .split_once('\n')
        .filter(|(first, _)| first.starts_with("; ModuleID"))
        .map_or(module, |(_, rest)| rest)
}

pub fn defined_type(line: &str) -> Option<&str> {
    line.starts_with('%').then(|| name_at(line))
}

/// Of a line of named metadata.
pub fn lists_compile_units(line: &str) -> bool {
    line.starts_with("!llvm.dbg.cu ")
}

/// What follows the name of a global.
pub fn definition(line: &str) -> Option<&str> {
    Some(line.split_once(" = ")?.1)
}

/// Whether the loader chooses the global's body.
pub fn is_ifunc(line: &str) -> bool {
    definition(line).is_some_and(|rest| rest.split(' ').take(5).any(|word| word == "ifunc"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    Declared,
    /// A copy of a definition that is elsewhere, for the optimiser alone.
    AvailableExternally,
    Local,
    Global,
}

/// Of a function's first item, or of a global's line.
pub fn linkage(item: &str) -> Linkage {
    let line = item.lines().last().unwrap_or_default();
    let words = if line.starts_with('@') { definition(line) } else { line.strip_prefix("define ") };
    match words.and_then(|words| words.split(' ').next()) {
        None | Some("external" | "extern_weak") => Linkage::Declared,
        Some("available_externally") => Linkage::AvailableExternally,
        Some("internal" | "private") => Linkage::Local,
        Some(_) => Linkage::Global,
    }
}

pub fn assembly_words(assembly: &str) -> impl Iterator<Item = &str> {
    assembly.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).filter(|word| !word.is_empty())
}

/// Whether the item is assembly, in a function or outside any, whose text has the word.
pub fn assembly_has(item: &str, word: &str) -> bool {
    let has_word = |line: &str| {
        let text = line.split('"').nth(1).unwrap_or_default().replace("\\0A", " ").replace("\\09", " ");
        assembly_words(&text).any(|own| own == word)
    };
    let is_assembly = |line: &&str| line.starts_with("module asm ") || Instruction(line).is_inline_assembly();
    item.contains(word) && item.lines().filter(is_assembly).any(has_word)
}

/// Whether the item asks for a relocation against the symbol, which it names only by a string.
pub fn relocates_to(item: &str, symbol: &str) -> bool {
    item.contains(&format!("@llvm.reloc.none(metadata !\"{symbol}\""))
}

/// The function of a printed module whose inline assembly defines the label.
pub fn function_with_label(module: &str, label: &str) -> Option<String> {
    let defines = |line: &&str| {
        line.contains(&format!("{label}:")) && assembly_has(line, label) && line.starts_with(' ')
    };
    let mut earlier = module.lines().rev().skip_while(|line| !defines(line));
    earlier.find_map(|line| Header(line).defined_symbol()).map(Into::into)
}

/// Whether the item names the symbol, and is not its own first line.
pub fn refers_to(item: &str, symbol: &str) -> bool {
    let own = usize::from(!item.starts_with(' '));
    let mut symbols = names(item).filter(|(_, name)| name.starts_with('@')).skip(own);
    item.contains(symbol) && symbols.any(|(_, name)| plain_name(name) == symbol)
}

/// The module with the symbol marked as `__attribute__((used))` marks it. `None` if it has both lists already.
pub fn with_used(module: &str, symbol: &str) -> Option<String> {
    let list = ["@llvm.compiler.used", "@llvm.used"].into_iter().find(|list| !module.contains(list))?;
    Some(format!(
        "{module}\n{list} = appending global [1 x ptr] [ptr @\"{symbol}\"], section \"llvm.metadata\"\n"
    ))
}

/// The module with the symbol's definition no longer hidden.
pub fn with_visible(module: &str, symbol: &str) -> String {
    let line = |line: &str| match names(line).find(|(_, name)| name.starts_with('@')) {
        Some((_, name)) if !line.starts_with(' ') && plain_name(name) == symbol => {
            line.replacen(" hidden ", " ", 1)
        }
        _ => line.into(),
    };
    module.split_inclusive('\n').map(line).collect()
}

/// The module with another number or string for a module flag that it has.
pub fn with_flag(module: &str, flag: &str, value: &str) -> Option<String> {
    let name = format!(", !\"{flag}\", ");
    let (before, rest) = module.split_once(&name)?;
    let (old, after) = rest.split_once("}\n")?;
    let new = match old.starts_with("!\"") {
        true => format!("!\"{value}\""),
        false => format!("{} {value}", old.split_once(' ')?.0),
    };
    Some(format!("{before}{name}{new}}}\n{after}"))
}

/// opt adds this flag itself for ThinLTO. Also returns whether the module asks for the split.
pub fn without_split_flag(module: &str) -> (String, bool) {
    const FLAG: &str = "!\"EnableSplitLTOUnit\", ";
    (module.replace(FLAG, "!\"passlens\", "), module.contains(&format!("{FLAG}i32 1}}")))
}

/// Whether a module, as llvm-dis prints it, was written for ThinLTO.
pub fn is_for_thin_lto(module: &str) -> bool {
    module.contains("\n^0 = module") && !module.contains("!\"ThinLTO\", i32 0}")
}

/// Where a function is in a printed module, from `define` to the end of the line of its closing brace.
pub fn definition_in(module: &str, function: &str) -> Option<Range<usize>> {
    let starts = module
        .match_indices("define ")
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || module[..at].ends_with('\n'));
    let defines = |at: &usize| {
        Header(module[*at..].lines().next().unwrap_or_default())
            .defined_symbol()
            .is_some_and(|it| it == function)
    };
    let start = starts.into_iter().find(defines)?;
    Some(start..start + module[start..].find("\n}\n")? + "\n}\n".len())
}

/// Whether the text is a file of llc's, with machine IR.
pub fn is_mir(text: &str) -> bool {
    text.lines()
        .find(|line| !line.starts_with('#') && !line.trim().is_empty())
        .is_some_and(|line| line.trim_end() == "--- |")
}

pub const CONSTRUCTORS: &str = "llvm.global_ctors";

/// What a line at the top of printed IR can start with, besides a comment.
const IR_STARTS: [&str; 11] = [
    "source_filename",
    "target ",
    "module asm",
    "define ",
    "declare ",
    "attributes #",
    "@",
    "%",
    "$",
    "!",
    "^",
];

/// Scripts and Makefiles can start with a sigil too, so a symbol needs its ` = `.
pub fn is_ir(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    let is_definition = |line: &str| line.starts_with(char::is_alphabetic) || line.contains(" = ");
    let starts_ir = |line: &str| IR_STARTS.iter().any(|start| line.starts_with(start)) && is_definition(line);
    lines.next().is_none_or(|line| starts_ir(line) && (!line.starts_with("define ") || line.contains('@')))
}
