//! A report's chosen step and function: diffs, source and a reproducer.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Block, Request};
use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::functions::{Build, Function, Stage, lasting_name};
use crate::analysis::source::annotated::{Annotated, annotate};
use crate::analysis::source::{self, Scope};
use crate::analysis::span::Span;
use crate::base::job::{Cancelled, Job};
use crate::base::text::{count, number};
use crate::experiment;
use crate::ir::diff::Mode;
use crate::ir::private::only_what_bodies_need;
use crate::ir::side::Side;
use crate::llvm::trust::Consent;
use crate::model::pipeline::UnitKind;
use crate::model::store::EntityKind;
use crate::model::trace::{Phase, StepRef, Trace};
use crate::project::{Runs, functions};

const STEPS: usize = 100;
const ENTITIES: usize = 10;
const REPRODUCER: &str = "reproducer.ll";

/// The function that the user named, else the first that the step changed. Of several instances, the largest.
pub fn choose<'a>(request: &Request, build: &'a Build) -> Result<Option<&'a Function>> {
    let step = match (&request.runs, request.step) {
        (Runs::Trace(trace), Some(number)) => Some(trace.numbered_step(number)?),
        (Runs::Folder(folder), Some(_)) => {
            bail!("--step is for one trace, and {} is a folder", folder.display())
        }
        _ => None,
    };
    let symbols = match &request.function {
        Some(name) => functions::named(&build.functions, name),
        None => step.iter().flat_map(StepRef::functions).take(1).map(String::from).collect(),
    };
    let is_named = |function: &&Function| function.stages.iter().any(|stage| symbols.contains(&stage.symbol));
    let largest = build.functions.iter().filter(is_named).max_by_key(|function| function.size());
    match &request.function {
        Some(name) => largest.with_context(|| format!("no function named '{name}' is defined")).map(Some),
        None => Ok(largest),
    }
}

pub fn blocks(request: &Request, chosen: Option<&Function>, job: &Job) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let trace = match chosen {
        Some(function) => request.runs.trace(function.first().module.trace.as_deref(), job)?,
        None if request.step.is_some() => request.runs.trace(None, job)?,
        None => return Ok(blocks),
    };
    let step = request.step.map(|number| trace.numbered_step(number)).transpose()?;
    if let Some(step) = step {
        blocks.push(Block::Heading(format!("Step {}: {}", number(step.number), step.title())));
        let named =
            chosen.filter(|_| request.function.is_some()).into_iter().flat_map(|function| &function.stages);
        blocks.extend(diffs(step, &named.map(|stage| stage.symbol.clone()).collect_vec())?);
    }
    let Some(function) = chosen else { return Ok(blocks) };
    let name = lasting_name(&function.first().symbol);
    if request.shows_source {
        blocks.push(Block::Heading(format!("The source of {name}")));
        blocks.extend(annotated_source(&trace, function, job)?);
    }
    blocks.push(Block::Heading(format!("The steps that changed {name}")));
    for stage in &function.stages {
        blocks.extend(changing_steps(&*request.runs.trace(stage.module.trace.as_deref(), job)?, stage, job)?);
    }
    blocks.push(Block::Heading("Reproducer".into()));
    match reproducer(&trace, function, step, request.trusted, job) {
        Ok(more) => blocks.extend(more),
        Err(error) if job.is_cancelled() => return Err(error),
        Err(error) => blocks.push(Block::Paragraph(format!("There is none: {error:#}."))),
    }
    Ok(blocks)
}

fn diffs(step: StepRef, functions: &[String]) -> Result<Vec<Block>> {
    let filter = DisplayFilter { spell_attributes: true, source_lines: true, ..DisplayFilter::default() };
    let (span, mut blocks) = (Span::new(step, step), Vec::new());
    let mut entities = span.entities(functions);
    // A page of metadata may have whole files and their macros.
    entities.retain(|entity| entity.kind != EntityKind::Metadata);
    for entity in entities.iter().take(ENTITIES) {
        blocks.push(Block::diff(span.diff(entity, Mode::Quiet, filter)?));
    }
    blocks.extend(
        entities.is_empty().then(|| Block::Paragraph(step.why_no_diff(!functions.is_empty()).into())),
    );
    blocks.extend(Block::rest(entities.len(), ENTITIES, "functions and tables that it changed"));
    Ok(blocks)
}

