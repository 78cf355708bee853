//! The final fate of calls: those that remain, and those that were inlined before LLVM saw them.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::causes::inlining;
use super::changes::{Body, Change};
use super::note::{Kind, Note};
use super::reader::Reader;
use super::remarks::{Remarks, is_of_library};
use crate::ir::demangle::{brief_name, with_brief_names};
use crate::model::trace::Phase;

pub fn remaining(reader: &mut Reader, function: &str, body: &Body, remarks: &Remarks) -> Result<()> {
    for (block, item) in body
        .instructions()
        .filter(|(_, item)| item.own().is_some_and(|own| reader.scope.has(own)))
        .collect::<Vec<_>>()
    {
        let callee = item.instruction().callee();
        let (Some(callee), Some(at), None) =
            (callee.as_deref(), &item.location, reader.failures.check(&item.text))
        else {
            continue;
        };
        let is_of_libm = item.instruction().math_function().is_some() && !reader.defines(callee);
        let message = format!("`{}` was not inlined.", brief_name(callee));
        let Some(mut note) = Note::new(Kind::NotInlined, at, function, message) else { continue };
        (note.subject, note.in_loop) = (callee.into(), body.cycle_of(block).is_some());
        let Some((step, remark)) = remarks.refusal(function, callee, at).filter(|_| !is_of_libm) else {
            // The inliner says nothing of a call of what is no function.
            if let Some(cause) = inlining::through_symbol(reader, callee)? {
                note.explain(&cause);
                reader.add(Some(Note { minor: !note.in_loop, ..note }), None);
            }
            continue;
        };
        note.explain(&inlining::cause(reader, *step, remark, callee, at)?);
        note.details.push(format!("LLVM: {}", with_brief_names(remark.message.trim())));
        // These are mostly meant to stay calls.
        note.minor = !reader.defines(callee)
            || !at.file.is_own
            || inlining::is_deliberate(reader, *step, remark, callee)?
            || remark.name == "TooCostly"
                && !note.in_loop
                && (!inlining::is_threshold_lowered(remark) || is_of_library(callee));
        reader.add(Some(note), Some(*step));
    }
    Ok(())
}

/// rustc inlines much by itself.
pub fn inlined_before(change: &Change, reader: &mut Reader) {
    if reader.run.phase > Phase::PreLink
        || reader.run.steps.first().is_some_and(|first| first.versions.start <= change.number)
    {
        return;
    }
    let mut seen = FxHashSet::default();
    for inner in change.added.iter().filter_map(|item| item.location.as_ref()).flat_map(|at| at.chain()) {
        let Some(call) = inner.inlined_at.as_ref().filter(|call| call.file.is_own) else { continue };
        if seen.insert(Arc::as_ptr(call)) {
            let message = format!("`{}` was inlined before LLVM's first pass.", inner.function);
            let note = Note::new(Kind::Inlined, call, change.function, message);
            reader.add(note.map(|note| Note { minor: !inner.file.is_own, ..note }), None);
        }
    }
}
