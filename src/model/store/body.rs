//! A function's blocks, in a form that can be matched from one step to another.

use std::ops::Range;

use anyhow::Result;

use super::{EntityKind, IrStore};
use crate::ir::references::Sigil;
use crate::ir::side::Side;

pub struct BodyLine {
    /// With lasting numbers, so renumbering leaves it as it is.
    pub lasting: String,
    /// As LLVM prints it.
    pub text: String,
}

pub struct BodyBlock {
    /// Its name or its lasting number.
    pub key: String,
    /// As a branch names it: `%7`.
    pub name: String,
    pub lines: Vec<BodyLine>,
}

impl IrStore {
    /// Empty if the function has no body on that side. This reads the store.
    pub fn blocks_of(&self, function: &str, versions: &Range<u32>, side: Side) -> Result<Vec<BodyBlock>> {
        let text = self.lowest_text(function, versions, side)?.unwrap_or_default();
        if self.has_machine_ir(function, versions, side) {
            return Ok(machine_blocks(&text));
        }
        let entity = self.find(EntityKind::Function, function);
        let version = entity.and_then(|entity| self.latest(entity, side.moment(versions)));
        let items = version.map(|version| self.items(version)).transpose()?.unwrap_or_default();
        let Some((header, body)) = items.split_first() else { return Ok(Vec::new()) };
        let is_filled = |line: &&str| !line.is_empty();
        let mut printed = text.lines().filter(is_filled).skip(header.lines().filter(is_filled).count());
        let mut blocks: Vec<BodyBlock> = Vec::new();
        for line in body.iter().flat_map(|item| item.lines()).filter(is_filled) {
            if let Some(label) = line.strip_prefix('%') {
                // LLVM prints no label for an unnamed entry, whose number follows the arguments'.
                let name = match blocks.is_empty() && label.starts_with('#') {
                    true => format!("%{}", Sigil::LastingLocal.find(header).count()),
                    false => format!("%{}", label_name(printed.next().unwrap_or_default())),
                };
                blocks.push(BodyBlock { key: label_name(label).into(), name, lines: Vec::new() });
            } else if let Some((block, text)) = blocks.last_mut().zip(printed.next()).filter(|_| line != "}")
            {
                block.lines.push(BodyLine { lasting: line.into(), text: text.into() });
            }
        }
        Ok(blocks)
    }
}

/// A block starts with a line such as `bb.3.for.cond:`, and is known by its number.
fn machine_blocks(text: &str) -> Vec<BodyBlock> {
    let mut blocks: Vec<BodyBlock> = Vec::new();
    for line in text.lines() {
        if let Some(label) = line.strip_prefix("bb.") {
            let name =
                format!("%bb.{}", label.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default());
            blocks.push(BodyBlock { key: name.clone(), name, lines: Vec::new() });
        } else if let Some(block) =
            blocks.last_mut().filter(|_| line.starts_with(' ') && !line.trim().is_empty())
        {
            block.lines.push(BodyLine { lasting: line.into(), text: line.into() });
        }
    }
    blocks
}

/// What stands before the colon. A quoted name may hold colons itself.
fn label_name(label: &str) -> &str {
    let closing_quote = label.strip_prefix('"').and_then(|inside| inside.find('"')).map_or(0, |at| at + 1);
    label[closing_quote..].find(':').map_or(label, |colon| &label[..closing_quote + colon])
}

/// How many lines of LLVM's text a function's item takes. All but the first label bring a blank line.
pub fn line_count(index: usize, item: &str) -> usize {
    match item.starts_with('%') {
        true if index == 1 && item.starts_with("%#") => 0,
        true if item.contains('\t') => 2,
        _ => item.matches('\n').count() + 1,
    }
}
