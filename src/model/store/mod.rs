//! Every version of every function, global, attribute group and metadata node of a run.
//!
//! A module is a set of *entities*, each a list of *items*: an instruction, a label, a metadata
//! node. A *version* is a list of edits that builds an entity's items from its previous ones.
//! Unnamed values have lasting numbers (`%#12`, `@#3`), so an edit touches only what a pass touched;
//! they get LLVM's numbers when text is asked for. The edits lie in compressed blocks on disk.

mod back_end;
mod body;
mod history;
mod json;
mod mlir;
mod module_text;
mod numbering;
mod rebuild;
mod replay;
mod writer;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use crate::ir::side::Side;
pub use body::{BodyBlock, BodyLine, line_count};
pub use history::History;
use rebuild::Cache;
pub use rebuild::Items;
pub use replay::{Change, Replay};
pub use writer::StoreWriter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EntityKind {
    /// A definition or a declaration.
    Function,
    /// A variable, an alias or an ifunc.
    Global,
    /// The module's name, data layout, triple and assembly.
    Header,
    Types,
    Comdats,
    Attributes,
    NamedMetadata,
    /// A stretch of numbered metadata nodes.
    Metadata,
    /// The names of the functions and globals, in the module's order.
    Order,
    /// A function's machine IR, under the function's name. Each line is an item.
    MachineFunction,
    /// A function's assembly, under its name; or `#start` or `#end`, which enclose the functions'.
    /// Each line is an item.
    Assembly,
    /// The blocks that a log shows of a loop. It is named after its function.
    Loop,
    /// In MLIR, the root, whose name is empty, or another operation that holds symbols. Each symbol is one line.
    Operation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Entity {
    pub kind: EntityKind,
    /// Without `@`. An unnamed function or global has `#` and its lasting number. A symbol that is really
    /// called so has `\23` for its `#`.
    pub name: String,
}

impl Entity {
    pub fn function(symbol: &str) -> Self {
        Self { kind: EntityKind::Function, name: symbol.into() }
    }

    pub fn is_symbol(&self) -> bool {
        matches!(self.kind, EntityKind::Function | EntityKind::Global)
    }

    /// Whether it is a function in any of its forms.
    pub fn is_code(&self) -> bool {
        matches!(self.kind, EntityKind::Function | EntityKind::Loop) || self.is_of_back_end()
    }

    pub fn is_of_back_end(&self) -> bool {
        matches!(self.kind, EntityKind::MachineFunction | EntityKind::Assembly)
    }
}

/// What an index knows of a version without reading its edits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Version {
    /// An index into the entities.
    pub entity: u32,
    /// The index in the run of the step that made it. Absent for the input, and for what a
    /// manager did between two steps, such as erasing dead functions.
    pub step: Option<u32>,
    pub effect: Effect,
    /// Zero for all but a function's definition or machine IR.
    pub instructions: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Changed,
    Deleted,
    /// No change in itself: a table gained the entries that other changes refer to, or values were
    /// replaced with equal ones.
    Bookkeeping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// Appends `count` items of the previous version, from the index `start`. With a count of 0 it says
    /// that the `add` after it is new text for the instruction, block or header at `start`.
    Keep {
        start: u32,
        count: u32,
    },
    Add(String),
}

/// Where a version's edits are: a block, and an offset into it.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub block: u32,
    pub offset: u32,
}

/// The part of a store that stays in memory.
#[derive(Clone, Debug, Default)]
pub struct Index {
    pub entities: Vec<Entity>,
    /// In the order in which they were made.
    pub versions: Vec<(Version, Option<Location>)>,
}

#[derive(Clone, Debug, Default)]
pub struct IrStore {
    index: Index,
    blocks: Vec<Blob>,
    /// Each entity's versions, in order.
    histories: Vec<Vec<u32>>,
    by_name: HashMap<Entity, u32>,
    cache: Arc<Cache>,
}

impl IrStore {
    pub(super) fn from_parts(index: Index, blocks: Vec<Blob>) -> Result<Self> {
        let mut histories = vec![Vec::new(); index.entities.len()];
        for (number, (version, location)) in (0..).zip(&index.versions) {
            let Some(history) = histories.get_mut(version.entity as usize) else {
                bail!("IR version {number} belongs to no entity");
            };
            ensure!(
                location.is_none_or(|at| (at.block as usize) < blocks.len()),
                "IR version {number} has no text"
            );
            history.push(number);
        }
        let by_name = index.entities.iter().cloned().zip(0..).collect();
        Ok(Self { index, blocks, histories, by_name, cache: Arc::default() })
    }

    pub(super) fn into_parts(self) -> (Index, Vec<Blob>) {
        (self.index, self.blocks)
    }

    pub(super) fn has_versions(&self, versions: &Range<u32>) -> bool {
        self.index.versions.get(versions.start as usize..versions.end as usize).is_some()
    }

