//! Pairs the instructions that a compiler wrote with those that llvm-objdump reads in the linked program.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::is_instruction;

/// An assembler adds or drops these, or writes them on a line of their own.
const FILLERS: [&str; 13] = [
    "lock", "rep", "repne", "data16", "rex64", "addr32", "notrack", "nop", "nopw", "nopl", "cs", "int3",
    "hint",
];

pub struct Pairing {
    /// For each linked instruction: its address, and the index of its line in the compiler's assembly.
    lines: Vec<(u64, u32)>,
    /// The part of the instructions that are the same on both sides.
    pub agreement: f64,
}

/// The words of an instruction, without its comment and its prefixes. Empty for padding.
fn words(text: &str) -> Vec<&str> {
    let end = ["# ", "//", " <", " @ "].iter().filter_map(|mark| text.find(mark)).min().unwrap_or(text.len());
    let all =
        text[..end].split(|c: char| !c.is_alphanumeric() && !"_.-@".contains(c)).filter(|it| !it.is_empty());
    let mut all = all.peekable();
    while let Some(filler) = all.next_if(|word| FILLERS.contains(word)) {
        if filler.starts_with("nop") {
            return Vec::new();
        }
    }
    all.collect()
}

/// `rep bsf` is read as `tzcnt`.
fn operation<'a>(words: &[&'a str]) -> &'a str {
    if words[0].starts_with("tzcnt") || words[0].starts_with("bsf") { "bsf" } else { words[0] }
}

fn is_same_word(written: &str, linked: &str) -> bool {
    // One side may give a number its sign.
    let numbers = written.parse::<i128>().ok().zip(linked.parse::<i128>().ok());
    written == linked
        || numbers.is_some_and(|(a, b)| [8, 16, 32, 64].iter().any(|bits| a.abs_diff(b) == 1 << bits))
}

impl Pairing {
    pub fn new<'a>(written: impl Iterator<Item = &'a str>, linked: &[(u64, &str)]) -> Self {
        let written = (0..).zip(written).filter(|(_, line)| is_instruction(line));
        let written: Vec<(u32, Vec<&str>)> =
            written.map(|(index, line)| (index, words(line))).filter(|it| !it.1.is_empty()).collect();
        let linked =
            linked.iter().map(|(address, text)| (*address, words(text))).filter(|it| !it.1.is_empty());
        let linked = linked.collect_vec();
        let (old, new) =
            (written.iter().map(|it| operation(&it.1)), linked.iter().map(|it| operation(&it.1)));
        // A linker mostly puts one instruction in the place of another.
        let stretches = match written.len() == linked.len() {
            true => vec![DiffOp::Equal { old_index: 0, new_index: 0, len: written.len() }],
            false => capture_diff_slices(Algorithm::Myers, &old.collect_vec(), &new.collect_vec()),
        };
        let known: FxHashSet<&str> = linked.iter().flat_map(|(_, words)| words.iter().copied()).collect();
        let is_symbol = |word: &&str| word.parse::<i128>().is_err() && !known.contains(word);
        let (mut lines, mut agreeing) = (Vec::new(), 0);
        for stretch in stretches.iter().filter(|_| !written.is_empty()) {
            let (old, new) = (stretch.old_range(), stretch.new_range());
            for (offset, (address, read)) in linked[new].iter().enumerate() {
                let place = (old.start + offset).min(old.end.saturating_sub(1).max(old.start));
                let (line, own) = &written[place.min(written.len() - 1)];
                lines.push((*address, *line));
                let is_same = operation(own) == operation(read)
                    && own.len() == read.len()
                    && own[1..].iter().zip(&read[1..]).all(|(a, b)| is_same_word(a, b));
                let is_relocated = own[1..].iter().any(is_symbol)
                    && (operation(own) == operation(read) || own.iter().any(|word| word.contains('@')));
                agreeing += usize::from(offset < old.len() && (is_same || is_relocated));
            }
        }
        Self { lines, agreement: agreeing as f64 / written.len().max(linked.len()).max(1) as f64 }
    }

    /// Padding belongs to the instruction after it.
    pub fn line_at(&self, address: u64) -> Option<u32> {
        let next = self.lines.partition_point(|(own, _)| *own < address);
        self.lines.get(next).or(self.lines.last()).map(|(_, line)| *line)
    }
}

/// The address and the text of each instruction that llvm-objdump has printed.
pub fn disassembled(printed: &str) -> Vec<(u64, &str)> {
    let lines = printed.lines().filter_map(|line| line.split_once(':'));
    let read =
        lines.filter_map(|(address, text)| Some((u64::from_str_radix(address.trim_start(), 16).ok()?, text)));
    read.sorted_by_key(|(address, _)| *address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRITTEN: &str = "f:\n\tmovq\tg@GOTPCREL(%rip), %rax\n\tmovl\t$-1, %ecx # imm\n\t.p2align\t4\n.LBB0_1:\n\
        \tlock\t\taddl\t%ecx, (%rax)\n\tjne\t.LBB0_1\n\tretq";
    const LINKED: &str = "0000000000001000 <f>:\n    1000: \tleaq\t80(%rip), %rax  # 0x1057 <g>\n\
        1007: \tmovl\t$4294967295, %ecx\n 100c: \tnopl\t(%rax)\n 1010: \tlock\n 1011: \taddl\t%ecx, (%rax)\n\
        1013: \tjne\t0x1010 <f+0x10>\n 1015: \tretq";

    #[test]
    fn padding_prefixes_and_relaxed_loads_are_no_difference_but_an_operand_is() {
        let pairing = Pairing::new(WRITTEN.lines(), &disassembled(LINKED));
        assert_eq!(pairing.agreement, 1.0);
        assert_eq!([0x1000, 0x100c, 0x1010, 0x1015].map(|at| pairing.line_at(at).unwrap()), [1, 5, 5, 7]);
        assert_eq!(Pairing::new(WRITTEN.replace("-1", "-2").lines(), &disassembled(LINKED)).agreement, 0.8);
        assert_eq!(
            Pairing::new(WRITTEN.replace("addl", "subl").lines(), &disassembled(LINKED)).agreement,
            0.8
        );
    }
}
