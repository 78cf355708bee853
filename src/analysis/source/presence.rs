//! Counts each line's instructions, and finds the step after which a function has none of them.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::answer::{Disappearance, LineFacts, Remains};
use super::changes::{Body, Change, Item};
use super::note::{Kind, Note};
use super::reader::{Reader, at_step};
use super::successors::{Successor, Successors, title};
use crate::analysis::locations::{LineKey, Location};
use crate::ir::demangle::brief_name;
use crate::ir::instruction::Opcode;
use crate::model::trace::StepRef;

#[derive(Default)]
pub struct Presence {
    /// By entity: how many instructions of each line it has that are no scaffolding.
    counts: FxHashMap<u32, FxHashMap<LineKey, u32>>,
    lines: FxHashMap<LineKey, (Arc<str>, LineFacts)>,
}

/// The user's lines that an item counts for.
fn lines_of<'a>(item: &'a Item, reader: &Reader) -> impl Iterator<Item = &'a Location> {
    let location = item.location.as_ref().filter(|_| item.instruction().is_code());
    location.into_iter().flat_map(|at| at.own_lines()).filter(|at| reader.scope.has(at))
}

impl Presence {
    pub fn observe(&mut self, change: &Change, reader: &mut Reader) {
        let counts = self.counts.entry(change.version.entity).or_default();
        let is_relocated = |(old, new): &&(&Item, &Item)| {
            old.location.as_ref().map(Arc::as_ptr) != new.location.as_ref().map(Arc::as_ptr)
        };
        let relocated = || change.rewritten.iter().filter(is_relocated);
        for item in change.added.iter().chain(relocated().map(|pair| &pair.1)) {
            for at in lines_of(item, reader) {
                let count = counts.entry(at.key()).or_insert_with(|| {
                    let (_, facts) = self
                        .lines
                        .entry(at.key())
                        .or_insert_with(|| (at.file.path.clone(), LineFacts::default()));
                    facts.holders.insert(change.function.into(), false);
                    0
                });
                *count += u32::from(!item.instruction().is_scaffolding());
            }
        }
        let lost =
            change.removed.iter().map(|item| (item, false)).chain(relocated().map(|pair| (&pair.0, true)));
        let (successors, mut gone) = (Successors::new(change), Vec::new());
        for (item, is_kept) in
            lost.filter(|(item, _)| item.location.is_some() && !item.instruction().is_scaffolding())
        {
            for at in lines_of(item, reader) {
                let count = counts.entry(at.key()).or_default();
                *count = count.saturating_sub(1);
                if *count == 0 && reader.run.notes.exact_identity {
                    gone.extend(disappearance((item, at), is_kept, change, &successors, reader));
                }
            }
        }
        reader.part.disappearances.append(&mut gone);
    }

    pub fn count_final(
        &mut self,
        function: &str,
        items: &[&Item],
        body: &Body,
        reader: &mut Reader,
    ) -> Result<()> {
        let (mut left, mut path, nesting) = (Vec::new(), None, body.nesting());
        for (block, item) in body.instructions() {
            for at in lines_of(item, reader) {
                let Some((_, facts)) = self.lines.get_mut(&at.key()) else { continue };
                facts.instructions += 1;
                facts.depth = facts.depth.max(nesting.depth_of(block.index()));
                facts.working += u32::from(!item.instruction().is_scaffolding());
                facts.holders.get_mut(function).into_iter().for_each(|has_some| *has_some = true);
                if reader.scope.line.is_some() {
                    left.push(item.instruction().bare());
                    path = Some(Arc::clone(&at.file.path));
                }
            }
        }
        if let Some(path) = path {
            let texts: Vec<&str> = items.iter().map(|item| &*item.text).collect();
            let text = reader.run.ir.printed(&left, &texts, u32::MAX)?;
            reader.part.remains.push(Remains {
                function: function.into(),
                is_machine_code: false,
                line: reader.scope.line.unwrap_or_default(),
                text,
                path,
            });
        }
        Ok(())
    }

    pub fn finish(self, reader: &mut Reader) {
        let lines = self.lines.into_iter().map(|((_, line), (path, facts))| ((path, line), facts));
        reader.part.lines.extend(lines);
    }
}

/// `is_kept` says that the instruction only lost this location.
fn disappearance(
    (item, at): (&Item, &Location),
    is_kept: bool,
    change: &Change,
    successors: &Successors,
    reader: &Reader,
) -> Option<Disappearance> {
    let step = reader.step(change.version.step);
    let is_of = |class: &str| step.is_some_and(|step: StepRef| step.pass().class.contains(class));
    let inlines = step.is_some_and(|step| step.pass().inlines());
    let is_with_function = change.drops_body(inlines);
    // In one function's own answer, its deletion says nothing of the copies that were inlined.
    if is_with_function && reader.scope.functions.is_some() {
        return None;
    }
    let opcode = item.instruction().opcode();
    let is_in_memory = matches!(
        opcode,
        Opcode::Load | Opcode::Store | Opcode::BitCast | Opcode::GetElementPtr | Opcode::Call
    );
    // Registers and vectors do the work of several lines under the location of one.
    let is_in_register = (is_of("SROA") || is_of("Promote")) && is_in_memory || is_of("Vectoriz");
    let is_bare_twin = |other: &Item| {
        other.own().is_none() && other.instruction().opcode_name() == item.instruction().opcode_name()
    };
    let is_merged = || change.gained().any(is_bare_twin);
    let successor = (!is_with_function && !is_in_register && !is_kept).then(|| successors.of(item)).flatten();
    let has_bare_successor = matches!(successor, Some(Successor::Instruction(next)) if is_bare_twin(next));
    let lives_on = !is_with_function
        && (is_kept || is_in_register || has_bare_successor || successor.is_none() && is_merged());
    let message = match &successor {
        _ if lives_on => String::new(),
        _ if is_with_function && inlines => {
            format!(
                "`{}` was inlined at every call, and no copy needed the line.",
                brief_name(change.function)
            )
        }
        _ if is_with_function => {
            format!("The line went with `{}`, which was deleted.", brief_name(change.function))
        }
        Some(next) => format!(
            "No instruction of the line is left: replaced the last, {}.",
            successors.describe(item, next)
        ),
        None if inlines && item.instruction().is_call() => {
            format!("No instruction of the line is left: inlined {}, which brought none.", title(item))
        }
        None => format!("No instruction of the line is left: deleted the last, {}.", title(item)),
    };
    let note = Note::new(Kind::Removed, item.location.as_ref()?, change.function, message)?;
    let (path, line, column) = (Arc::clone(&at.file.path), at.line, at.column);
    // A line whose value is now computed with another's has not lost its effect.
    let minor = matches!(successor, Some(Successor::Instruction(_) | Successor::Unknown))
        && !matches!(opcode, Opcode::Load | Opcode::Call);
    // A branch may have become a select or a switch.
    let minor = minor || is_of("SimplifyCFG") && matches!(opcode, Opcode::Br | Opcode::Switch);
    let note = Note { path, line, column, minor, inferred: successor.is_some(), ..note };
    Some(Disappearance { note: at_step(note, step), is_with_function, lives_on })
}
