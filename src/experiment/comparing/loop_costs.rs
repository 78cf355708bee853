//! Compares the bodies of two builds' loops with llvm-mca, for each element that they work on.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::blame::blame;
use crate::analysis::functions::Stage;
use crate::analysis::locations::Locations;
use crate::analysis::outcome::{Cause, Change, Kind};
use crate::analysis::source::Diagnostic;
use crate::analysis::source::assembly;
use crate::base::job::Job;
use crate::experiment::mca;
use crate::ir::assembly::is_instruction;
use crate::ir::function::Body;
use crate::ir::instruction::Instruction;
use crate::ir::side::Side;
use crate::model::store::Entity;
use crate::model::trace::Trace;
use crate::project::functions::Compared;

/// llvm-mca knows no caches and no branches, so a smaller difference says nothing.
const NOTABLE: f64 = 1.3;

/// The loop that does most of the rounds of one in the source.
#[derive(Default)]
struct MainLoop {
    /// `ramp.c:2`.
    place: String,
    elements: u64,
    instructions: Vec<String>,
    assembly: Vec<String>,
}

/// The changes are of one file.
pub fn add(compared: &mut Compared, indices: &[usize], job: &Job) -> Result<()> {
    let (mut pairs, mut opened) = (Vec::new(), None);
    for &index in indices {
        let change = &compared.outcome.changes[index];
        let [Some(left), Some(right)] = change.sides.each_ref().map(|side| Some(side.as_ref()?.last()))
        else {
            continue;
        };
        let is_comparable = change.figures[0].loops_vectorized == change.figures[1].loops_vectorized;
        if !is_comparable || left.module.back_end.is_none() || right.module.back_end.is_none() {
            continue;
        }
        if opened.is_none() {
            opened = Some([
                compared.runs[0].trace_as_recorded(left.module.trace.as_deref())?,
                compared.runs[1].trace_as_recorded(right.module.trace.as_deref())?,
            ]);
        }
        let Some(traces) = &opened else { continue };
        let (old, new) = (main_loops(&traces[0], left)?, main_loops(&traces[1], right)?);
        let are_alike = old.len() == new.len()
            && traces[0].runs[left.module.run].target == traces[1].runs[right.module.run].target;
        pairs.extend(
            old.into_iter()
                .zip(new)
                .filter(|_| are_alike)
                .map(|(old, new)| (index, right.clone(), [old, new])),
        );
    }
    let (Some(traces), Some((_, stage, _))) = (&opened, pairs.first()) else { return Ok(()) };
    let cycles = match cycles(&traces[1], stage, &pairs.iter().flat_map(|it| &it.2).collect_vec(), job) {
        Ok(cycles) => cycles,
        Err(error) => {
            compared
                .outcome
                .not_covered
                .push(format!("The loops of {} were not timed: {error:#}.", stage.module.unit()));
            return Ok(());
        }
    };
    for ((index, stage, loops), (old, new)) in pairs.iter().zip(cycles.into_iter().tuples()) {
        let change: &mut Change = &mut compared.outcome.changes[*index];
        let kind = if new > old { Kind::SlowerLoop } else { Kind::FasterLoop };
        if old.max(new) >= old.min(new) * NOTABLE && !change.kinds.contains(&kind) {
            change.loops.push((
                kind,
                format!("the loop at {} takes {old:.2} → {new:.2} cycles for each element", loops[1].place),
            ));
            change.kinds.push(kind);
            change.kinds.sort();
            // The step that was found for a change of size says nothing of speed.
            if change.kinds[0] == kind {
                change.cause = Cause::none("not known for a loop's speed; --function shows both loops");
            }
            let told = new_operations(&traces[1], stage, loops, job)?;
            change.notes.extend(told.map(|message| Diagnostic { message, ..Diagnostic::default() }));
        }
    }
    Ok(())
}

