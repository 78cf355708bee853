//! Replays a function's versions, and keeps each item's authors.

use std::ops::Deref;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use super::{Authors, earlier_run, lineage};
use crate::analysis::author::Author;
use crate::base::job::{Cancelled, Job};
use crate::base::limits;
use crate::ir::instruction::Instruction;
use crate::model::store::{Edit, Effect, Entity};
use crate::model::trace::Trace;

pub type Item = Rc<str>;

/// The function's items once `moment` versions exist, and their authors.
pub fn replay(
    trace: &Trace,
    run: usize,
    entity: &Entity,
    moment: u32,
    job: &Job,
) -> Result<(Vec<Item>, Vec<Authors>)> {
    let (store, is_exact) = (&trace.runs[run].ir, trace.runs[run].notes.exact_identity);
    let (mut items, mut authors) = (Vec::<Item>::new(), Vec::<Authors>::new());
    let is_machine = entity.is_of_back_end();
    for (number, version) in store.history(entity).versions().take_while(|&(number, _)| number < moment) {
        ensure!(!job.is_cancelled(), Cancelled);
        let (next, mut parents) = apply(&items, store.edits_of(number)?)?;
        // Bookkeeping reads the same on both sides.
        if version.effect != Effect::Bookkeeping || next.len() != items.len() {
            if is_machine {
                lineage::complete_machine_ir(&items, &next, &mut parents);
            } else {
                lineage::complete(&items, &next, &mut parents, |item| {
                    !is_exact || Instruction(item).is_debug_record()
                });
            }
            let author = Author::of(trace, run, number, version);
            let moved = moved_between_blocks(&items, &next, &parents);
            let inherit = |index: usize| {
                let Some(old) = parents[index] else { return Authors::introduced_by(author) };
                let mut own = authors[old].clone();
                own.moves.extend(moved[index].then_some(author));
                match (&items[old], &next[index]) {
                    (before, after) if before == after => {}
                    (before, after) if lineage::shape(before) == lineage::shape(after) => {
                        own.operands_replaced = Some(author);
                    }
                    _ => (own.changed, own.operands_replaced) = (Some(author), None),
                }
                own
            };
            authors = (0..next.len()).map(inherit).collect();
            if author == Author::Input && !is_machine {
                earlier_run::inherit(trace, run, &entity.name, &next, &mut authors, job)?;
            }
        }
        items = next;
    }
    Ok((items, authors))
}

/// The new items, and the old index of each that the edits call an old one, kept or rewritten.
fn apply(items: &[Item], edits: Vec<Edit>) -> Result<(Vec<Item>, Vec<Option<usize>>)> {
    const DAMAGED: &str = "the trace's IR is damaged";
    let (mut next, mut parents, mut rewritten) = (Vec::new(), Vec::new(), None);
    for edit in edits {
        match edit {
            Edit::Add(text) => {
                next.push(text.into());
                parents.push(rewritten.take());
            }
            Edit::Keep { start, count: 0 } => {
                ensure!((start as usize) < items.len(), DAMAGED);
                rewritten = Some(start as usize);
            }
            Edit::Keep { start, count } => {
                let kept = start as usize..start as usize + count as usize;
                next.extend_from_slice(items.get(kept.clone()).context(DAMAGED)?);
                parents.extend(kept.map(Some));
            }
        }
        limits::ENTITY_LINES.check(next.len())?;
    }
    Ok((next, parents))
}

/// Whether each new item is an old instruction in another block. One that went along with its block's
/// terminator has not moved: the block was only split or merged.
pub fn moved_between_blocks<T: Deref<Target = str>>(
    old: &[T],
    new: &[T],
    parents: &[Option<usize>],
) -> Vec<bool> {
    let (old_blocks, new_blocks) = (block_starts(old), block_starts(new));
    let mut heirs = vec![None; old.len()];
    for (index, parent) in parents.iter().enumerate() {
        parent.iter().for_each(|&parent| heirs[parent] = Some(index));
    }
    // At the index of each old label: the new block that has that block's last instruction.
    let mut terminator_blocks = vec![None; old.len()];
    for index in (0..old.len()).filter(|&index| old[index].starts_with(' ')) {
        terminator_blocks[old_blocks[index]] = heirs[index].map(|heir| new_blocks[heir]);
    }
    let has_moved = |index: usize| {
        let (from, to) = (old_blocks[parents[index]?], new_blocks[index]);
        Some(
            heirs[from] != Some(to)
                && terminator_blocks[from] != Some(to)
                && Instruction(&new[index]).is_code(),
        )
    };
    (0..new.len()).map(|index| has_moved(index).unwrap_or(false)).collect()
}

/// The index of the label above each item.
fn block_starts<T: Deref<Target = str>>(items: &[T]) -> Vec<usize> {
    let mut label = 0;
    let start = |(index, item): (usize, &T)| {
        label = if item.starts_with('%') || item.starts_with("bb.") { index } else { label };
        label
    };
    items.iter().enumerate().map(start).collect()
}
