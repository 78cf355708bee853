//! The notes on run-time checks that remain, and on those that were removed.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::{Body, Change, Item};
use super::note::{Kind, Note};
use super::reader::Reader;
use crate::analysis::failures::Guarded;
use crate::analysis::language::Check;
use crate::analysis::locations::{LineKey, Location};
use crate::base::text::number;
use crate::ir::demangle::brief_name;
use crate::ir::function::Block;
use crate::ir::metadata::LoopHint;
use crate::model::trace::StepRef;

pub fn remaining(reader: &mut Reader, function: &str, body: &Body) -> Result<()> {
    let mut told = FxHashSet::default();
    for Guarded { check, call, guards } in reader.failures.all_in(body) {
        for &guard in guards.iter().filter(|&&guard| told.insert(guard)) {
            // LLVM merges calls that several branches lead to, and their locations with them.
            let mut witnesses = [Some(call), body.of_block(guard).last().copied()];
            witnesses.rotate_left(usize::from(guards.len() > 1));
            let Some(at) =
                witnesses.iter().flatten().find(|it| it.own().is_some()).and_then(|it| it.location.as_ref())
            else {
                continue;
            };
            let in_loop = body.cycle_of(guard).is_some();
            let is_in_remainder = in_loop && is_in_remainder(body, guard, reader)?;
            let place = match in_loop {
                true if is_in_remainder => " in the loop that ends a vectorised one",
                true => " in a loop",
                false => "",
            };
            let note = Note::new(
                Kind::CheckRemains,
                at,
                function,
                format!("The {} remains{place}.", check.title(at)),
            );
            let details = Vec::from_iter(
                call.instruction().callee().map(|callee| format!("It calls {}.", brief_name(&callee))),
            );
            let fix = fix_of(check, at).into();
            reader.add(
                note.map(|note| Note {
                    in_loop,
                    fix,
                    details,
                    subject: check.title(at),
                    minor: check.is_minor || is_in_remainder,
                    ..note
                }),
                None,
            );
        }
    }
    Ok(())
}

/// Of what throws `out_of_range`, only `at` has a twin without the check.
pub fn fix_of(check: Check, at: &Location) -> &'static str {
    match at.construct() == Some("at") {
        true => "Where the index is known to be in range, use `[]` in place of `at()`.",
        false => check.fix,
    }
}

/// The vectoriser marks the loop that it leaves for the last rounds. Only the nearest latch is asked.
fn is_in_remainder(body: &Body, guard: Block, reader: &mut Reader) -> Result<bool> {
    const NEAR: usize = 8;
    let onward =
        |&block: &Block| body.successors(block).find(|&next| body.cycle_of(next) == body.cycle_of(guard));
    let hints = |block: Block| body.of_block(block).last()?.instruction().loop_hints();
    let hints = std::iter::successors(Some(guard), onward).take(NEAR).find_map(hints);
    hints.map_or(Ok(false), |hints| reader.locations.tables.has_hint(hints, LoopHint::Vectorised))
}

/// An entity, a line, a column and what is checked there.
type Site = (u32, LineKey, u32, Check);

#[derive(Default)]
pub struct RemovedChecks<'a> {
    calls: FxHashMap<Site, u32>,
    /// The last step that gave a branch of this line a constant condition.
    decided: FxHashMap<(u32, LineKey), StepRef<'a>>,
    removed: Vec<(Site, Option<Note>, StepRef<'a>)>,
}

impl<'a> RemovedChecks<'a> {
    pub fn observe(&mut self, change: &Change, reader: &mut Reader<'a>) {
        let (entity, step) = (change.version.entity, reader.step(change.version.step));
        let site = |item: &Item| {
            item.own()
                .and_then(|own| Some((entity, own.key(), own.column, reader.failures.check(&item.text)?)))
        };
        let mut merged = FxHashSet::default();
        for item in change.gained() {
            if let (true, Some(own), Some(step)) = (item.instruction().is_constant_branch(), item.own(), step)
            {
                self.decided.entry((entity, own.key())).or_insert(step);
            }
            match site(item) {
                Some(site) if item.location.as_ref().is_some_and(|at| at.chain().all(|at| at.line > 0)) => {
                    *self.calls.entry(site).or_default() += 1
                }
                _ => merged.extend(reader.failures.check(&item.text)),
            }
        }
        let is_dropped = change.drops_body(step.is_some_and(|step| step.pass().inlines()));
        for (item, site @ (_, line, _, check)) in change.lost().filter_map(|item| Some((item, site(item)?))) {
            let Some(count) = self.calls.get_mut(&site).filter(|count| **count > 0) else { continue };
            *count -= 1;
            let (Some(step), Some(at)) =
                (step.filter(|_| *count == 0 && !is_dropped && !merged.contains(&check)), &item.location)
            else {
                continue;
            };
            let note = Note::new(
                Kind::Removed,
                at,
                change.function,
                format!("The {} was removed.", check.title(at)),
            );
            let decided = self.decided.remove(&(entity, line)).filter(|earlier| earlier.number < step.number);
            let details = decided.map(|it| {
                format!(
                    "Step {}, {}, made a branch of this line constant.",
                    number(it.number),
                    it.pass().name
                )
            });
            let note = note.map(|note| Note {
                details: Vec::from_iter(details),
                subject: check.title(at),
                minor: check.is_minor,
                ..note
            });
            self.removed.push((site, note, step));
        }
    }

    /// Inlining can bring a check back.
    pub fn finish(self, reader: &mut Reader) {
        for (site, note, step) in self.removed {
            if self.calls.get(&site).is_none_or(|&count| count == 0) {
                reader.add(note, Some(step));
            }
        }
    }
}
