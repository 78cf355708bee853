//! The parts of format version 1 that are in postcard's encoding, which has no field names.
//!
//! The order of fields and variants here is the format, so an enum only grows at its end. A new fact goes
//! into a named, optional frame of the directory.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::limits::ENTITY_LINES;
use crate::model::pipeline::NodeId;
use crate::model::{store, trace};

/// An enum with the model's variants, in an order of its own.
macro_rules! frozen {
    ($module:ident::$name:ident { $($variant:ident),* }) => {
        #[derive(Serialize, Deserialize)]
        enum $name { $($variant),* }

        impl From<$module::$name> for $name {
            fn from(value: $module::$name) -> Self {
                match value { $($module::$name::$variant => Self::$variant),* }
            }
        }

        impl From<$name> for $module::$name {
            fn from(value: $name) -> Self {
                match value { $($name::$variant => Self::$variant),* }
            }
        }
    };
}

frozen!(trace::Outcome { Changed, Unchanged, Skipped, Crashed, Unknown });
frozen!(store::Effect { Changed, Deleted, Bookkeeping });
frozen!(store::EntityKind {
    Function,
    Global,
    Header,
    Types,
    Comdats,
    Attributes,
    NamedMetadata,
    Metadata,
    Order,
    MachineFunction,
    Assembly,
    Loop,
    Operation
});

/// A run's `index` frame.
#[derive(Serialize, Deserialize)]
struct Index<'a> {
    steps: Vec<Step>,
    #[serde(borrow)]
    entities: Vec<Entity<'a>>,
    versions: Vec<Version>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    pass: u32,
    node: u32,
    unit: u32,
    outcome: Outcome,
    claims_no_change: bool,
    nanoseconds: u64,
    instructions_before: u32,
    instructions_after: u32,
    module_instructions: u32,
    versions: Range<u32>,
}

#[derive(Serialize, Deserialize)]
struct Entity<'a> {
    kind: EntityKind,
    name: &'a str,
}

#[derive(Serialize, Deserialize)]
struct Version {
    entity: u32,
    step: Option<u32>,
    effect: Effect,
    instructions: u32,
    /// The block that holds its edits, and their offset in it.
    location: Option<(u32, u32)>,
}

/// A block holds lists of these, one after the other.
#[derive(Serialize, Deserialize)]
enum Edit<'a> {
    Keep { start: u32, count: u32 },
    Add(&'a str),
}

pub fn write_index(steps: &[trace::Step], index: &store::Index) -> Result<Vec<u8>> {
    let steps = steps.iter().map(|step| Step {
        pass: step.pass,
        node: step.node.0,
        unit: step.unit,
        outcome: step.outcome.into(),
        claims_no_change: step.claims_no_change,
        nanoseconds: step.nanoseconds,
        instructions_before: step.instructions_before,
        instructions_after: step.instructions_after,
        module_instructions: step.module_instructions,
        versions: step.versions.clone(),
    });
    let entities =
        index.entities.iter().map(|entity| Entity { kind: entity.kind.into(), name: &entity.name });
    let versions = index.versions.iter().map(|(version, location)| Version {
        entity: version.entity,
        step: version.step,
        effect: version.effect.into(),
        instructions: version.instructions,
        location: location.map(|at| (at.block, at.offset)),
    });
    let index = Index { steps: steps.collect(), entities: entities.collect(), versions: versions.collect() };
    Ok(postcard::to_stdvec(&index)?)
}

pub fn read_index(bytes: &[u8]) -> Result<(Vec<trace::Step>, store::Index)> {
    let Index { steps, entities, versions } = postcard::from_bytes(bytes)?;
    let steps = steps.into_iter().map(|step| trace::Step {
        pass: step.pass,
        node: NodeId(step.node),
        unit: step.unit,
        outcome: step.outcome.into(),
        claims_no_change: step.claims_no_change,
        nanoseconds: step.nanoseconds,
        instructions_before: step.instructions_before,
        instructions_after: step.instructions_after,
        module_instructions: step.module_instructions,
        versions: step.versions,
    });
    let entities = entities
        .into_iter()
        .map(|Entity { kind, name }| store::Entity { kind: kind.into(), name: name.into() });
    let versions = versions.into_iter().map(|Version { entity, step, effect, instructions, location }| {
        let location = location.map(|(block, offset)| store::Location { block, offset });
        (store::Version { entity, step, effect: effect.into(), instructions }, location)
    });
    Ok((steps.collect(), store::Index { entities: entities.collect(), versions: versions.collect() }))
}

pub fn write_edits(edits: &[store::Edit], block: &mut Vec<u8>) -> Result<()> {
    let edits = edits.iter().map(|edit| match edit {
        &store::Edit::Keep { start, count } => Edit::Keep { start, count },
        store::Edit::Add(text) => Edit::Add(text),
    });
    postcard::to_io(&edits.collect::<Vec<_>>(), block)?;
    Ok(())
}

/// The list at the start of `bytes`.
pub fn read_edits(bytes: &[u8], damaged: impl Fn() -> String) -> Result<Vec<store::Edit>> {
    // The list starts with its length, and an edit is much larger in memory.
    ENTITY_LINES.check(postcard::from_bytes::<u64>(bytes).with_context(&damaged)?)?;
    let edits: Vec<Edit<'_>> = postcard::from_bytes(bytes).with_context(damaged)?;
    let edits = edits.into_iter().map(|edit| match edit {
        Edit::Keep { start, count } => store::Edit::Keep { start, count },
        Edit::Add(text) => store::Edit::Add(text.into()),
    });
    Ok(edits.collect())
}
