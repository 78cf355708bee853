//! One entity's versions in order, for code that follows it through a whole run.

use anyhow::Result;

use super::{Edit, Effect, Entity, IrStore, Version};

/// A moment is a number of versions: those that the whole run had made by then.
#[derive(Clone, Copy)]
pub struct Lineage<'a> {
    store: &'a IrStore,
    entity: u32,
}

impl IrStore {
    /// In the order in which the entities appeared.
    pub fn lineages(&self) -> impl Iterator<Item = Lineage<'_>> {
        (0..self.index.entities.len() as u32).map(|entity| Lineage { store: self, entity })
    }

    pub fn lineage(&self, entity: &Entity) -> Option<Lineage<'_>> {
        self.by_name.get(entity).map(|&entity| Lineage { store: self, entity })
    }
}

impl<'a> Lineage<'a> {
    pub fn entity(self) -> &'a Entity {
        self.store.entity(self.entity)
    }

    pub fn is_recorded(self) -> bool {
        self.store.is_recorded(self.entity)
    }

    /// The numbers of the versions made before `moment`.
    pub fn numbers(self, moment: u32) -> &'a [u32] {
        let history = &self.store.histories[self.entity as usize];
        &history[..history.partition_point(|&number| number < moment)]
    }

    pub fn versions(self) -> impl Iterator<Item = &'a Version> {
        self.numbers(u32::MAX).iter().map(move |&number| self.store.version(number))
    }

    /// `None` where the entity does not exist.
    pub fn instructions(self, moment: u32) -> Option<u32> {
        self.store.latest(self.entity, moment).map(|number| self.store.version(number).instructions)
    }

    /// How one of its versions is made from the one before. `None` for a deletion.
    pub fn edits(self, number: u32) -> Result<Option<Vec<Edit>>> {
        if self.store.version(number).effect == Effect::Deleted { Ok(None) } else { self.store.edits(number) }
    }

    pub fn text(self, moment: u32) -> Result<Option<String>> {
        self.store.text(self.entity, moment)
    }
}
