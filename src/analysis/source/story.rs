//! What each step did to the instructions of a line.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::changes::{Change, Item};
use super::note::{Kind, Note};
use super::reader::Reader;
use super::successors::{Successor, Successors, title};
use crate::base::text::{count, list, list_some};
use crate::ir::demangle::brief_name;
use crate::ir::instruction::Opcode;
use crate::model::trace::StepRef;

pub fn observe(change: &Change, reader: &mut Reader) -> Result<()> {
    let Some(step) = reader.step(change.version.step).filter(|_| change.is_news()) else { return Ok(()) };
    let scope = reader.scope;
    let is_told = |item: &&Item| {
        item.own().is_some_and(|own| scope.has(own))
            && item.instruction().is_code()
            && !item.instruction().is_scaffolding()
    };
    let has_line = |item: &Item| {
        item.instruction().is_code()
            && item.location.as_ref().is_some_and(|at| at.chain().any(|at| scope.has(at)))
    };
    let moved = change.moved();
    let rewritten = change.rewritten.iter().filter(|(old, new)| old.text != new.text);
    let mut touched = change
        .added
        .iter()
        .chain(&change.removed)
        .chain(&moved)
        .chain(rewritten.flat_map(|pair| [&pair.0, &pair.1]));
    if scope.line.is_some() && touched.any(|item| has_line(item)) {
        reader.part.changing_steps.insert(step.number);
    }
    let is_inliner = step.pass().inlines();
    if !reader.run.notes.exact_identity || change.drops_body(is_inliner) {
        return Ok(());
    }
    let goal = if matches!(&*step.pass().class, "LICMPass" | "LNICMPass") {
        "out of the loop"
    } else {
        "to another block"
    };
    let mut teller = Teller { change, step, reader };
    teller.each_line(Kind::Moved, moved.iter().copied().filter(is_told), |items| {
        format!("Moved {} {goal}.", titles(items))
    })?;
    let has_lost_line = |(_, new): &&(&Item, &Item)| new.location.as_ref().is_none_or(|at| at.line == 0);
    let had_line = |item: &&Item| item.location.as_ref().is_some_and(|at| at.line > 0);
    let bare = change.rewritten.iter().filter(has_lost_line).map(|pair| pair.0).filter(had_line);
    teller.each_line(Kind::LocationLost, bare.filter(is_told), |items| {
        format!("Took the location from {}, so the line no longer counts that code.", titles(items))
    })?;
    if matches!(&*step.pass().class, "DSEPass" | "EarlyCSEPass") {
        teller.needless_stores(change.removed.iter().copied().filter(is_told));
    }
    if scope.line.is_none() {
        return Ok(());
    }
    let (added, removed) =
        (change.added.iter().copied().filter(is_told), change.removed.iter().copied().filter(is_told));
    if is_inliner {
        return teller.inlined_copies(added);
    }
    let removed = removed.collect_vec();
    if removed.is_empty() {
        return teller.each_line(Kind::Added, added, |items| format!("Added {}.", titles(items)));
    }
    teller.removed(&removed, &added.collect_vec())
}

/// `` `load` ×2 and `add` ``.
fn titles(items: &[&Item]) -> String {
    counted(items.iter().map(|item| title(item)))
}

pub fn counted(phrases: impl Iterator<Item = String>) -> String {
    let phrases = phrases.collect_vec();
    let counts = phrases.iter().counts();
    let word = |phrase: &String| match counts[phrase] {
        1 => phrase.clone(),
        times => format!("{phrase} ×{times}"),
    };
    list_some(&phrases.iter().unique().map(word).collect_vec(), 5)
}

struct Teller<'a, 'b> {
    change: &'b Change<'b>,
    step: StepRef<'a>,
    reader: &'b mut Reader<'a>,
}

