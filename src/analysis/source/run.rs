//! Reads one run in one pass over its versions.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::answer::Part;
use super::changes::{Body, Change, Item};
use super::checks::{self, RemovedChecks};
use super::presence::Presence;
use super::reader::Reader;
use super::remarks::Remarks;
use super::scope::Scope;
use super::variables::Variables;
use super::{assembly, calls, loops, remains, story};
use crate::analysis::locations::Locations;
use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::ir::instruction::Instruction;
use crate::model::store::{Edit, Effect, Entity, EntityKind, Replay, Version};
use crate::model::trace::Trace;

/// Each stretch reads the scopes again, so there are few.
const STRETCHES: usize = 2;
const SHORTEST_STRETCH: usize = 1000;

/// The chosen functions' entities, by symbol.
pub type Chosen<'a> = BTreeMap<&'a str, u32>;

/// Only an optimiser's run has the last word on the IR.
pub fn read(trace: &Trace, run_index: usize, is_optimiser: bool, scope: &Scope, job: &Job) -> Result<Part> {
    let mut reader = Reader::new(trace, run_index, scope)?;
    let store = &reader.run.ir;
    reader.part.has_locations = reader.run.has_locations()?;
    if !reader.part.has_locations {
        return Ok(reader.part);
    }
    let chosen = chosen_functions(&mut reader, job)?;
    let mut is_chosen = vec![false; store.entities().len()];
    chosen.values().for_each(|&entity| is_chosen[entity as usize] = true);
    let remarks = Remarks::read(&mut reader, &chosen, job)?;

    let mut replays = FxHashMap::<u32, Replay<Item>>::default();
    let (mut presence, mut removed_checks, mut variables) =
        (Presence::default(), RemovedChecks::default(), Variables::default());
    let mut vectoriser_steps = remarks.of_vectoriser.iter().peekable();
    let is_replayed =
        |version: &Version| is_chosen[version.entity as usize] && (is_optimiser || scope.line.is_some());
    for made in store.versions().filter(|(_, version)| is_replayed(version)).map(Some).chain([None]) {
        ensure!(!job.is_cancelled(), Cancelled);
        let moment = made.map_or(u32::MAX, |(number, _)| number);
        while let Some((step, said)) = vectoriser_steps.next_if(|(step, _)| step.versions.start <= moment) {
            let replay = replays.entry(chosen[said[0].function.as_str()]).or_default();
            loops::read(&mut reader, *step, said, &Body::new(replay.items()), &remarks)?;
        }
        let Some((number, version)) = made else { break };
        let replay = replays.entry(version.entity).or_default();
        replay.apply(store.history_at(version.entity).edits(number)?, |text| {
            let node = Instruction(&text).location().filter(|_| Instruction(&text).is_in_block());
            let location = node.map(|number| reader.locations.numbered(number)).transpose()?.flatten();
            Ok(Item { text: text.into(), location })
        })?;
        let function = &store.entities()[version.entity as usize].name;
        let change = Change { function, number, version, items: replay.change() };
        if is_optimiser {
            presence.observe(&change, &mut reader);
            removed_checks.observe(&change, &mut reader);
            calls::inlined_before(&change, &mut reader);
        }
        variables.observe(&change, &mut reader)?;
        story::observe(&change, &mut reader)?;
        if version.effect == Effect::Deleted {
            replays.remove(&version.entity);
        }
    }
    for (function, &entity) in chosen.iter().filter(|_| is_optimiser) {
        let items = replays.entry(entity).or_default().items().collect_vec();
        let body = Body::new(items.iter().copied());
        presence.count_final(function, &items, &body, &mut reader)?;
        calls::remaining(&mut reader, function, &body, &remarks)?;
        checks::remaining(&mut reader, function, &body)?;
        remains::read(&mut reader, function, &body)?;
    }
    removed_checks.finish(&mut reader);
    presence.finish(&mut reader);
    remarks.add_others(&mut reader)?;
    assembly::count(&mut reader, &chosen, &remarks)?;
    Ok(reader.part)
}

fn chosen_functions<'a>(reader: &mut Reader<'a>, job: &Job) -> Result<Chosen<'a>> {
    let (store, scope) = (&reader.run.ir, reader.scope);
    let is_wanted = |(entity, named): &(u32, &Entity)| {
        let history = store.history_at(*entity);
        named.kind == EntityKind::Function
            && [&scope.functions, &scope.holders]
                .iter()
                .all(|names| names.as_ref().is_none_or(|it| it.contains(&named.name)))
            && !history.lacks_text()
            && history.versions().any(|(_, version)| version.instructions > 0)
    };
    let wanted = (0..).zip(store.entities()).filter(is_wanted);
    let mut chosen: Chosen = wanted.map(|(entity, named)| (named.name.as_str(), entity)).collect();
    if scope.line.is_some() && scope.holders.is_none() {
        let holds = holders(reader, &chosen, job)?;
        chosen.retain(|_, entity| holds.contains(entity));
    }
    Ok(chosen)
}

/// The entities that ever had an instruction of the scope's line. Each core reads a stretch of the versions.
fn holders(reader: &Reader, candidates: &Chosen, job: &Job) -> Result<FxHashSet<u32>> {
    let (Reader { run, scope, .. }, candidates) = (reader, FxHashSet::from_iter(candidates.values()));
    let versions: Vec<_> =
        run.ir.versions().filter(|(_, version)| candidates.contains(&version.entity)).collect();
    let stretches: Vec<_> =
        versions.chunks(versions.len().div_ceil(STRETCHES).max(SHORTEST_STRETCH)).collect();
    let search = |_, stretch: &&[(u32, &Version)]| {
        let (mut locations, mut found) = (Locations::of(run), FxHashSet::default());
        for (number, Version { entity, .. }) in *stretch {
            ensure!(!job.is_cancelled(), Cancelled);
            let edits = if found.contains(entity) {
                Vec::new()
            } else {
                run.ir.history_at(*entity).edits(*number)?
            };
            for edit in edits {
                let Edit::Add(text) = edit else { continue };
                let location = Instruction(&text).location().map(|node| locations.numbered(node));
                if location.transpose()?.flatten().is_some_and(|at| at.chain().any(|at| scope.has(at))) {
                    found.insert(*entity);
                    break;
                }
            }
        }
        Ok(found)
    };
    cores::map(&stretches, Result::is_err, search).into_iter().flatten_ok().collect()
}
