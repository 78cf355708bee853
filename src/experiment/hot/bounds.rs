//! What bounds hot code in which LLVM missed nothing that a fix was found for.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::locations::{File, Location};
use crate::analysis::source::{HotFunction, HotInstruction, Kind, Note, counted_line};
use crate::base::job::Job;
use crate::base::text::{count, percent};
use crate::experiment::mca::{self, Estimate};
use crate::ir::assembly::{is_call, is_division, operation};
use crate::project::Runs;

/// A longer loop has too many paths for one estimate.
const LONGEST: usize = 150;
/// So much of a part's samples at one instruction is worth a word.
const STRIKING: f64 = 0.25;
/// Likewise, of its instructions on the stack.
const MANY_ON_STACK: f64 = 0.2;

/// `part` is a loop without its inner ones, or all that is in no loop. `verdict` is the vectoriser's note on it.
pub fn note(
    runs: &Runs,
    function: &HotFunction,
    part: Option<usize>,
    verdict: Option<&Note>,
    gaps: &mut Vec<String>,
    job: &Job,
) -> Result<Option<Note>> {
    let (all, share) = (function.part(part).collect_vec(), function.share_of(part));
    // A block without a sample is taken for one that does not run, unless the loop has no other way.
    let blocks = all
        .iter()
        .chunk_by(|it| it.block)
        .into_iter()
        .map(|(_, block)| block.copied().collect_vec())
        .collect_vec();
    let has_one_path =
        part.is_some() && blocks.iter().all(|block| function.blocks.ways_on(block[0].block) == 1);
    let runs_often = |block: &&Vec<&HotInstruction>| {
        has_one_path || block.iter().map(|it| it.share).sum::<f64>() > share / 200.0
    };
    let running = blocks.iter().filter(runs_often).flatten().copied().collect_vec();
    let by_line =
        all.iter().filter_map(|it| Some((counted_line(it.location.as_ref()?)?.key(), *it))).into_group_map();
    let line_share = |line: &[&HotInstruction]| line.iter().map(|it| it.share).sum::<f64>();
    let hottest = by_line
        .iter()
        .sorted_by_key(|it| it.0)
        .map(|it| it.1)
        .max_by(|a, b| line_share(a).total_cmp(&line_share(b)));
    let Some((hottest, at)) = hottest.and_then(|line| Some((line, line[0].location.as_ref()?))) else {
        return Ok(None);
    };

    let size = count(running.len(), "instruction");
    let mut sentences = vec![match (part, verdict.map(|it| it.kind)) {
        (None, _) => format!("Code outside loops, {size} of which run."),
        (_, Some(Kind::Vectorized)) => format!("A vectorised loop of {size}."),
        _ => format!("A loop of {size}."),
    }];
    let is_simple = part.is_some_and(|index| !function.blocks.nesting.loops[index].has_inner)
        && running.len() <= LONGEST
        && !running.iter().any(|it| is_call(&it.text));
    let trace = runs.trace(function.trace.as_deref())?;
    let texts = [running.iter().map(|it| &*it.text).collect_vec()];
    let estimate = is_simple
        .then(|| mca::estimate(&trace, &trace.runs[function.run].target, Some("native"), &texts, job));
    let estimate = estimate
        .and_then(|it| it.map_err(|error| gaps.push(format!("llvm-mca did not serve: {error:#}."))).ok());
    let estimate = estimate.and_then(|mut all| all.pop()).filter(|it| it.instructions.len() == running.len());
    let (cause, mut fix) = estimate.as_ref().map(|it| bound(it, &running)).unwrap_or_default();
    if let Some(estimate) = &estimate {
        sentences.push(if has_one_path {
            cause
        } else {
            format!("{cause} That leaves out what its branches cost.")
        });
        gaps.push(format!(
            "Cycles are llvm-mca's estimate for {}, which knows no cache miss and no mispredicted branch.",
            estimate.cpu
        ));
    }
    // A sample mostly lands on the instruction after the one that took the time.
    let waits = running.iter().tuple_windows().filter(|(slow, next)| slow.block == next.block).enumerate();
    let slowest = waits
        .max_by(|a, b| a.1.1.share.total_cmp(&b.1.1.share))
        .filter(|(_, (_, next))| next.share > share * STRIKING);
    match slowest {
        Some((_, (slow, next))) if running.len() > 8 && fix != FOR_DIVISION => {
            sentences.push(format!(
                "{} of its samples wait for {}.",
                percent(next.share / share),
                named(slow)
            ));
            fix = if is_division(&slow.text) { FOR_DIVISION } else { fix };
        }
        _ if estimate.is_none() && by_line.len() > 1 => {
            let place = counted_line(at).map(Location::brief).unwrap_or_default();
            sentences.push(format!(
                "Its hottest line is {place}, with {} of its samples.",
                percent(line_share(hottest) / share)
            ));
        }
        _ => {}
    }
    let on_stack: usize =
        running.iter().map(|it| it.block).unique().map(|block| function.blocks.stack_accesses[block]).sum();
    if part.is_some() && on_stack as f64 >= running.len() as f64 * MANY_ON_STACK {
        sentences.push(format!(
            "{on_stack} of its instructions spill or reload a register, or use a variable on the stack."
        ));
    }
    let missed = verdict.filter(|it| it.kind == Kind::NotVectorized);
    let note = Note::new(
        Kind::HotCode,
        &verdict.map_or_else(|| adopted(at), |it| Arc::clone(&it.location)),
        &function.symbol,
        sentences.join(" "),
    );
    Ok(note.map(|note| Note {
        fix: fix.into(),
        details: missed.iter().map(|it| it.message.clone()).collect(),
        inferred: estimate.is_some(),
        in_loop: part.is_some(),
        trace: function.trace.clone(),
        run: function.run,
        share: Some(share),
        weight: share,
        ..note
    }))
}

