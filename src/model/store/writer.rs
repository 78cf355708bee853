//! Adds versions to a store without holding their text in memory.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::{Edit, Effect, Entity, IrStore, Location, Version};
use crate::model::blob::{Blob, Spool};
use crate::model::file::v1;

/// Large enough to compress well, small enough to read in a millisecond.
const BLOCK_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct StoreWriter {
    store: IrStore,
    open_block: Vec<u8>,
    /// Without one, blocks stay in memory.
    spool: Option<Arc<Spool>>,
}

impl StoreWriter {
    pub fn new(spool: Option<Arc<Spool>>) -> Self {
        Self { store: IrStore::default(), open_block: Vec::new(), spool }
    }

    /// A copy that may go on differently, and so shares no cache.
    pub fn branch(&self) -> Self {
        let mut copy = self.clone();
        copy.store.cache = Arc::default();
        copy
    }

    /// The entity's index. A function that is deleted and made again under its name stays one entity.
    pub fn entity(&mut self, entity: Entity) -> u32 {
        let IrStore { index, histories, by_name, .. } = &mut self.store;
        *by_name.entry(entity).or_insert_with_key(|entity| {
            index.entities.push(entity.clone());
            histories.push(Vec::new());
            index.entities.len() as u32 - 1
        })
    }

    pub fn version_count(&self) -> u32 {
        self.store.index.versions.len() as u32
    }

    /// Whether the step with this index changed anything in `versions`.
    pub fn has_changes(&self, step: usize, versions: &Range<u32>) -> bool {
        self.store.made_by(step, versions).any(|version| version.effect != Effect::Bookkeeping)
    }

    /// `version.entity` comes from [`Self::entity`]. `edits` is `None` if the text is not recorded.
    pub fn add(&mut self, version: Version, edits: Option<&[Edit]>) -> Result<()> {
        let location =
            Location { block: self.store.blocks.len() as u32, offset: self.open_block.len() as u32 };
        let number = self.version_count();
        self.store.histories[version.entity as usize].push(number);
        self.store.index.versions.push((version, edits.map(|_| location)));
        if let Some(edits) = edits {
            v1::write_edits(edits, &mut self.open_block)?;
        }
        if self.open_block.len() >= BLOCK_BYTES {
            self.close_block()?;
        }
        Ok(())
    }

    /// The store so far. It reads as well as a finished one.
    pub fn snapshot(&mut self) -> Result<IrStore> {
        self.close_block()?;
        Ok(self.store.clone())
    }

    fn close_block(&mut self) -> Result<()> {
        if !self.open_block.is_empty() {
            self.store.blocks.push(Blob::kept(&self.open_block, self.spool.as_deref())?);
            self.open_block.clear();
        }
        Ok(())
    }
}
