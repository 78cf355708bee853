//! Reads the store by entity and by moment. A moment is a number of versions, such as either end of a step's.

use std::ops::Range;

use anyhow::{Context, Result};

use super::rebuild::Items;
use super::{Edit, Effect, Entity, IrStore, Version};

/// One entity's versions. An entity that the run never had has none.
#[derive(Clone, Copy)]
pub struct History<'a> {
    store: &'a IrStore,
    entity: Option<u32>,
}

impl IrStore {
    /// In the order in which they appeared.
    pub fn entities(&self) -> &[Entity] {
        &self.index.entities
    }

    /// Every version with its number, in the order in which they were made.
    pub fn versions(&self) -> impl Iterator<Item = (u32, &Version)> {
        (0..).zip(self.index.versions.iter().map(|(version, _)| version))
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

    /// How a version is made from the one before. A deletion keeps and adds nothing.
    pub fn edits_of(&self, version: u32) -> Result<Vec<Edit>> {
        self.edits(version)?.context("the IR was not recorded: see --no-ir and --only-function")
    }

    /// `entity` is an index into the entities.
    pub fn history_at(&self, entity: u32) -> History<'_> {
        History { store: self, entity: Some(entity) }
    }

    pub fn history(&self, entity: &Entity) -> History<'_> {
        History { store: self, entity: self.by_name.get(entity).copied() }
    }
}

impl<'a> History<'a> {
    /// The numbers of the versions made before `moment`.
    pub fn numbers(self, moment: u32) -> &'a [u32] {
        let all = self.entity.map_or(&[][..], |entity| &self.store.histories[entity as usize]);
        &all[..all.partition_point(|&number| number < moment)]
    }

    pub fn versions(self) -> impl Iterator<Item = (u32, &'a Version)> {
        self.numbers(u32::MAX).iter().map(move |&number| (number, self.store.version(number)))
    }

    /// Whether `--no-ir` or `--only-function` left its text out.
    pub fn lacks_text(self) -> bool {
        self.entity
            .is_some_and(|entity| !self.numbers(u32::MAX).is_empty() && !self.store.is_recorded(entity))
    }

    /// The edits of one of its versions. A deletion has none.
    pub fn edits(self, number: u32) -> Result<Vec<Edit>> {
        let is_deletion = self.store.version(number).effect == Effect::Deleted;
        Ok(if is_deletion { None } else { self.store.edits(number)? }.unwrap_or_default())
    }

    /// `None` where the entity does not exist.
    pub fn instructions(self, moment: u32) -> Option<u32> {
        self.latest(moment).map(|number| self.store.version(number).instructions)
    }

    /// `None` where the entity does not exist.
    pub fn text(self, moment: u32) -> Result<Option<String>> {
        self.entity.map_or(Ok(None), |entity| self.store.text(entity, moment))
    }

    /// Empty where the entity does not exist.
    pub fn items(self, moment: u32) -> Result<Items> {
        Ok(self.latest(moment).map(|number| self.store.items(number)).transpose()?.unwrap_or_default())
    }

    fn latest(self, moment: u32) -> Option<u32> {
        self.store.latest(self.entity?, moment)
    }
}
