//! Reads a run of MLIR or from a log. Neither has what explains a miss, so this only tells which kinds of operation
//! each step took from a line, and which it gave it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::answer::{Part, Remains};
use super::note::{Kind, Note};
use super::reader::Reader;
use super::remarks::Remarks;
use super::run::Chosen;
use super::scope::Scope;
use super::{assembly, story};
use crate::analysis::locations::{Location, Locations};
use crate::analysis::remarks::counted;
use crate::base::job::{Cancelled, Job};
use crate::base::text::list_some;
use crate::ir::instruction::Instruction;
use crate::ir::mlir;
use crate::ir::side::Side;
use crate::model::store::{Effect, Entity, EntityKind, Replay};
use crate::model::trace::coverage::Sight;
use crate::model::trace::log::AppliedPattern;
use crate::model::trace::{Phase, StepRef, Trace};

#[derive(Clone)]
struct Operation {
    text: Box<str>,
    name: String,
    location: Option<Arc<Location>>,
}

type Line = (Arc<str>, u32);
/// What a line lost, and what it gained.
type Sides = [Vec<Operation>; 2];
/// By a step's index and a line, what happened in each entity.
type Events<'a> = BTreeMap<(u32, Line), Vec<(&'a str, Sides)>>;

/// Attributes may spell out pages of metadata.
const LONGEST_DETAIL: usize = 160;

impl Operation {
    fn lines<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = Line> + 'a {
        let own = self.location.iter().flat_map(|at| at.own_lines()).filter(|at| scope.has(at));
        own.map(|at| (Arc::clone(&at.file.path), at.line))
    }
}

pub fn read(trace: &Trace, run_index: usize, scope: &Scope, job: &Job) -> Result<Part> {
    let mut reader = Reader::new(trace, run_index, scope)?;
    let (run, store) = (reader.run, &reader.run.ir);
    (reader.part.has_locations, reader.part.is_only_story) = (run.has_locations()?, true);
    let is_wanted = |entity: &Entity| {
        [&scope.functions, &scope.holders]
            .iter()
            .all(|names| names.as_ref().is_none_or(|it| it.contains(&entity.name)))
            && !store.history(entity).lacks_text()
    };
    let wanted = (0..)
        .zip(store.entities())
        .filter(|(_, entity)| reader.part.has_locations && is_wanted(entity))
        .collect_vec();
    if run.phase == Phase::Codegen {
        let written = wanted.iter().filter(|(_, it)| it.kind == EntityKind::Assembly);
        let chosen: Chosen = written.map(|(index, entity)| (entity.name.as_str(), *index)).collect();
        let remarks = Remarks::read(&mut reader, &chosen, job)?;
        return assembly::count(&mut reader, &chosen, &remarks).map(|()| reader.part);
    }
    let mut events = Events::new();
    for (_, entity) in wanted
        .into_iter()
        .filter(|(_, it)| it.kind == EntityKind::Function || run.is_mlir() && it.kind != EntityKind::Metadata)
    {
        ensure!(!job.is_cancelled(), Cancelled);
        // A declaration or a global has a location in MLIR, but no code.
        if store.history(entity).versions().all(|(_, version)| version.instructions == 0) {
            continue;
        }
        let operations = follow(&mut reader, entity, &mut events)?;
        // A later run of the same kind has the last word on the function.
        let mut later = trace.runs[run_index + 1..].iter().filter(|it| it.phase == run.phase);
        if !later.any(|it| it.module == run.module && it.ir.history(entity).versions().next().is_some()) {
            count_final(&mut reader, &entity.name, &operations);
        }
    }
    for ((step, line), changes) in events {
        let Some(step) = reader.step(Some(step)) else { continue };
        match &changes[..] {
            [(one, first), (other, second)] if is_moved(first, second) || is_moved(second, first) => {
                let (from, to) = if first[1].is_empty() { (one, other) } else { (other, one) };
                let message = format!("Its operations went unchanged from {from} to {to}.");
                let note = first.iter().flatten().find_map(|it| it.location.as_ref());
                let note = note.and_then(|location| Note::new(Kind::Remark, location, to, message));
                add_to_story(&mut reader, note, line, step);
            }
            _ => changes
                .into_iter()
                .try_for_each(|(name, it)| tell(&mut reader, step, name, line.clone(), it))?,
        }
    }
    Ok(reader.part)
}

/// As when a function gets another name.
fn is_moved([lost, gained_here]: &Sides, [lost_there, gained]: &Sides) -> bool {
    gained_here.is_empty()
        && lost_there.is_empty()
        && lost.iter().map(|it| &it.name).eq(gained.iter().map(|it| &it.name))
}

fn add_to_story(reader: &mut Reader, note: Option<Note>, (path, line): Line, step: StepRef) {
    let inferred = reader.run.is_imported();
    reader.part.changing_steps.insert(step.number);
    reader.add(
        note.map(|note| Note { path, line, inferred, is_of_story: true, minor: true, ..note }),
        Some(step),
    );
}

/// Each dump of LLVM's numbers its metadata anew, and only one of the whole module has the nodes.
fn locations_of_dump<'a>(
    reader: &Reader<'a>,
    number: u32,
    step: Option<StepRef>,
) -> Result<Option<Locations<'a>>> {
    let next = reader.step(Some(reader.run.steps.partition_point(|it| it.versions.start <= number) as u32));
    let sights = match step {
        Some(step) => vec![step.sight(Side::After)],
        None => next.iter().flat_map(|next| Side::BOTH.map(|side| next.sight(side))).collect(),
    };
    let Some(Sight::Module(moment)) = sights.into_iter().find(|sight| *sight > Sight::Unit) else {
        return Ok(None);
    };
    Ok(Some(Locations::at(reader.run, moment).with_own(reader.scope.files_of(reader.run)?)))
}

