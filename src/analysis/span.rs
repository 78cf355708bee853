//! One step or a stretch of steps, and the diff from before the first to after the last.

use std::collections::HashSet;

use anyhow::Result;

use super::display_filter::{DisplayFilter, attribute_changes};
use super::locations::Locations;
use super::renumbering::Sides;
use super::step_diff::{EntityDiff, Fate, changed_entities};
use crate::base::text::number;
use crate::ir::diff::{Diff, Mode, Renaming};
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::StepRef;

/// The steps may be of different runs.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub first: StepRef<'a>,
    pub last: StepRef<'a>,
}

impl<'a> Span<'a> {
    /// The steps may come in either order.
    pub fn new(a: StepRef<'a>, b: StepRef<'a>) -> Self {
        if a.number <= b.number { Self { first: a, last: b } } else { Self { first: b, last: a } }
    }

    pub fn is_one_step(&self) -> bool {
        self.first.number == self.last.number
    }

    fn is_one_run(&self) -> bool {
        self.first.run_index == self.last.run_index
    }

    /// `Steps 12 to 340: sroa to gvn`.
    pub fn title(&self) -> String {
        let Self { first, last } = self;
        let steps = format!("Steps {} to {}", number(first.number), number(last.number));
        format!("{steps}: {} to {}", first.pass().name, last.pass().name)
    }

    /// What may differ; or, if any are named, those of these functions that may.
    pub fn entities(&self, functions: &[String]) -> Vec<&'a Entity> {
        let Self { first, last } = *self;
        if self.is_one_step() {
            return changed_entities(first, functions);
        }
        let mut entities = if self.is_one_run() {
            first.run.ir.changed_between(first.versions.start..last.versions.end)
        } else {
            let (all, mut seen) = ([first, last].map(|step| step.run.ir.entities()), HashSet::new());
            let mut symbols: Vec<_> = all
                .into_iter()
                .flatten()
                .filter(|entity| (entity.is_symbol() || entity.is_code()) && seen.insert(*entity))
                .collect();
            symbols.sort_by_key(|entity| entity.kind);
            symbols
        };
        entities.retain(|entity| match functions {
            [] => entity.kind != EntityKind::Order,
            named => entity.is_code() && named.contains(&entity.name),
        });
        entities
    }

    /// This reads the store: call it off the window's thread.
    pub fn diff(&self, entity: &Entity, mode: Mode, filter: DisplayFilter) -> Result<EntityDiff> {
        // A back end renumbers no registers, and assembly has no attributes or metadata.
        let mode = if entity.is_of_back_end() { Mode::Exact } else { mode };
        let is_assembly = entity.kind == EntityKind::Assembly;
        let filter = if is_assembly {
            DisplayFilter { hide_debug_info: filter.hide_debug_info, ..DisplayFilter::default() }
        } else if self.first.run.is_mlir() {
            DisplayFilter::default()
        } else {
            filter
        };
        let ends =
            [(&self.first.run.ir, self.first.versions.start), (&self.last.run.ir, self.last.versions.end)];
        if ends.iter().any(|(store, _)| store.history(entity).lacks_text()) {
            let diff = Diff::new(String::new(), String::new(), mode);
            return Ok(EntityDiff { entity: entity.clone(), fate: Fate::NotRecorded, diff });
        }
        let [before, after] = ends.map(|(store, moment)| store.history(entity).text(moment));
        let (fate, before, after) = match (before?, after?) {
            (None, after) => (Fate::Added, String::new(), after.unwrap_or_default()),
            (Some(before), None) => (Fate::Deleted, before, String::new()),
            (Some(before), Some(after)) => (Fate::Changed, before, after),
        };
        let [mut old, mut new] =
            [Locations::at(self.first.run, ends[0].1), Locations::at(self.last.run, ends[1].1)];
        let renaming = if mode == Mode::Quiet && entity.is_symbol() && fate == Fate::Changed && !old.is_mlir {
            Sides { old: &mut old.tables, new: &mut new.tables, is_one_run: self.is_one_run() }
                .renaming(&before, &after)?
        } else {
            Renaming::new()
        };
        let mut diff = if filter == DisplayFilter::default() && renaming.is_empty() {
            Diff::new(before, after, mode)
        } else {
            let lines = |text, locations| {
                if is_assembly { Ok(filter.assembly_lines(text)) } else { filter.lines(text, locations) }
            };
            let (old_lines, new_lines) = (lines(&before, &mut old)?, lines(&after, &mut new)?);
            Diff::filtered((before, old_lines), (after, new_lines), &renaming, mode)
        };
        if filter.spell_attributes && entity.is_symbol() {
            diff.notes.extend(attribute_changes(&diff, &mut old.tables, &mut new.tables)?);
        }
        Ok(EntityDiff { entity: entity.clone(), fate, diff })
    }

    /// Why nothing is shown. `hidden` has the titles of what differs only in what is filtered out.
    pub fn why_no_diff(&self, for_functions: bool, hidden: &[String], filter: DisplayFilter) -> String {
        match hidden {
            [] if self.is_one_step() => self.first.why_no_diff(for_functions).into(),
            [] if for_functions => "This function reads the same before and after these steps.".into(),
            [] => "The IR reads the same before and after these steps.".into(),
            _ => filter.hidden_note(hidden, true),
        }
    }
}
