//! The latest text of each entity, and the versions that lead there.

use std::collections::HashMap;

use anyhow::Result;

use super::items::Items;
use super::line::{Hashes, count_instructions};
use crate::model::store::{Edit, Effect, Entity, EntityKind, IrStore, StoreWriter, Version};

#[derive(Default)]
pub struct StoredText {
    pub text: String,
    pub print: Hashes,
    pub instructions: u32,
    /// Whether a pass may have changed it since, unseen.
    pub is_stale: bool,
    items: Items,
}

/// Whose work a version is.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// The step that is being read.
    Step,
    /// Passes that ran before it.
    Unseen,
}

pub struct EntityTexts {
    store: StoreWriter,
    known: HashMap<Entity, StoredText>,
    /// The step's own versions, which have to follow all others that its dump brings.
    held: Vec<(Version, Vec<Edit>)>,
    pub module_instructions: u32,
}

impl EntityTexts {
    pub fn new(store: StoreWriter) -> Self {
        Self { store, known: HashMap::new(), held: Vec::new(), module_instructions: 0 }
    }

    pub fn get(&self, entity: &Entity) -> Option<&StoredText> {
        self.known.get(entity)
    }

    /// Unless a pass may have changed it unseen.
    pub fn fresh(&self, entity: &Entity) -> Option<&StoredText> {
        self.get(entity).filter(|known| !known.is_stale)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Entity, &StoredText)> {
        self.known.iter()
    }

    /// In a fixed order.
    pub fn entities(&self, is_wanted: impl Fn(&Entity) -> bool) -> Vec<Entity> {
        let mut entities: Vec<Entity> =
            self.known.keys().filter(|entity| is_wanted(entity)).cloned().collect();
        entities.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        entities
    }

    pub fn set_stale(&mut self, entity: &Entity, is_stale: bool) {
        self.known.get_mut(entity).into_iter().for_each(|known| known.is_stale = is_stale);
    }

    pub fn doubt(&mut self, is_doubted: impl Fn(&StoredText) -> bool) {
        self.known.values_mut().for_each(|known| known.is_stale |= is_doubted(known));
    }

    /// Notes another printing of the same IR, which the store has no need of.
    pub fn confirm(&mut self, entity: &Entity, print: Hashes) {
        self.known
            .get_mut(entity)
            .into_iter()
            .for_each(|known| (known.print, known.is_stale) = (print, false));
    }

    /// With `renumbers`, the old text first takes the new one's `#N` and `!N`.
    pub fn write(
        &mut self,
        entity: &Entity,
        text: &str,
        by: Author,
        effect: Effect,
        renumbers: bool,
    ) -> Result<()> {
        let is_function = entity.kind == EntityKind::Function;
        let number = self.store.entity(entity.clone());
        let old = self.known.entry(entity.clone()).or_default();
        let successor = if is_function {
            old.items.followed_by_function(text)
        } else {
            old.items.followed_by_lines(text)
        };
        if renumbers && let Some(edits) = old.items.renumber_like(&successor) {
            let (effect, instructions) = (Effect::Bookkeeping, old.instructions);
            self.store.add(Version { entity: number, step: None, effect, instructions }, Some(&edits))?;
        }
        let edits = old.items.edits_to(&successor);
        let instructions = if is_function || entity.is_of_back_end() { count_instructions(text) } else { 0 };
        if is_function {
            self.module_instructions =
                (self.module_instructions + instructions).saturating_sub(old.instructions);
        }
        let (print, items) = (Hashes::of(text.lines()), successor.items);
        *old = StoredText { text: text.into(), print, instructions, is_stale: false, items };
        self.add(Version { entity: number, step: None, effect, instructions }, edits, by)
    }

    /// A table is emptied, as mere bookkeeping, with `Effect::Bookkeeping`.
    pub fn remove(&mut self, entity: &Entity, by: Author, effect: Effect) -> Result<()> {
        let Some(old) = self.known.remove(entity) else { return Ok(()) };
        self.module_instructions = self.module_instructions.saturating_sub(old.instructions);
        let entity = self.store.entity(entity.clone());
        self.add(Version { entity, step: None, effect, instructions: 0 }, Vec::new(), by)
    }

    fn add(&mut self, version: Version, edits: Vec<Edit>, by: Author) -> Result<()> {
        match by {
            Author::Step => self.held.push((version, edits)),
            Author::Unseen => self.store.add(version, Some(&edits))?,
        }
        Ok(())
    }

    /// How many versions there are, with those that are held.
    pub fn moment(&self) -> u32 {
        self.store.version_count() + self.held.len() as u32
    }

    pub fn holds_change(&self) -> bool {
        self.held.iter().any(|(version, _)| version.effect != Effect::Bookkeeping)
    }

    /// Writes the versions of the step with this index.
    pub fn commit(&mut self, step: u32) -> Result<std::ops::Range<u32>> {
        let start = self.store.version_count();
        for (version, edits) in std::mem::take(&mut self.held) {
            self.store.add(Version { step: Some(step), ..version }, Some(&edits))?;
        }
        Ok(start..self.store.version_count())
    }

    pub fn finish(mut self) -> Result<IrStore> {
        self.store.snapshot()
    }
}