const FOR_DIVISION: &str =
    "Divide less often, or by a constant. A floating-point divisor that stays the same can become a factor.";

/// The sentence, and advice.
fn bound(estimate: &Estimate, running: &[&HotInstruction]) -> (String, &'static str) {
    let Estimate { cycles, throughput, dispatch, port: (port, busy, user), .. } = estimate;
    let costs = running.iter().zip(&estimate.instructions);
    let division =
        costs.filter(|it| is_division(&it.0.text)).max_by(|a, b| a.1.latency.total_cmp(&b.1.latency));
    let is_chain = *cycles > throughput * 1.3 + 0.5;
    let total: f64 = running.iter().map(|it| it.share).sum();
    let after = |slow: &HotInstruction| {
        running.iter().skip_while(|it| !std::ptr::eq(**it, slow)).take(3).map(|it| it.share).sum::<f64>()
    };
    match division {
        Some((slow, _))
            if after(slow) > total * STRIKING
                || !is_chain && is_division(&running[*user].text) && *busy > cycles * 0.7 =>
        {
            (
                format!("A division bounds it: {}, in a round of {cycles:.1} cycles.", named(slow)),
                FOR_DIVISION,
            )
        }
        _ if is_chain => (
            format!(
                "A chain of dependencies bounds it: a round takes {cycles:.1} cycles, and would take {throughput:.1} if it did not wait for the one before."
            ),
            "",
        ),
        _ if *busy > dispatch * 1.15 => (
            format!(
                "The port {port} bounds it: it is busy for {busy:.1} of a round's {cycles:.1} cycles, most of all with {}.",
                named(running[*user])
            ),
            "",
        ),
        _ => (
            format!(
                "The number of its instructions bounds it: the CPU needs {dispatch:.1} of a round's {cycles:.1} cycles just to start them."
            ),
            "",
        ),
    }
}

/// `` `divl` at hash.c:12 ``.
fn named(instruction: &HotInstruction) -> String {
    let place =
        instruction.location.as_deref().and_then(counted_line).map(|at| format!(" at {}", at.brief()));
    format!("`{}`{}", operation(&instruction.text), place.unwrap_or_default())
}

/// A note needs a line of the user's, and a library's function has none.
fn adopted(at: &Arc<Location>) -> Arc<Location> {
    match counted_line(at).filter(|_| at.own().is_none()) {
        Some(outer) => Arc::new(Location {
            file: File { is_own: true, ..File::clone(&outer.file) }.into(),
            ..outer.clone()
        }),
        None => Arc::clone(at),
    }
}
