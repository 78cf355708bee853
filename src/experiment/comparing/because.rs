//! Undoes some of the differences between two compiles, and sees whether a function's change goes away.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::analysis::compare::SIDES;
use crate::analysis::functions::{Stage, lasting_name};
use crate::analysis::outcome::{Change, Difference, DifferenceKind, Kind, Undoing};
use crate::analysis::source::{self, Scope};
use crate::base::job::Job;
use crate::base::search::smallest;
use crate::experiment::trials::Session;
use crate::ir::assembly::is_instruction;
use crate::ir::instruction::Instruction;
use crate::ir::side::Side;
use crate::llvm::trial::Ending;
use crate::model::store::Entity;
use crate::model::trace::{Phase, Trace};
use crate::project::Runs;
use crate::record::command::{Again, Variant};

const TRIAL_SECONDS: u64 = 600;
pub const NOTES: usize = 2;

/// How much of what the change is about some instructions have.
fn amount<'a>(change: &Change, code: impl Iterator<Item = &'a str>) -> usize {
    let is_callee = |name: &str| change.callees.iter().flatten().contains(&lasting_name(name));
    let counts = |it: &Instruction| match change.kinds[0] {
        Kind::LostVectorization | Kind::GainedVectorization => it.has_vectors(),
        Kind::LostInlining | Kind::GainedInlining => it.callee().is_some_and(|name| is_callee(&name)),
        _ => true,
    };
    code.map(Instruction).filter(|it| it.is_code()).filter(counts).count()
}

fn measure(change: &Change, ending: &Ending) -> usize {
    match change.kinds[0] {
        Kind::NewCheck | Kind::FewerChecks => ending.code.iter().filter(|line| line.is_check).count(),
        Kind::Larger | Kind::Smaller | Kind::SlowerLoop | Kind::FasterLoop if !ending.assembly.is_empty() => {
            ending.assembly.lines().filter(|line| is_instruction(line)).count()
        }
        _ => amount(change, ending.code.iter().map(|line| &*line.text)),
    }
}

fn undoing(differences: &[&Difference], right: &Trace) -> Result<Variant> {
    let (mut variant, mut hunks) = (Variant::default(), Vec::new());
    for undoing in differences.iter().filter_map(|it| it.undoing.as_ref()) {
        match undoing {
            Undoing::Words([left, right]) => {
                variant.flags.extend_from_slice(left);
                variant.dropped.push(right.clone());
            }
            Undoing::Lines(path, lines, text) => hunks.push((path, (lines, text))),
        }
    }
    for (path, hunks) in hunks.into_iter().into_group_map() {
        let text = right
            .sources
            .iter()
            .find(|it| it.path == *path)
            .context("the trace lacks a file")?
            .contents
            .read()?;
        let mut lines = text.split_inclusive(|byte| *byte == b'\n').collect_vec();
        for (range, text) in hunks.into_iter().sorted_by_key(|(range, _)| range.start).rev() {
            lines.splice(range.clone(), [&text[..]]);
        }
        variant.files.push((path.clone(), lines.concat()));
    }
    Ok(variant)
}

/// An error says why nothing could be tried.
pub fn find(
    change: &mut Change,
    runs: &[Runs; 2],
    differences: &[Difference],
    agrees: bool,
    job: &Job,
) -> Result<()> {
    let [Some(left), Some(right)] = &change.sides else { return Ok(()) };
    if change.figures.iter().any(|side| side.instructions_after == 0) {
        return Ok(());
    }
    let open = |side: usize, stage: &Stage| runs[side].trace_as_recorded(stage.module.trace.as_deref());
    let (traces, compiles) =
        ([open(0, left.last())?, open(1, right.last())?], [open(0, left.first())?, open(1, right.first())?]);
    let stages = [left.last(), right.last()];
    // The left side's words run too, so it needs consent as well.
    let again = |side: usize| {
        Again::new(
            &traces[side],
            stages[side].module.run,
            &stages[side].symbol,
            &[&compiles[side]],
            agrees,
            job,
        )
    };
    let agains = [again(0)?, again(1)?];
    let start = |side: usize| {
        Session::start(
            &agains[side],
            &traces[side].runs[stages[side].module.run],
            &stages[side].symbol,
            TRIAL_SECONDS,
            job,
        )
    };
    let sessions = [start(0)?, start(1)?];
    let amounts = sessions.each_ref().map(|it| measure(change, &it.control));
    if amounts[0] == amounts[1] {
        return Ok(());
    }
    let is_like = |side: usize, ending: Option<Ending>| {
        ending.is_some_and(|it| {
            measure(change, &it).abs_diff(amounts[side]) * 4 <= amounts[0].abs_diff(amounts[1])
        })
    };
    let holds = |some: &[&Difference]| Ok(is_like(0, sessions[1].compile(&undoing(some, &compiles[1])?)?));
    let is_editable = |it: &Difference| match &it.undoing {
        Some(Undoing::Lines(path, ..)) => {
            agains[1].editable.contains_key(path)
                && agains[0].editable.len() >= compiles[0].sources.len().min(1)
        }
        undoing => undoing.is_some(),
    };
    let (undoable, others): (Vec<_>, Vec<_>) = differences.iter().partition(|it| is_editable(it));
    let (because, tested) = match !undoable.is_empty() && holds(&undoable)? {
        true => (smallest(&undoable, &holds)?, true),
        // Both controls have shown that nothing else differs.
        false => (others.clone(), others.len() == 1),
    };
    let stage = match because[..] {
        [only] if only.kind == DifferenceKind::Llvm => {
            crossed(change, [&traces[0], &traces[1]], stages, &sessions, &is_like)?
        }
        _ => None,
    };
    (change.because, change.tested, change.stage) = (because.into_iter().cloned().collect(), tested, stage);
    Ok(())
}