    /// Every function that was defined or declared at some time.
    pub fn function_symbols(&self) -> impl Iterator<Item = &str> {
        let functions = self.index.entities.iter().filter(|entity| entity.kind == EntityKind::Function);
        functions.map(|entity| entity.name.as_str())
    }

    /// The indices in the run of the steps that changed, made or deleted a function.
    pub fn steps_that_changed(&self, function: &str) -> impl Iterator<Item = usize> {
        let forms =
            [EntityKind::Function, EntityKind::Loop, EntityKind::MachineFunction, EntityKind::Assembly];
        let entities = forms.map(|kind| self.find(kind, function)).into_iter().flatten();
        let versions =
            entities.flat_map(|at| &self.histories[at as usize]).map(|&number| self.version(number));
        versions
            .filter(|made| made.effect != Effect::Bookkeeping)
            .filter_map(|made| Some(made.step? as usize))
    }

    pub fn is_defined(&self, function: &str, versions: &Range<u32>, side: Side) -> bool {
        let entity = self.find(EntityKind::Function, function);
        let version = entity.and_then(|entity| self.latest(entity, side.moment(versions)));
        version.is_some_and(|number| self.version(number).instructions > 0)
    }

    pub fn defined_functions(&self, versions: &Range<u32>, side: Side) -> Vec<&str> {
        let has_body = |entity: u32| {
            self.latest(entity, side.moment(versions))
                .is_some_and(|number| self.version(number).instructions > 0)
        };
        let entities = (0..).zip(&self.index.entities);
        let defined = entities.filter(|(at, entity)| entity.kind == EntityKind::Function && has_body(*at));
        defined.map(|(_, entity)| entity.name.as_str()).collect()
    }

    pub(super) fn changed_entities(&self, step: usize, versions: &Range<u32>) -> Vec<&Entity> {
        let made = self.made_by(step, versions).filter(|version| version.effect != Effect::Bookkeeping);
        let mut entities: Vec<u32> = made.map(|version| version.entity).collect();
        entities.sort_unstable();
        entities.dedup();
        entities.into_iter().map(|entity| self.entity(entity)).collect()
    }

    /// The changed entities, and the tables that gained what they refer to.
    pub(super) fn touched_entities(&self, step: usize, versions: &Range<u32>) -> Vec<&Entity> {
        let is_change = |version: &Version| version.effect != Effect::Bookkeeping;
        if !self.made_by(step, versions).any(is_change) {
            return Vec::new();
        }
        // The order of the symbols is news only when nothing else is.
        let kind = |version: &Version| self.entity(version.entity).kind;
        let only_order =
            !self.made_by(step, versions).any(|made| is_change(made) && kind(made) != EntityKind::Order);
        let shown = |version: &&Version| match kind(version) {
            EntityKind::Order => only_order,
            EntityKind::Attributes | EntityKind::Metadata | EntityKind::Types => true,
            _ => is_change(version),
        };
        let mut entities: Vec<u32> =
            self.made_by(step, versions).filter(shown).map(|version| version.entity).collect();
        entities.sort_unstable_by_key(|&entity| (self.entity(entity).kind, entity));
        entities.dedup();
        entities.into_iter().map(|entity| self.entity(entity)).collect()
    }

    pub(super) fn function_text(
        &self,
        name: &str,
        versions: &Range<u32>,
        side: Side,
    ) -> Result<Option<String>> {
        self.find(EntityKind::Function, name)
            .map_or(Ok(None), |entity| self.code_text(entity, side.moment(versions)))
    }

    fn code_text(&self, entity: u32, moment: u32) -> Result<Option<String>> {
        let name = &self.entity(entity).name;
        ensure!(
            self.is_recorded(entity),
            "the IR of {name} was not recorded: see --no-ir and --only-function"
        );
        self.text(entity, moment)
    }

    fn made_by(&self, step: usize, versions: &Range<u32>) -> impl Iterator<Item = &Version> {
        versions
            .clone()
            .map(|number| self.version(number))
            .filter(move |version| version.step == Some(step as u32))
    }

    fn entity(&self, entity: u32) -> &Entity {
        &self.index.entities[entity as usize]
    }

    fn version(&self, number: u32) -> &Version {
        &self.index.versions[number as usize].0
    }

    fn find(&self, kind: EntityKind, name: &str) -> Option<u32> {
        self.by_name.get(&Entity { kind, name: name.into() }).copied()
    }

    fn is_recorded(&self, entity: u32) -> bool {
        let first = self.histories[entity as usize].first();
        first.is_some_and(|&number| self.index.versions[number as usize].1.is_some())
    }

    /// The entity's version once `moment` versions exist, unless it is deleted or not yet made.
    fn latest(&self, entity: u32, moment: u32) -> Option<u32> {
        let history = &self.histories[entity as usize];
        let number = *history[..history.partition_point(|&number| number < moment)].last()?;
        (self.version(number).effect != Effect::Deleted).then_some(number)
    }
}
