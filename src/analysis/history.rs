//! The life of one function or variable: what changed it, where it was inlined, and what deleted it.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::author::Author;
use super::find::count_changes;
use super::verdicts::{Verdict, remarks_of_roles};
use crate::base::job::Job;
use crate::base::text::{count, signed};
use crate::ir::demangle::short_name;
use crate::ir::instruction::Instruction;
use crate::ir::mlir;
use crate::model::store::{Effect, Entity, EntityKind};
use crate::model::trace::{Run, Trace};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Input,
    /// The input has it as a variable.
    #[serde(rename = "input")]
    Variable,
    Created,
    Changed,
    /// The definition became a declaration.
    BodyDropped,
    Deleted,
    Inlined {
        caller: String,
        calls: usize,
    },
    /// It got its first machine IR.
    Lowered,
    /// Its assembly was written.
    Emitted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub event: Event,
    pub run: usize,
    #[serde(flatten)]
    pub author: Author,
    /// The function's size afterwards.
    pub instructions: u32,
    pub delta: i64,
    #[serde(skip)]
    version: u32,
}

impl Entry {
    pub fn describe(&self) -> String {
        match &self.event {
            Event::Variable => "in the input".into(),
            Event::Input if self.instructions == 0 => "declared".into(),
            Event::Input => "defined".into(),
            Event::Created => "created".into(),
            Event::Changed => "changed".into(),
            Event::BodyDropped => "body dropped".into(),
            Event::Deleted => "deleted".into(),
            Event::Lowered => "lowered to machine IR".into(),
            Event::Emitted => "emitted as assembly".into(),
            Event::Inlined { caller, calls: 1 } => format!("inlined into {}", short_name(caller)),
            Event::Inlined { caller, calls } => {
                format!("inlined into {} ({})", short_name(caller), count(*calls, "call"))
            }
        }
    }

    /// `+1,204`, `-3`, or nothing.
    pub fn delta_text(&self) -> String {
        signed(self.delta)
    }
}

/// In order, through every run that has the function. This reads the store.
pub fn history(trace: &Trace, function: &str, job: &Job) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for run in 0..trace.runs.len() {
        let mut entries = own_changes(trace, run, function);
        if entries.iter().any(|entry| entry.instructions > 0) {
            entries.extend(inlinings(trace, run, function, &entries, job)?);
        }
        let size = entries.last().map_or(0, |entry| entry.instructions);
        entries.extend(machine_changes(trace, run, function, size));
        entries.extend(loop_changes(trace, run, function, &entries));
        // One step can inline a function and delete it.
        entries.sort_by_key(|entry| {
            (entry.author.step(), !matches!(entry.event, Event::Inlined { .. }), entry.version)
        });
        all.extend(entries);
    }
    Ok(all)
}

fn own_changes(trace: &Trace, run: usize, function: &str) -> Vec<Entry> {
    let variable = Entity { kind: EntityKind::Global, name: function.into() };
    let is_variable = trace.runs[run].ir.history(&variable).versions().next().is_some();
    let entity = if is_variable { variable } else { Entity::function(function) };
    let (mut entries, mut size) = (Vec::new(), None);
    for (number, version) in trace.runs[run].ir.history(&entity).versions() {
        let (author, instructions) = (Author::of(trace, run, number, version), version.instructions);
        let event = match (version.effect, size) {
            (Effect::Deleted, _) => Event::Deleted,
            (_, None) if matches!(author, Author::Input | Author::Unseen(_)) => {
                if is_variable {
                    Event::Variable
                } else {
                    Event::Input
                }
            }
            (_, None) => Event::Created,
            (Effect::Bookkeeping, _) => continue,
            (_, Some(1..)) if instructions == 0 => Event::BodyDropped,
            _ => Event::Changed,
        };
        let before = if event == Event::Input { instructions } else { size.unwrap_or(0) };
        size = (event != Event::Deleted).then_some(instructions);
        let delta = i64::from(instructions) - i64::from(before);
        entries.push(Entry { event, run, author, instructions, delta, version: number });
    }
    entries
}