fn changing_steps(trace: &Trace, stage: &Stage, job: &Job) -> Result<Vec<Block>> {
    let runs = stage.module.runs().filter(|&run| run < trace.runs.len());
    let numbers: BTreeSet<u32> = runs
        .flat_map(|run| {
            trace.runs[run]
                .ir
                .steps_that_changed(&stage.symbol)
                .map(move |index| trace.first_step_of(run) + index as u32)
        })
        .collect();
    let mut blocks = vec![Block::Paragraph(format!(
        "{} ({}): {}.",
        stage.module.name,
        stage.module.phase.name(),
        count(numbers.len(), "step")
    ))];
    for step in numbers.iter().take(STEPS).filter_map(|&number| trace.step(number)) {
        ensure!(!job.is_cancelled(), Cancelled);
        let title = format!("Step {}: {} {}", number(step.number), step.pass().name, step.delta_text());
        blocks.push(Block::Fold(title, diffs(step, std::slice::from_ref(&stage.symbol))?));
    }
    blocks.extend(Block::rest(numbers.len(), STEPS, "steps"));
    Ok(blocks)
}

/// The lines that the function ever had code of, each with its notes.
fn annotated_source(trace: &Trace, function: &Function, job: &Job) -> Result<Vec<Block>> {
    let symbols = function.stages.iter().map(|stage| stage.symbol.clone()).collect();
    let scope = Scope { functions: Some(symbols), ..Scope::default() };
    let answer = source::read(trace, function.first().module.run, None, &scope, job)?.finish();
    let mut blocks = Vec::new();
    for (path, file) in answer.files.iter().filter(|(_, file)| !file.lines.is_empty()) {
        let Annotated { heading, indent, lines } = annotate(&answer, path, file, 0)?;
        let mut text = vec![heading];
        for (line, notes) in lines {
            text.push(line);
            for note in notes {
                let inferred = if note.inferred { " (inferred)" } else { "" };
                text.push(format!("{indent}» {}{inferred}", note.message));
                text.extend(note.marked_fix().map(|fix| format!("{indent}» Fix: {fix}")));
            }
        }
        blocks.push(Block::code("", text.join("\n")));
        blocks.extend(file.absence().map(Block::Paragraph));
    }
    let is_linked_elsewhere = function.last().module.trace != function.first().module.trace;
    blocks.extend(
        is_linked_elsewhere.then(|| Block::Paragraph("These notes are from before the link.".into())),
    );
    blocks.extend(
        answer.not_covered.into_iter().map(|sentence| Block::Paragraph(format!("Not covered: {sentence}"))),
    );
    Ok(blocks)
}

/// With no step, it is the function's input and the whole pipeline.
fn reproducer(
    trace: &Trace,
    function: &Function,
    chosen: Option<StepRef>,
    trusted: bool,
    job: &Job,
) -> Result<Vec<Block>> {
    let first = || trace.step(trace.first_step_of(function.first().module.run.min(trace.runs.len())));
    let step = chosen.or_else(first).context("the run has no steps")?;
    ensure!(
        trace.recipe.keeps_all_ir() && !step.run.is_imported(),
        "the trace lacks some of the module's IR"
    );
    if step.run.is_mlir() {
        let command = experiment::mlir::command(trace, step, Path::new("before.mlir"), chosen.is_none());
        let advice = format!(
            "MLIR runs only on the whole module, which this report leaves out. `passlens extract TRACE --step {} -o before.mlir` writes it. {}",
            step.number,
            command.note.unwrap_or_default()
        );
        return Ok(vec![Block::Paragraph(advice), Block::code("sh", command.command)]);
    }
    ensure!(step.run.phase != Phase::Codegen, "opt cannot run a step of the back end");
    let stage =
        function.stages.iter().find(|stage| stage.module.run == step.run_index).unwrap_or(function.first());
    let keeps_callees = chosen.is_none() || matches!(step.unit().kind, UnitKind::Module | UnitKind::Cgscc);
    let (whole, consent) =
        (step.module_text(Side::Before)?, Consent::new(trace, trusted, experiment::CUTTING));
    let module = experiment::one_function(step, &whole, &stage.symbol, keeps_callees, &consent, job)?;
    let module = only_what_bodies_need(&module);
    let title = format!("{REPRODUCER}, {}", count(module.lines().count(), "line"));
    let module = Block::Fold(title, vec![Block::module(module, "extract --function")?]);
    let command = if chosen.is_some() { experiment::command } else { experiment::pipeline_command }(
        trace,
        step,
        Path::new(REPRODUCER),
    );
    let advice = format!(
        "Save the module as {REPRODUCER}. It lacks the function's callers, so a pass that looks at those may act otherwise. {}",
        command.note.unwrap_or_default()
    );
    Ok(vec![Block::Paragraph(advice), Block::code("sh", command.command), module])
}
