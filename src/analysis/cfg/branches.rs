//! Reads the edges of one side from its blocks' last instructions.

use std::collections::{BTreeMap, HashMap};

use super::grid::Walk;
use crate::ir::token::{Class, tokens};
use crate::model::store::BodyBlock;

pub struct Branch {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub is_back: bool,
}

/// One for each pair of blocks, however many cases lead from the one to the other.
pub fn of(blocks: &[BodyBlock]) -> Vec<Branch> {
    let indices: HashMap<&str, usize> = blocks.iter().map(|block| block.name.as_str()).zip(0..).collect();
    let mut labels: BTreeMap<(usize, usize), Vec<&str>> = BTreeMap::new();
    let mut successors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        for (target, label) in targets(block) {
            let Some(&to) = indices.get(target) else { continue };
            labels.entry((from, to)).or_default().push(label);
            successors[from].push(to);
        }
    }
    let walk = Walk::new(&successors);
    let branch = |((from, to), mut labels): (_, Vec<&str>)| {
        labels.dedup();
        Branch { from, to, label: labels.join(", "), is_back: walk.retreats(from, to) }
    };
    labels.into_iter().map(branch).collect()
}

/// Each block that is named after the word `label`, and when control goes there.
fn targets(block: &BodyBlock) -> Vec<(&str, &str)> {
    if let Some(listed) = block.lines.first().and_then(|line| line.text.strip_prefix("  successors: ")) {
        return machine_targets(listed);
    } else if block.name.starts_with("%bb.") && block.key == block.name {
        return Vec::new();
    }
    let (mut targets, mut opcode) = (Vec::new(), "");
    let first_line = block.lines.iter().rposition(|line| starts_instruction(&line.text)).unwrap_or(0);
    for line in &block.lines[first_line..] {
        let words: Vec<_> = tokens(&line.text).filter(|token| token.class != Class::Plain).collect();
        for (index, word) in words.iter().enumerate() {
            if word.class == Class::Opcode && opcode.is_empty() {
                opcode = word.text;
            }
            if word.class != Class::Label || index == 0 {
                continue;
            }
            let before_label = index.checked_sub(2).map_or("", |at| words[at].text);
            let label = match (opcode, targets.len()) {
                ("br", 0) if before_label == "br" => "",
                ("br", 0) => "true",
                ("br", _) => "false",
                ("switch" | "callbr", 0) => "default",
                ("switch", _) => before_label,
                _ if before_label == "unwind" => "unwind",
                ("invoke", _) => "normal",
                ("callbr" | "indirectbr", _) => "indirect",
                ("catchswitch", _) => "handler",
                _ => "",
            };
            targets.push((word.text, label));
        }
    }
    targets
}

/// `%bb.1(0x40000000), %bb.2(0x40000000); %bb.1(50.00%), %bb.2(50.00%)`, or only the names.
fn machine_targets(listed: &str) -> Vec<(&str, &str)> {
    let readable = listed.rsplit("; ").next().unwrap_or_default();
    let targets = readable
        .split(", ")
        .map(|target| target.trim_end_matches(')').split_once('(').unwrap_or((target, "")));
    targets.map(|(name, chance)| (name, if chance == "100.00%" { "" } else { chance })).collect()
}

/// A switch's cases and an invoke's destinations are on lines of their own, further in.
fn starts_instruction(line: &str) -> bool {
    !line.starts_with("   ") && !line.starts_with("  ]")
}