impl<'b> Teller<'_, 'b> {
    fn each_line(
        &mut self,
        kind: Kind,
        items: impl Iterator<Item = &'b Item>,
        message: impl Fn(&[&Item]) -> String,
    ) -> Result<()> {
        let by_line = items.into_group_map_by(|item| item.own().map(|own| own.key()));
        for (_, items) in by_line.into_iter().sorted_by_key(|(key, _)| *key) {
            let is_old = kind != Kind::Added;
            let details = self.printed(&items, is_old, if kind == Kind::Added { "+ " } else { "" })?;
            self.add(kind, items[0], message(&items), details, false);
        }
        Ok(())
    }

    fn removed(&mut self, removed: &[&'b Item], added: &[&'b Item]) -> Result<()> {
        let successors = Successors::new(self.change);
        let fates = removed.iter().map(|&item| (item, successors.of(item))).collect_vec();
        let replaced =
            fates.iter().filter_map(|(item, next)| Some(successors.describe(item, next.as_ref()?)));
        let deleted = fates.iter().filter(|(_, next)| next.is_none()).map(|(item, _)| title(item));
        let heirs = fates.iter().filter_map(|(_, next)| {
            if let Some(Successor::Instruction(item)) = next { Some(*item) } else { None }
        });
        let heirs = heirs.collect_vec();
        let others = added.iter().filter(|item| !heirs.iter().any(|heir| std::ptr::eq(*heir, **item)));
        let clauses = [
            ("Replaced", counted(replaced)),
            ("Deleted", counted(deleted)),
            ("Added", counted(others.map(|item| title(item)))),
        ];
        let message = clauses
            .iter()
            .filter(|(_, what)| !what.is_empty())
            .map(|(verb, what)| format!("{verb} {what}."))
            .join(" ");
        let details = [self.printed(removed, true, "- ")?, self.printed(added, false, "+ ")?].concat();
        self.add(Kind::Removed, removed[0], message, details, fates.iter().any(|(_, next)| next.is_some()));
        Ok(())
    }

    /// Its address may still be computed, so the line does not count as gone.
    fn needless_stores(&mut self, removed: impl Iterator<Item = &'b Item>) {
        let is_store = |item: &Item| item.instruction().opcode() == Opcode::Store;
        // Two stores may have become one.
        if self.change.added.iter().any(|item| is_store(item)) {
            return;
        }
        for at in removed.filter(|item| is_store(item)).filter_map(|item| item.location.as_ref()) {
            let note = Note::new(
                Kind::Removed,
                at,
                self.change.function,
                "A store was deleted, since it has no effect.".into(),
            );
            self.reader.add(note.map(|note| Note { minor: !at.file.is_own, ..note }), Some(self.step));
        }
    }

    /// The call that a copy was inlined at is the outermost of its chain.
    fn inlined_copies(&mut self, added: impl Iterator<Item = &'b Item>) -> Result<()> {
        let copies =
            added.filter(|item| item.own().is_some_and(|own| own.inlined_at.is_some())).collect_vec();
        let Some((first, own)) = copies.first().and_then(|item| Some((item, item.own()?))) else {
            return Ok(());
        };
        let calls =
            copies.iter().filter_map(|item| Some(item.location.as_ref()?.chain().last()?.brief())).unique();
        let (callee, caller) = (&own.function, brief_name(self.change.function));
        let message = format!(
            "`{callee}` was inlined into `{caller}` at {}, with {} of this line.",
            list(calls),
            count(copies.len(), "instruction")
        );
        self.add(Kind::Inlined, first, message, Vec::new(), false);
        Ok(())
    }

    /// Only one line's story quotes instructions, since numbering them reads the whole function.
    fn printed(&self, items: &[&Item], is_old: bool, sign: &str) -> Result<Vec<String>> {
        if self.reader.scope.line.is_none() || items.is_empty() {
            return Ok(Vec::new());
        }
        let text = |item: &'b Item| &*item.text;
        let whole = if is_old {
            self.change.old_items().map(text).collect_vec()
        } else {
            self.change.new_items().map(text).collect()
        };
        let pieces = items.iter().map(|item| item.instruction().bare()).collect_vec();
        let printed = self.reader.run.ir.printed(&pieces, &whole, self.change.number + u32::from(!is_old))?;
        Ok(printed.iter().map(|line| format!("{sign}{line}")).collect())
    }

    fn add(&mut self, kind: Kind, item: &Item, message: String, details: Vec<String>, inferred: bool) {
        let location: Option<&Arc<_>> = item.location.as_ref();
        let note = location.and_then(|at| Note::new(kind, at, self.change.function, message));
        let is_of_story = self.reader.scope.line.is_some();
        self.reader.add(
            note.map(|note| Note { details, inferred, is_of_story, minor: true, ..note }),
            Some(self.step),
        );
    }
}