/// Returns what is left.
fn follow<'a>(reader: &mut Reader, entity: &'a Entity, events: &mut Events<'a>) -> Result<Replay<Operation>> {
    let (run, scope, mut replay) = (reader.run, reader.scope, Replay::<Operation>::default());
    let history = run.ir.history(entity);
    // Bookkeeping only renumbers each line in its place.
    for (number, version) in history
        .versions()
        .enumerate()
        .filter(|(at, (_, it))| *at == 0 || it.effect != Effect::Bookkeeping)
        .map(|it| it.1)
    {
        let step = reader.step(version.step);
        let mut of_dump = if run.is_mlir() { None } else { locations_of_dump(reader, number, step)? };
        let mut locations = if run.is_mlir() { Some(&mut reader.locations) } else { of_dump.as_mut() };
        replay.apply(history.edits(number)?, |item| {
            let (text, name) = match run.is_mlir() {
                true => (mlir::Item(&item).text().trim_start(), mlir::operation_word(&item)),
                false => (
                    Instruction(&item).bare(),
                    Instruction(&item).is_code().then(|| Instruction(&item).opcode_name()),
                ),
            };
            let location = locations
                .as_mut()
                .filter(|_| name.is_some())
                .map(|it| it.of_item(&item))
                .transpose()?
                .flatten();
            Ok(Operation {
                text: text.replace("%#", "%").into(),
                name: name.unwrap_or_default().into(),
                location,
            })
        })?;
        let (change, mut by_line) = (replay.change(), BTreeMap::<Line, Sides>::new());
        for (side, operation) in change.lost().map(|it| (0, it)).chain(change.gained().map(|it| (1, it))) {
            operation
                .lines(scope)
                .for_each(|line| by_line.entry(line).or_default()[side].push(operation.clone()));
        }
        for (line, sides) in by_line {
            reader
                .part
                .lines
                .entry(line.clone())
                .or_default()
                .holders
                .entry(entity.name.as_str().into())
                .or_default();
            if let Some(step) = step.filter(|_| scope.line.is_some()) {
                events.entry((step.index as u32, line)).or_default().push((&entity.name, sides));
            }
        }
    }
    Ok(replay)
}

fn tell(
    reader: &mut Reader,
    step: StepRef,
    function: &str,
    (path, line): Line,
    [mut lost, mut gained]: Sides,
) -> Result<()> {
    // What only has other names or numbers now is no news.
    let is_same =
        |old: &Operation, new: &Operation| mlir::names::shape(&old.text).eq(mlir::names::shape(&new.text));
    lost.retain(|old| gained.iter().position(|new| is_same(old, new)).map(|at| gained.remove(at)).is_none());
    let Some(location) = lost.iter().chain(&gained).find_map(|it| it.location.clone()) else { return Ok(()) };
    let [old, new] =
        [&lost, &gained].map(|side| story::counted(side.iter().map(|it| format!("`{}`", it.name))));
    let (kind, message) = match () {
        () if lost.is_empty() => (Kind::Added, format!("Added {new}.")),
        () if gained.is_empty() => (Kind::Removed, format!("Deleted {old}.")),
        () if old == new => (Kind::Remark, format!("Changed {old}.")),
        () => (Kind::Removed, format!("Replaced {old} with {new}.")),
    };
    let mut patterns = Vec::new();
    for pattern in reader.run.log.of(step.index)?.patterns.iter().filter(|it| it.function == function) {
        let at = reader.locations.numbered(pattern.location_node)?;
        let is_here = at.is_some_and(|at| at.chain().any(|at| at.line == line && at.file.path == path));
        patterns.extend(is_here.then(|| AppliedPattern::title_of(&pattern.name)));
    }
    let message = if patterns.is_empty() {
        message
    } else {
        format!("{message} Patterns: {}.", list_some(&counted(&patterns), 3))
    };
    let detail = |sign: char, it: &Operation| match it.text.char_indices().nth(LONGEST_DETAIL) {
        Some((end, _)) => format!("{sign} {}…", &it.text[..end]),
        None => format!("{sign} {}", it.text),
    };
    let details =
        lost.iter().map(|it| detail('-', it)).chain(gained.iter().map(|it| detail('+', it))).collect();
    let note = Note::new(kind, &location, function, message).map(|note| Note { details, ..note });
    add_to_story(reader, note, (path, line), step);
    Ok(())
}

fn count_final(reader: &mut Reader, function: &str, operations: &Replay<Operation>) {
    let by_line =
        operations.items().flat_map(|it| it.lines(reader.scope).map(move |line| (line, it.text.to_string())));
    for ((path, line), text) in by_line.into_group_map().into_iter().sorted() {
        let facts = reader.part.lines.entry((Arc::clone(&path), line)).or_default();
        (facts.instructions, facts.working) =
            (facts.instructions + text.len() as u32, facts.working + text.len() as u32);
        facts.holders.insert(function.into(), true);
        let left = reader.scope.line.map(|_| Remains {
            function: function.into(),
            is_machine_code: false,
            text,
            path,
            line,
        });
        reader.part.remains.extend(left);
    }
}
