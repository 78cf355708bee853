//! Reads lines of assembly, for any target.

mod blocks;
pub mod directives;
pub mod linked;

pub use blocks::Blocks;

/// The labels that start with their function's number in the module.
const NUMBERED_LABELS: [&str; 5] = ["LBB", "LCPI", "LJTI", "Lfunc_begin", "Lfunc_end"];

/// As against a label, a directive, a comment or a prefix of x86. NVPTX puts a predicate first.
pub fn is_instruction(line: &str) -> bool {
    let statement = line.strip_prefix('\t').unwrap_or_default().trim_start();
    let is_prefix = matches!(statement, "data16" | "rex64" | "lock" | "rep" | "repne");
    statement.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_prefix
        || ["@%", "@!"].iter().any(|it| statement.starts_with(it))
}

/// Without the directives for unwinding, and with labels that do not depend on the function's place.
pub fn plain_assembly(text: &str) -> String {
    let is_code = |line: &&str| !line.trim_start().starts_with(".cfi_") && !line.starts_with(".Ltmp");
    let unnumbered = |line: String, label: &&str| {
        let mut pieces = line.split(label);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces
            .fold(first, |text, piece| text + label + piece.trim_start_matches(|c: char| c.is_ascii_digit()))
    };
    text.lines()
        .filter(is_code)
        .map(|line| NUMBERED_LABELS.iter().fold(line.into(), unnumbered) + "\n")
        .collect()
}

/// How many instructions name the symbol.
pub fn mentions<'a>(lines: impl IntoIterator<Item = &'a str>, is_symbol: impl Fn(&str) -> bool) -> usize {
    let names = |line: &str| line.split(|c: char| !c.is_alphanumeric() && c != '_').skip(2).any(&is_symbol);
    lines.into_iter().filter(|line| is_instruction(line) && names(line)).count()
}

/// Each line as a reader wants it: an instruction, or a label that is used. The others are `None`.
pub fn essentials(function: &str, lines: &[&str]) -> Vec<Option<String>> {
    let is_in_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    let is_table = |line: &str| line.starts_with("\t.long") || line.starts_with("\t.quad");
    let operands = lines.iter().filter(|line| is_instruction(line) || is_table(line));
    let named: std::collections::HashSet<&str> =
        operands.flat_map(|line| line.split(|c| !is_in_name(c))).chain([function]).collect();
    let essential = |line: &&str| match is_instruction(line) {
        true => Some(aligned(line)),
        false => line
            .split_once(':')
            .filter(|(label, _)| named.contains(label))
            .map(|(label, _)| format!("{label}:")),
    };
    lines.iter().map(essential).collect()
}

/// LLVM pads a comment far to the right.
fn aligned(instruction: &str) -> String {
    let (opcode, operands) = instruction.trim().split_once(['\t', ' ']).unwrap_or((instruction.trim(), ""));
    format!("\t{opcode:<9} {}", operands.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// `divl` of an instruction.
pub fn operation(instruction: &str) -> &str {
    instruction.split_whitespace().next().unwrap_or_default()
}

pub fn is_call(instruction: &str) -> bool {
    operation(instruction).starts_with("call")
        || ["bl", "blr", "blx", "jal", "jalr"].contains(&operation(instruction))
}

/// A `lea` for a move between two general registers of x86, and any other instruction as it is.
pub fn without_move(instruction: &str) -> String {
    match instruction.split([' ', '\t', ',']).filter(|it| !it.is_empty()).collect::<Vec<_>>()[..] {
        [name @ ("movl" | "movq"), from, to, ..]
            if [from, to].iter().all(|it| it.starts_with("%r") || it.starts_with("%e")) =>
        {
            format!("lea{} ({from}), {to}", &name[3..])
        }
        _ => instruction.into(),
    }
}

/// On x86 and AArch64, with a condition or without.
pub fn is_jump(instruction: &str) -> bool {
    let name = operation(instruction);
    ["b", "br"].contains(&name) || ["j", "b.", "cb", "tb"].iter().any(|start| name.starts_with(start))
}

/// In AT&T syntax, an operand in memory has brackets, and only a move does not read its last one.
pub fn is_load(instruction: &str) -> bool {
    let (name, operands) =
        (operation(instruction), instruction.split('#').next().unwrap_or_default().trim_end());
    let starts = |all: &[&str]| all.iter().any(|start| name.starts_with(start));
    match operands.contains('%') {
        true => {
            operands.contains('(')
                && !starts(&["lea"])
                && (!operands.ends_with(')') || !starts(&["mov", "vmov", "set"]))
        }
        false => starts(&["ld", "lw", "lh", "lb", "fl", "vl"]),
    }
}

/// A remainder or a square root takes the same unit.
pub fn is_division(instruction: &str) -> bool {
    ["div", "sqrt"].iter().any(|part| operation(instruction).contains(part))
        || operation(instruction).starts_with("rem")
}

/// The words among an instruction's operands that may be symbols.
pub fn named_symbols(instruction: &str) -> impl Iterator<Item = &str> {
    let words = instruction.split(|c: char| !c.is_alphanumeric() && !"_.$%".contains(c));
    words.filter(|word| word.starts_with(|c: char| c.is_alphabetic() || c == '_')).skip(1)
}
