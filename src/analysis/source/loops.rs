//! The fate of each loop in the vectoriser: one note for all the remarks on it.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::body::Body;
use super::causes::vectorising::{self, Loop};
use super::note::{Kind, Note};
use super::reader::Reader;
use super::remarks::{Remarks, locate, sentence};
use crate::analysis::locations::Location;
use crate::analysis::verdicts::Verdict;
use crate::model::trace::StepRef;
use crate::model::trace::log::Remark;

/// `body` is the function before the step.
pub fn read<'a>(
    reader: &mut Reader,
    step: StepRef,
    said: &[Remark],
    body: &'a Body<'a>,
    remarks: &Remarks,
) -> Result<()> {
    for of_loop in said.split_inclusive(Remark::ends_loop) {
        let Some(verdict) = of_loop.last().filter(|last| last.name != "AllDisabled") else { continue };
        let Some(at) = locate(verdict, &mut reader.locations)?.filter(|at| at.own().is_some()) else {
            continue;
        };
        let inside = Loop::new(body, &verdict.block);
        let own_lines = inside.instructions.iter().filter_map(|item| item.location.as_ref().zip(item.own()));
        let asked_line =
            own_lines.filter(|_| reader.scope.line.is_some()).find(|(_, own)| reader.scope.has(own));
        if asked_line.is_none() && !at.own().is_some_and(|own| reader.scope.has(own)) {
            continue;
        }
        let Some(mut note) = note(reader, step, of_loop, &at, &inside, remarks)? else { continue };
        if let Some((location, own)) =
            asked_line.filter(|(_, own)| (own.line, &own.file.path) != (note.line, &note.path))
        {
            let header = at.own().map(Location::brief).unwrap_or_default();
            note.message = note.message.replacen("The loop", &format!("The loop at {header}"), 1);
            (note.path, note.line, note.location) =
                (Arc::clone(&own.file.path), own.line, Arc::clone(location));
        }
        reader.add(Some(note), Some(step));
    }
    Ok(())
}

fn note(
    reader: &mut Reader,
    step: StepRef,
    said: &[Remark],
    at: &Arc<Location>,
    inside: &Loop,
    remarks: &Remarks,
) -> Result<Option<Note>> {
    let verdict = &said[said.len() - 1];
    let is_done = verdict.verdict() == Some(Verdict::LoopVectorized);
    let (kind, message) = match verdict.message.split_once('(') {
        Some((_, how)) if is_done => (Kind::Vectorized, format!("The loop was vectorised ({how}.")),
        _ => (Kind::NotVectorized, "The loop was not vectorised.".into()),
    };
    let Some(note) = Note::new(kind, at, &verdict.function, message) else { return Ok(None) };
    let mut note = Note { in_loop: true, inferred: verdict.ambiguous && !at.file.is_own, ..note };
    if is_done {
        return Ok(Some(note));
    }
    let reasons =
        said.iter().filter(|remark| !matches!(&*remark.name, "MissedDetails" | "InterleavingNotBeneficial"));
    let reasons = reasons.collect_vec();
    let words =
        reasons.iter().map(|reason| sentence(reason.message.trim_start_matches("loop not vectorized: ")));
    let words = words.unique().join(" ");
    let mut with_vectors = remarks.with_vectors.get(&verdict.function).into_iter().flatten();
    if with_vectors.any(|name| inside.body.block(name).is_some_and(|block| inside.has(block))) {
        let message =
            "The loop was not vectorised across its rounds, but straight-line code inside it was.".into();
        return Ok(Some(Note { message, minor: true, details: vec![format!("LLVM: {words}")], ..note }));
    }
    let causes = vectorising::causes(reader, step, &reasons, inside, at, remarks)?;
    causes.iter().for_each(|cause| note.explain(cause));
    match (causes.is_empty(), words.is_empty()) {
        (true, true) => note.message += " LLVM gives no reason.",
        (true, false) => note.message += &format!(" LLVM: {words}"),
        (false, false) => note.details.push(format!("LLVM: {words}")),
        (false, true) => {}
    }
    Ok(Some(note))
}