/// In the order of their lines.
fn main_loops(trace: &Trace, stage: &Stage) -> Result<Vec<MainLoop>> {
    let (Some(run), Some(back_end)) =
        (trace.runs.get(stage.module.run), stage.module.back_end.and_then(|it| trace.runs.get(it)))
    else {
        return Ok(Vec::new());
    };
    let history = run.ir.history(&Entity::function(&stage.symbol));
    let items = if history.lacks_text() { Default::default() } else { history.items(u32::MAX)? };
    let (body, mut locations, mut loops) =
        (Body::new(items.iter()), Locations::of(run), BTreeMap::<u32, MainLoop>::new());
    for inside in body.innermost_loops() {
        let latch = inside.instructions.iter().rfind(|it| Instruction(it).loop_hints().is_some());
        let at = latch.map(|it| locations.of_item(it)).transpose()?.flatten();
        let (Some(own), Some(elements)) = (at.as_ref().and_then(|at| at.own()), inside.largest_step()) else {
            continue;
        };
        let main = loops.entry(own.line).or_default();
        if elements > main.elements {
            *main = MainLoop {
                place: own.brief(),
                elements,
                instructions: inside.instructions.iter().map(|it| it.to_string()).collect(),
                assembly: Vec::new(),
            };
        }
    }
    let (lines, blocks) = assembly::with_blocks(back_end, &stage.symbol, &mut Locations::of(back_end))?;
    let instructions = lines.iter().enumerate().filter(|(_, line)| is_instruction(&line.text));
    let by_loop =
        instructions.filter_map(|(index, line)| Some((blocks.loop_of(index)?, line))).into_group_map();
    for (_, inside) in
        by_loop.into_iter().filter(|it| !blocks.nesting.loops[it.0].has_inner).sorted_by_key(|it| it.0)
    {
        let line = inside[inside.len() - 1].location.as_ref().and_then(|at| at.own()).map(|own| own.line);
        let texts = inside.iter().map(|line| line.text.to_string()).collect_vec();
        if let Some(main) =
            line.and_then(|line| loops.get_mut(&line)).filter(|main| texts.len() > main.assembly.len())
        {
            main.assembly = texts;
        }
    }
    // What a callee costs is not known.
    let has_calls = |it: &MainLoop| {
        it.instructions.iter().map(|it| Instruction(it)).any(|it| it.is_call() && !it.calls_intrinsic())
    };
    Ok(loops.into_values().filter(|it| !it.assembly.is_empty() && !has_calls(it)).collect())
}

/// For each element, on the CPU that the function is compiled for.
fn cycles(trace: &Trace, stage: &Stage, loops: &[&MainLoop], job: &Job) -> Result<Vec<f64>> {
    let run = &trace.runs[stage.module.run];
    let header = run.ir.history(&Entity::function(&stage.symbol)).items(u32::MAX)?;
    let attributes = Locations::of(run).tables.attributes(header.first().map_or("", |it| it))?;
    let texts = loops.iter().map(|main| main.assembly.iter().map(String::as_str).collect()).collect_vec();
    let estimates = mca::estimate(trace, &run.target, attributes.cpu(), &texts, job)?;
    Ok(estimates.iter().zip(loops).map(|(estimate, main)| estimate.cycles / main.elements as f64).collect())
}

/// The operations that only the right side's loop has, each with the step that wrote it.
fn new_operations(trace: &Trace, stage: &Stage, loops: &[MainLoop; 2], job: &Job) -> Result<Option<String>> {
    let operations = loops
        .each_ref()
        .map(|it| it.instructions.iter().map(|it| Instruction(it).operation_with_flags()).collect_vec());
    let is_new = |(operation, item): &(&String, &String)| {
        !operations[0].contains(operation) && !Instruction(item).is_bookkeeping()
    };
    let new = operations[1]
        .iter()
        .zip(&loops[1].instructions)
        .filter(is_new)
        .unique_by(|it| it.0)
        .take(3)
        .collect_vec();
    let Some(last) = trace.steps_of(stage.module.run).next_back().filter(|_| !new.is_empty()) else {
        return Ok(None);
    };
    let lines = blame(trace, (last, Side::After), &stage.symbol, None, job)?;
    let told = new.iter().map(|(operation, item)| {
        let is_it = |text: &str| {
            Instruction(text).operation_with_flags() == **operation
                && Instruction(text).has_vectors() == Instruction(item).has_vectors()
        };
        let author = lines
            .iter()
            .find(|line| is_it(&line.text))
            .map(|line| format!(", from {}", line.authors.introduced.describe(trace)));
        format!("`{operation}`{}", author.unwrap_or_default())
    });
    Ok(Some(format!("Only the right side's loop has {}.", told.format("; "))))
}
