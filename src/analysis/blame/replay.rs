//! Replays a function's versions, and keeps each item's authors.

use std::rc::Rc;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Authors, earlier_run};
use crate::analysis::author::Author;
use crate::base::job::{Cancelled, Job};
use crate::ir::instruction::Instruction;
use crate::ir::lineage;
use crate::model::store::{Effect, Entity, Replay};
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
    let (mut replay, mut authors) = (Replay::<Item>::default(), Vec::<Authors>::new());
    let is_machine = entity.is_of_back_end();
    for (number, version) in store.history(entity).versions().take_while(|&(number, _)| number < moment) {
        ensure!(!job.is_cancelled(), Cancelled);
        replay.apply(store.edits_of(number)?, |text| Ok(text.into()))?;
        let change = replay.change();
        let (items, next) =
            (change.old_items().map(|it| &**it).collect_vec(), replay.items().map(|it| &**it).collect_vec());
        let mut parents = change.parents();
        // Bookkeeping reads the same on both sides.
        if store.is_mlir() {
            authors = super::mlir::after(
                [&items, &next],
                &parents,
                &authors,
                Author::of(trace, run, number, version),
            );
        } else if version.effect != Effect::Bookkeeping || next.len() != items.len() {
            if is_machine {
                lineage::complete_machine_ir(&items, &next, &mut parents);
            } else {
                lineage::complete(&items, &next, &mut parents, |item| {
                    !is_exact || Instruction(item).is_debug_record()
                });
            }
            let author = Author::of(trace, run, number, version);
            let moved = lineage::moved_between_blocks(&items, &next, &parents);
            let inherit = |index: usize| {
                let Some(old) = parents[index] else { return Authors::introduced_by(author) };
                let mut own = authors[old].clone();
                own.moves.extend(moved[index].then_some(author));
                match (items[old], next[index]) {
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
    }
    Ok((replay.items().cloned().collect(), authors))
}
