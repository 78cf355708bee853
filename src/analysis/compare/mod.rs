//! Compares two runs: their pipelines, and the step after which their IR first differs.
//!
//! Whatever there are two of is an array, the left run's first.

mod code;
mod content;
mod describe;
mod equality;
pub mod pairing;
pub mod pipelines;
mod walk;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::step_diff::EntityDiff;
use crate::model::store::{Entity, EntityKind, History};
use crate::model::trace::{Run, Trace};
pub use code::{Display, final_code};
use content::Contents;
pub use describe::{SIDES, entity_name, run_name};
pub use equality::Basis;
use equality::Equality;
use pipelines::Alignment;
use walk::{IndexedRun, Walker};

/// Where one function, global or table first differs.
pub struct Difference {
    pub entity: Entity,
    /// Whether it is a function with a body.
    pub is_definition: bool,
    /// Step numbers. One is absent if its run has no step on the entity at all.
    pub steps: [Option<u32>; 2],
    /// The side whose step has no counterpart. The other side's is then its nearest on the entity.
    pub only_on: Option<usize>,
    pub basis: Basis,
    moments: [u32; 2],
}

pub struct Comparison {
    /// Indices of runs.
    pub runs: [usize; 2],
    pub pipelines: Alignment,
    /// What differs before the first step.
    pub inputs: Vec<Entity>,
    /// The earliest first. Declarations, globals and tables are left out unless one is the earliest.
    pub differences: Vec<Difference>,
    /// How many functions have a body at some time.
    pub functions: usize,
    /// How many of them lack their text on a side.
    pub without_ir: usize,
    is_narrowed: bool,
    contents: [Contents; 2],
}

/// An entity that is to be followed.
struct Subject<'a> {
    entity: &'a Entity,
    histories: [History<'a>; 2],
    is_definition: bool,
    has_ir: bool,
}

fn subjects(runs: [&Run; 2], follows_metadata: bool) -> Vec<Subject<'_>> {
    let entities = runs.into_iter().flat_map(|run| run.ir.entities()).unique();
    // Attribute groups and metadata nodes count where they are used.
    let is_followed = |entity: &&Entity| match entity.kind {
        EntityKind::Metadata => follows_metadata,
        kind => !matches!(kind, EntityKind::Attributes | EntityKind::Order),
    };
    let subject = |entity| {
        let histories = runs.map(|run| run.ir.history(entity));
        let mut versions = histories.into_iter().flat_map(History::versions);
        let is_definition = versions.any(|(_, version)| version.instructions > 0);
        Subject { entity, histories, is_definition, has_ir: !histories.into_iter().any(History::lacks_text) }
    };
    entities.filter(is_followed).map(subject).collect()
}

/// A function's IR, machine IR and loops share its name.
fn count_names<'a>(entities: impl Iterator<Item = &'a Entity>) -> usize {
    entities.map(|entity| &entity.name).collect::<HashSet<_>>().len()
}

impl<'a> Subject<'a> {
    /// The strictest comparison, from `strictest` on, that holds of the inputs.
    fn equality(
        &self,
        contents: [&'a Contents; 2],
        start: [u32; 2],
        strictest: Basis,
    ) -> Result<Equality<'a>> {
        for basis in [Basis::Text, Basis::Instructions, Basis::Opcodes] {
            let mut equality = Equality::new(self.histories, contents, basis);
            let applies = self.has_ir && basis >= strictest && (self.is_definition || basis == Basis::Text);
            if applies && equality.holds_at(start)? {
                return Ok(equality);
            }
        }
        Ok(Equality::new(self.histories, contents, Basis::Counts))
    }
}