/// `size` is that of the function's IR.
fn machine_changes(trace: &Trace, run: usize, function: &str, mut size: u32) -> Vec<Entry> {
    let mut entries = Vec::new();
    for kind in [EntityKind::MachineFunction, EntityKind::Assembly] {
        for (number, version) in
            trace.runs[run].ir.history(&Entity { kind, name: function.into() }).versions()
        {
            let (event, instructions) = match kind {
                EntityKind::Assembly => (Event::Emitted, size),
                _ if entries.is_empty() => (Event::Lowered, version.instructions),
                _ => (Event::Changed, version.instructions),
            };
            let delta = i64::from(instructions) - i64::from(std::mem::replace(&mut size, instructions));
            let author = Author::of(trace, run, number, version);
            entries.push(Entry { event, run, author, instructions, delta, version: number });
        }
    }
    entries
}

/// A log shows what a loop pass did without the rest of the function, and so without its new size.
fn loop_changes(trace: &Trace, run: usize, function: &str, own: &[Entry]) -> Vec<Entry> {
    let entity = Entity { kind: EntityKind::Loop, name: function.into() };
    let changes = trace.runs[run].ir.history(&entity).versions().filter(|(_, made)| made.step.is_some());
    let entries = changes.map(|(version, made)| {
        let instructions = own
            .iter()
            .filter(|entry| entry.version < version)
            .max_by_key(|entry| entry.version)
            .map_or(0, |entry| entry.instructions);
        let author = Author::of(trace, run, version, made);
        Entry { event: Event::Changed, run, author, instructions, delta: 0, version }
    });
    entries.collect()
}

fn inlinings(trace: &Trace, run: usize, function: &str, own: &[Entry], job: &Job) -> Result<Vec<Entry>> {
    let found =
        match trace.runs[run].is_mlir() || trace.runs[run].is_imported() || trace.runs[run].log.is_empty() {
            true => lost_calls(&trace.runs[run], function, job)?,
            false => {
                let remarks = remarks_of_roles(&trace.runs[run])?;
                let own = remarks.filter(|(_, remark)| remark.verdict() == Some(Verdict::Inlined(function)));
                own.map(|(step, remark)| (step, remark.function)).counts().into_iter().sorted().collect()
            }
        };
    let entries = found.into_iter().map(|((step, caller), calls)| {
        let author = Author::Step(trace.first_step_of(run) + step as u32);
        let earlier = own.iter().take_while(|entry| entry.author.step() < author.step());
        let instructions = earlier.last().map_or(0, |entry| entry.instructions);
        Entry { event: Event::Inlined { caller, calls }, run, author, instructions, delta: 0, version: 0 }
    });
    Ok(entries.collect())
}

/// A step's index and a caller, with the number of calls.
type Inlining = ((usize, String), usize);

/// For a run without remarks: the steps of an inliner after which a function that lives on has fewer calls of this one.
fn lost_calls(run: &Run, function: &str, job: &Job) -> Result<Vec<Inlining>> {
    let by_inliner = |step: Option<u32>| {
        step.and_then(|step| run.steps.get(step as usize))
            .is_some_and(|step| run.passes[step.pass as usize].inlines())
    };
    let is_caller = |entity: &Entity| {
        entity.kind == EntityKind::Function
            && run.ir.history(entity).versions().any(|(_, made)| by_inliner(made.step))
    };
    let calls = |item: &str| match run.is_mlir() {
        true => mlir::callee(item).is_some_and(|callee| function.rsplit("::").next() == Some(&callee)),
        false => Instruction(item).callee().is_some_and(|callee| callee == function),
    };
    let fewer = count_changes(&run.ir, is_caller, calls, job)?.into_iter().filter(|change| {
        change.after < change.before && change.version.instructions > 0 && by_inliner(change.version.step)
    });
    let inlinings = fewer.filter_map(|change| {
        Some(((change.version.step? as usize, change.entity.name.clone()), change.before - change.after))
    });
    Ok(inlinings.collect())
}
