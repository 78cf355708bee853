//! The fate of each loop in the vectoriser: one note for all the remarks on it.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::causes::vectorising;
use super::changes::{Body, Loop};
use super::note::{Kind, Note};
use super::ranking::{is_in_destructor, manages_memory};
use super::reader::Reader;
use super::remarks::{Remarks, locate, sentence};
use crate::analysis::locations::Location;
use crate::analysis::verdicts::Verdict;
use crate::ir::function::Block;
use crate::ir::metadata::LoopHint;
use crate::model::trace::StepRef;
use crate::model::trace::log::Remark;

/// LLVM says this of a loop that it has vectorised already, too.
const SWITCHED_OFF: &str = "AllDisabled";

/// `body` is the function before the step.
pub fn read<'a>(
    reader: &mut Reader,
    step: StepRef,
    said: &[Remark],
    body: &'a Body<'a>,
    remarks: &Remarks,
) -> Result<()> {
    for (header, of_loop) in by_loop(said, body) {
        let verdict = &of_loop[of_loop.len() - 1];
        let Some(at) = locate(verdict, &mut reader.locations)?.filter(|at| at.own().is_some()) else {
            continue;
        };
        let inside = body.loop_at(header);
        if verdict.name == SWITCHED_OFF
            && (header.is_none() || has_hint(&inside, LoopHint::Vectorised, reader)?)
        {
            continue;
        }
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
            for text in [&mut note.message, &mut note.headline] {
                *text = text.replacen("The loop", &format!("The loop at {header}"), 1);
            }
            (note.path, note.line, note.location) =
                (Arc::clone(&own.file.path), own.line, Arc::clone(location));
        }
        reader.add(Some(note), Some(step));
    }
    Ok(())
}

/// The vectoriser speaks of one loop at a time. A remark without a block is about the loop of the next.
fn by_loop<'r>(said: &'r [Remark], body: &Body) -> Vec<(Option<Block>, &'r [Remark])> {
    let mut loops: Vec<(Option<Block>, Range<usize>)> = Vec::new();
    for (index, remark) in said.iter().enumerate().rev() {
        let header = body.block(&remark.block).and_then(|block| body.header_around(block));
        let is_last = remark.ends_loop() || remark.name == SWITCHED_OFF;
        match loops
            .last_mut()
            .filter(|(next, _)| !is_last && header.zip(*next).is_none_or(|(own, next)| own == next))
        {
            Some((_, remarks)) => remarks.start = index,
            None => loops.push((header, index..index + 1)),
        }
    }
    loops.into_iter().rev().map(|(header, remarks)| (header, &said[remarks])).collect()
}

/// The lines of the user's function that holds the loop.
pub fn extent(start: &Arc<Location>, inside: &Loop) -> Option<(Arc<Location>, RangeInclusive<u32>)> {
    let own = start.own()?;
    let chains =
        inside.instructions.iter().filter_map(|item| item.location.as_ref()).flat_map(|at| at.own_lines());
    let lines =
        chains.filter(|at| at.file.id == own.file.id && at.function == own.function).map(|at| at.line);
    let (first, last) = lines.chain([own.line]).minmax().into_option()?;
    Some((Arc::clone(start), first..=last))
}

fn has_hint(inside: &Loop, wanted: LoopHint, reader: &mut Reader) -> Result<bool> {
    let hints = inside.instructions.iter().find_map(|item| item.instruction().loop_hints());
    hints.map_or(Ok(false), |hints| reader.locations.tables.has_hint(hints, wanted))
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
        note.extent = extent(at, inside);
        note.subject = verdict.argument("VectorizationFactor").unwrap_or_default().into();
        return Ok(Some(note));
    }
    // `vectorize(disable)` asks for a width of 1, which LLVM then reports as not worth it.
    if verdict.name == SWITCHED_OFF || has_hint(inside, LoopHint::WidthOfOne, reader)? {
        note.message += " A pragma or an attribute switches the vectoriser off for it.";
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
    (note.extent, note.minor) = (extent(at, inside), is_in_destructor(at) || manages_memory(inside));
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
