//! Reads the store by moment and by version, for questions that span many steps.

use std::ops::Range;

use anyhow::{Context, Result};

use super::history::Items;
use super::{Edit, Effect, Entity, EntityKind, IrStore, Version};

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

/// A *moment* is a number of versions, such as either end of a step's `versions`.
impl IrStore {
    pub fn entities(&self) -> &[Entity] {
        &self.index.entities
    }

    /// Every version with its number, in the order in which they were made.
    pub fn versions(&self) -> impl Iterator<Item = (u32, &Version)> {
        (0..).zip(self.index.versions.iter().map(|(version, _)| version))
    }

    pub fn versions_of(&self, entity: &Entity) -> impl Iterator<Item = (u32, &Version)> {
        let history = self.by_name.get(entity).map(|&at| &self.histories[at as usize]);
        history.into_iter().flatten().map(|&number| (number, self.version(number)))
    }

    /// What changed between two moments, functions first.
    pub fn changed_between(&self, moments: Range<u32>) -> Vec<&Entity> {
        let made =
            moments.map(|number| self.version(number)).filter(|made| made.effect != Effect::Bookkeeping);
        let mut entities: Vec<u32> = made.map(|made| made.entity).collect();
        entities.sort_unstable_by_key(|&entity| (self.entity(entity).kind, entity));
        entities.dedup();
        entities.into_iter().map(|entity| self.entity(entity)).collect()
    }

    /// Whether `--no-ir` or `--only-function` left the entity's text out.
    pub fn lacks_text_of(&self, entity: &Entity) -> bool {
        self.by_name.get(entity).is_some_and(|&at| !self.is_recorded(at))
    }

    pub fn edits_of(&self, version: u32) -> Result<Vec<Edit>> {
        self.edits(version)?.context("the IR was not recorded: see --no-ir and --only-function")
    }

    /// `None` where the entity does not exist.
    pub fn text_at(&self, entity: &Entity, moment: u32) -> Result<Option<String>> {
        self.by_name.get(entity).map_or(Ok(None), |&at| self.text(at, moment))
    }

    /// Empty where the entity does not exist.
    pub fn items_at(&self, entity: &Entity, moment: u32) -> Result<Items> {
        let version = self.by_name.get(entity).and_then(|&at| self.latest(at, moment));
        Ok(version.map(|version| self.items(version)).transpose()?.unwrap_or_default())
    }
}

/// How many lines of LLVM's text a function's item takes. All but the first label bring a blank line.
pub fn line_count(index: usize, item: &str) -> usize {
    match item.starts_with('%') {
        true if index == 1 && item.starts_with("%#") => 0,
        true if item.contains('\t') => 2,
        _ => item.matches('\n').count() + 1,
    }
}