/// Gives what the older LLVM had before and after its optimiser to the newer clang, to find the part that differs.
fn crossed(
    change: &Change,
    traces: [&Trace; 2],
    stages: [&Stage; 2],
    sessions: &[Session; 2],
    is_like: &dyn Fn(usize, Option<Ending>) -> bool,
) -> Result<Option<&'static str>> {
    let older = usize::from(traces[1].llvm_major() < traces[0].llvm_major());
    let (run, newer) = (&traces[older].runs[stages[older].module.run], &sessions[1 - older]);
    let first = traces[older].steps_of(stages[older].module.run).next();
    let is_clangs = run.phase == Phase::Compile
        && traces[older].recipe.keeps_all_ir()
        && !stages[older].symbol.starts_with("_R");
    let Some(input) = first.filter(|_| is_clangs).map(|step| step.module_text(Side::Before)).transpose()?
    else {
        return Ok(None);
    };
    let as_input = |module: String, is_optimised: bool| Variant {
        files: vec![(newer.run.module.clone(), module.into_bytes())],
        is_ir: true,
        is_optimised,
        ..Variant::default()
    };
    let Some(ending) = newer.compile(&as_input(input, false))? else { return Ok(None) };
    if is_like(older, Some(ending)) {
        return Ok(Some("the front end"));
    }
    let size = |side: usize| -> Result<usize> {
        let items = traces[side].runs[stages[side].module.run]
            .ir
            .history(&Entity::function(&stages[side].symbol))
            .items(u32::MAX)?;
        Ok(amount(change, items.iter().map(AsRef::as_ref)))
    };
    let is_of_assembly =
        matches!(change.kinds[0], Kind::Larger | Kind::Smaller | Kind::SlowerLoop | Kind::FasterLoop);
    if !is_of_assembly {
        return Ok(Some("the optimiser").filter(|_| {
            size(0).ok() != size(1).ok() || matches!(change.kinds[0], Kind::NewCheck | Kind::FewerChecks)
        }));
    }
    let last =
        traces[older].steps_of(stages[older].module.run).next_back().context("the run has no steps")?;
    let lowered = newer.compile(&as_input(last.module_text(Side::After)?, true))?;
    Ok(lowered.map(|ending| if is_like(older, Some(ending)) { "the optimiser" } else { "the back end" }))
}

/// What `source` says of one side's lines, and not of the other's.
pub fn add_notes(change: &mut Change, runs: &[Runs; 2], job: &Job) -> Result<()> {
    let tells = |note: &source::Note| match change.kinds[0] {
        Kind::LostVectorization if note.pass == "slp-vectorizer" => note.message.contains("not beneficial"),
        Kind::SlowerLoop | Kind::FasterLoop | Kind::Larger | Kind::Smaller => {
            note.kind == source::Kind::Unrolled
        }
        kind => kind.note_kind() == Some(note.kind),
    };
    let answer = |side: usize| -> Result<source::Answer> {
        let Some(stage) = change.sides[side].as_ref().map(|it| it.last()) else {
            return Ok(Default::default());
        };
        let scope = Scope { functions: Some(BTreeSet::from([stage.symbol.clone()])), ..Scope::default() };
        let trace = runs[side].trace_as_recorded(stage.module.trace.as_deref())?;
        let mut answer = source::read(&trace, stage.module.run, None, &scope, job)?.finish();
        answer.notes.retain(tells);
        Ok(answer)
    };
    let sides = [answer(0)?, answer(1)?];
    let is_like = |a: &source::Note, b: &source::Note| {
        (a.column, &a.headline) == (b.column, &b.headline) && a.line.abs_diff(b.line) <= 2
    };
    let mut told = Vec::new();
    for side in [1, 0] {
        let others = &sides[1 - side].notes;
        let own = sides[side].notes.iter().filter(|note| !others.iter().any(|other| is_like(note, other)));
        let own = own.filter(|note| side == 1 || note.kind == source::Kind::Unrolled).take(NOTES);
        for mut note in sides[side].diagnostics(own)? {
            if note.rule == source::Kind::Unrolled.name() {
                note.message.insert_str(0, &format!("Only on the {}: ", SIDES[side]));
            }
            // The difference between the builds is the thing to undo.
            told.push(source::Diagnostic { fix: None, ..note });
        }
    }
    change.notes.extend(told);
    Ok(())
}
