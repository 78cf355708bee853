//! A function's control-flow graph on both sides of a step, as one graph with the changes marked.

mod block;
mod branches;
pub mod export;
mod grid;
pub mod layout;
mod route;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::base::text::{count, number};
use crate::ir::debug_info::is_debug_instruction;
use crate::ir::instruction::Instruction;
use crate::ir::side::Side;
use crate::model::store::BodyBlock;
use crate::model::trace::StepRef;
pub use block::{Block, Line};
use branches::Branch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Unchanged,
    Changed,
    Removed,
    Added,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Added => "added",
        }
    }

    /// Whether the block or edge exists on a side. `None` stands for both sides at once.
    pub fn is_on(self, side: Option<Side>) -> bool {
        !matches!((self, side), (Self::Added, Some(Side::Before)) | (Self::Removed, Some(Side::After)))
    }
}

/// All the branches from one block to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub status: Status,
    /// It closes a cycle: after the step, or before it if it was removed.
    pub is_back: bool,
    /// Before and after.
    labels: [String; 2],
}

impl Edge {
    /// `true`, `1, 2`, `unwind`; or `true → false` for a label that changed.
    pub fn label(&self, side: Option<Side>) -> String {
        let [before, after] = &self.labels;
        let spelled = |label: &str| if label.is_empty() { "always".to_owned() } else { label.to_owned() };
        match (side, self.status) {
            (Some(Side::Before), _) | (None, Status::Removed) => before.clone(),
            (None, Status::Changed) => format!("{} → {}", spelled(before), spelled(after)),
            _ => after.clone(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Those after the step in their order, then the removed ones.
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

impl Graph {
    /// Of one side, or of both. This reads the store: call it off the window's thread.
    pub fn read(step: StepRef, function: &str, side: Option<Side>) -> Result<Self> {
        Self::read_with(step, function, side, true, |_| Ok(()))
    }

    /// Both sides, with each line's source location spelled out, and symbols by their brief names.
    #[cfg(feature = "gui")]
    pub fn with_source_lines(step: StepRef, function: &str, has_debug_records: bool) -> Result<Self> {
        let mut locations = super::locations::Locations::at(step.run, step.versions.end);
        Self::read_with(step, function, None, has_debug_records, |text| {
            super::source_lines::spelled(text, &mut locations)
                .map(|new| *text = crate::ir::demangle::with_brief_symbols(&new))
        })
    }

    fn read_with(
        step: StepRef,
        function: &str,
        side: Option<Side>,
        has_debug_records: bool,
        mut edit: impl FnMut(&mut String) -> Result<()>,
    ) -> Result<Self> {
        let mut blocks = |own: Side| {
            step.ensure_sight_of(function, side.unwrap_or(own))?;
            let mut blocks = step.run.ir.blocks_of(function, &step.versions, side.unwrap_or(own))?;
            for block in blocks.iter_mut().filter(|_| !has_debug_records) {
                block.lines.retain(|line| {
                    !Instruction(&line.text).is_for_debugger() && !is_debug_instruction(&line.text)
                });
            }
            blocks.iter_mut().flat_map(|block| &mut block.lines).try_for_each(|line| edit(&mut line.text))?;
            anyhow::Ok(blocks)
        };
        Ok(Self::new(&blocks(Side::Before)?, &blocks(Side::After)?))
    }

    fn new(before: &[BodyBlock], after: &[BodyBlock]) -> Self {
        let mut indices: HashMap<&str, usize> = HashMap::new();
        let mut pairs: Vec<[Option<&BodyBlock>; 2]> = Vec::new();
        let mut branches: BTreeMap<(usize, usize), [Option<Branch>; 2]> = BTreeMap::new();
        for (side, blocks) in [(1, after), (0, before)] {
            for block in blocks {
                let index = *indices.entry(&block.key).or_insert(pairs.len());
                pairs.resize(pairs.len().max(index + 1), [None; 2]);
                pairs[index][side] = Some(block);
            }
            for branch in branches::of(blocks) {
                let [from, to] = [branch.from, branch.to].map(|block| indices[blocks[block].key.as_str()]);
                branches.entry((from, to)).or_default()[side] = Some(branch);
            }
        }
        let edge = |((from, to), sides): (_, [Option<Branch>; 2])| {
            let status = match &sides {
                [None, _] => Status::Added,
                [_, None] => Status::Removed,
                [Some(old), Some(new)] if old.label != new.label => Status::Changed,
                _ => Status::Unchanged,
            };
            let is_back = sides.iter().flatten().last().is_some_and(|branch| branch.is_back);
            let labels = sides.map(|branch| branch.map(|branch| branch.label).unwrap_or_default());
            Edge { from, to, status, is_back, labels }
        };
        let blocks = pairs.into_iter().map(|[before, after]| Block::new(before, after)).collect();
        Self { blocks, edges: branches.into_iter().map(edge).collect() }
    }

    /// `12 blocks: 1 changed, 2 removed`.
    pub fn summary(&self) -> String {
        let with = |status| self.blocks.iter().filter(|block| block.status == status).count();
        let changes = [Status::Changed, Status::Added, Status::Removed].into_iter();
        let changes = changes.filter(|&status| with(status) > 0);
        let changes: Vec<_> =
            changes.map(|status| format!("{} {}", number(with(status)), status.name())).collect();
        let total = count(self.blocks.len(), "block");
        if changes.is_empty() { total } else { format!("{total}: {}", changes.join(", ")) }
    }
}

/// The functions with a body that a step changed, and then the others that it ran on.
pub fn functions_of(step: StepRef<'_>) -> [Vec<&str>; 2] {
    let has_body = |name: &&str| {
        let (ir, versions) = (&step.run.ir, &step.versions);
        Side::BOTH
            .into_iter()
            .any(|side| ir.is_defined(name, versions, side) || ir.has_machine_ir(name, versions, side))
    };
    let changed: Vec<_> = step.changed_functions().into_iter().filter(has_body).collect();
    let known: std::collections::HashSet<_> = changed.iter().copied().collect();
    let others = step.given_functions().into_iter().filter(|name| !known.contains(name)).filter(has_body);
    [changed, others.collect()]
}