impl Comparison {
    /// This reads both stores: call it off the window's thread.
    pub fn new(traces: [&Trace; 2], indices: [usize; 2]) -> Result<Self> {
        let runs = [0, 1].map(|side| &traces[side].runs[indices[side]]);
        let pipelines = Alignment::new(runs);
        let contents = [Contents::read(runs[0])?, Contents::read(runs[1])?];
        let mut walker = Walker::new(runs, &pipelines);
        // An edit of a node leaves its users as they were.
        let subjects = subjects(runs, contents[0].edited != contents[1].edited);
        let start = walker.courses.each_ref().map(IndexedRun::start);

        let (mut inputs, mut followed) = (Vec::new(), Vec::new());
        for subject in &subjects {
            let equality = subject.equality(contents.each_ref(), start, Basis::Text)?;
            let sizes = equality.instructions(start);
            let differs = sizes[0] != sizes[1] || (subject.has_ir && equality.basis != Basis::Text);
            if differs && subject.entity.kind == EntityKind::Metadata {
                continue;
            } else if differs {
                inputs.push(subject.entity.clone());
            }
            if sizes[0].is_some() == sizes[1].is_some() {
                followed.push((subject, equality));
            }
        }
        // What sets the inputs apart would come back in declarations, globals and new functions.
        let bodies = || followed.iter().filter(|(subject, _)| subject.is_definition && subject.has_ir);
        let loosest = bodies().map(|(_, equality)| equality.basis).max().unwrap_or(Basis::Text);
        followed.retain(|(subject, _)| subject.is_definition || loosest == Basis::Text);

        let mut partings = Vec::new();
        for (subject, mut equality) in followed {
            let is_absent_at_first = equality.instructions(start) == [None; 2];
            if is_absent_at_first {
                equality = subject.equality(contents.each_ref(), start, loosest.min(Basis::Opcodes))?;
            }
            let parting = walker.walk(subject.entity, &mut equality)?;
            // A log may first show a function in a version that belongs to no step.
            let is_late = runs.iter().any(|run| run.is_imported()) && is_absent_at_first;
            if is_late && parting.is_none() && subject.is_definition && !equality.holds_at([u32::MAX; 2])? {
                inputs.push(subject.entity.clone());
            }
            partings.extend(parting.map(|parting| (subject, equality.basis, parting)));
        }
        partings
            .sort_by_cached_key(|(subject, _, parting)| (walker.time_of(parting), !subject.is_definition));
        // A step that adds a declaration does so for a function that it changes.
        if let Some(steps) = partings.first().map(|(_, _, first)| first.steps) {
            let shares_step = |own: [Option<usize>; 2]| {
                own.iter().zip(steps).any(|(own, first)| own.is_some() && *own == first)
            };
            let function =
                partings.iter().position(|(subject, _, it)| subject.is_definition && shares_step(it.steps));
            partings[..=function.unwrap_or(0)].rotate_right(1);
        }
        let first_steps = [0, 1].map(|side| traces[side].first_step_of(indices[side]));
        let listed =
            partings.into_iter().enumerate().filter(|(at, (subject, ..))| *at == 0 || subject.is_definition);
        let differences = listed.map(|(_, (subject, basis, parting))| Difference {
            entity: subject.entity.clone(),
            is_definition: subject.is_definition,
            steps: [0, 1].map(|side| parting.nearest[side].map(|index| first_steps[side] + index as u32)),
            only_on: parting.steps.iter().position(Option::is_none).map(|absent| 1 - absent),
            basis,
            moments: parting.moments,
        });
        let differences = differences.collect();
        let definitions = || subjects.iter().filter(|subject| subject.is_definition);
        let functions = count_names(definitions().map(|subject| subject.entity));
        let without_ir =
            count_names(definitions().filter(|subject| !subject.has_ir).map(|subject| subject.entity));
        Ok(Self {
            runs: indices,
            pipelines,
            inputs,
            differences,
            functions,
            without_ir,
            is_narrowed: false,
            contents,
        })
    }

    /// Keeps only what is about these functions.
    pub fn narrow(&mut self, symbols: &BTreeSet<String>) {
        self.differences
            .retain(|difference| difference.is_definition && symbols.contains(&difference.entity.name));
        self.inputs.retain(|entity| symbols.contains(&entity.name));
        self.is_narrowed = true;
    }

    pub fn differs(&self) -> bool {
        self.pipelines.differs() || !self.inputs.is_empty() || !self.differences.is_empty()
    }

    /// The entity on both sides where it first differs. This reads both stores.
    pub fn diff(&self, traces: [&Trace; 2], difference: &Difference, display: Display) -> Result<EntityDiff> {
        let entity = difference.entity.clone();
        let mut texts = [None, None];
        for (side, text) in texts.iter_mut().enumerate() {
            let (run, moment) = (&traces[side].runs[self.runs[side]], difference.moments[side]);
            let history = run.ir.history(&entity);
            if history.lacks_text() {
                return Ok(EntityDiff::not_recorded(entity));
            }
            *text = history.text(moment)?.map(|own| display.text(&own, run, moment, false)).transpose()?;
        }
        if traces[0].runs[self.runs[0]].is_mlir() {
            return Ok(EntityDiff::of_sides(entity, texts));
        }
        let shown = texts.each_ref().map(|text| text.as_deref().unwrap_or_default());
        let mut renumbered = content::renumber(shown, self.contents.each_ref(), display.debug_info).map(Some);
        Ok(EntityDiff::of_sides(entity, [0, 1].map(|side| texts[side].as_ref().and(renumbered[side].take()))))
    }
}
