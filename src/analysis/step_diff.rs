//! What a step did to one function, global or table, ready to be shown.

use crate::ir::Listing;
use crate::ir::demangle::demangle;
use crate::ir::diff::Diff;
use crate::ir::side::Side;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::StepRef;

/// The unchanged lines shown around a change in a function.
pub const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Changed,
    Added,
    Deleted,
    /// It changed, and `--no-ir` or `--only-function` left its text out.
    NotRecorded,
}

impl Fate {
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Deleted => "deleted",
            Self::NotRecorded => "not-recorded",
        }
    }
}

#[derive(Debug)]
pub struct EntityDiff {
    pub entity: Entity,
    pub fate: Fate,
    pub diff: Diff,
}

impl EntityDiff {
    pub fn listing(&self, side: Side) -> &Listing {
        self.diff.listing(side)
    }

    /// As against a table.
    #[cfg(feature = "gui")]
    pub fn is_symbol(&self) -> bool {
        self.entity.is_symbol() || self.entity.is_code() || self.entity.kind == EntityKind::Operation
    }

    /// False if both sides read the same, as when a table was only touched.
    pub fn has_news(&self) -> bool {
        self.fate == Fate::NotRecorded || self.diff.pairs().iter().any(|pair| pair.changed)
    }

    /// Whether LLVM's text differs, though no line shows as changed.
    pub fn is_hidden(&self) -> bool {
        !self.has_news() && self.listing(Side::Before).text() != self.listing(Side::After).text()
    }

    /// A table's entries have nothing to do with their neighbours.
    pub fn context(&self, for_functions: usize) -> usize {
        if self.entity.is_code() || self.entity.kind == EntityKind::Operation { for_functions } else { 0 }
    }

    pub fn title(&self) -> String {
        title(&self.entity)
    }

    pub fn demangled(&self) -> Option<String> {
        demangle(&self.entity.name)
    }

    #[cfg(feature = "gui")]
    pub fn added_and_removed(&self) -> (usize, usize) {
        (self.diff.changed_lines(Side::After), self.diff.changed_lines(Side::Before))
    }
}

/// What the step changed; or, if any are named, those of these functions that it changed.
pub fn changed_entities<'a>(step: StepRef<'a>, functions: &[String]) -> Vec<&'a Entity> {
    let mut entities = step.touched_entities();
    if !functions.is_empty() {
        entities.retain(|entity| entity.is_code() && functions.contains(&entity.name));
    }
    entities
}

/// `@parse`, `attribute groups`.
pub fn title(entity: &Entity) -> String {
    match entity.kind {
        EntityKind::Operation if entity.name.is_empty() => "module",
        EntityKind::Function | EntityKind::Global | EntityKind::Operation => {
            return format!("@{}", entity.name);
        }
        EntityKind::MachineFunction => return format!("@{}, machine IR", entity.name),
        EntityKind::Assembly if entity.name == "#start" => "the start of the assembly",
        EntityKind::Assembly if entity.name == "#end" => "the end of the assembly",
        EntityKind::Assembly => return format!("@{}, assembly", entity.name),
        EntityKind::Loop => return format!("a loop of @{}", entity.name),
        EntityKind::Header => "module header",
        EntityKind::Types => "types",
        EntityKind::Comdats => "comdats",
        EntityKind::Attributes => "attribute groups",
        EntityKind::NamedMetadata => "named metadata",
        EntityKind::Metadata => "metadata",
        EntityKind::Order => "order of symbols",
    }
    .into()
}
