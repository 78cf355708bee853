//! Rebuilds an entity's items from its edits, with bounded caches.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use lru::LruCache;

use super::{Edit, IrStore};

pub type Items = Arc<Vec<Arc<str>>>;

const CACHED_BLOCKS: NonZeroUsize = NonZeroUsize::new(48).unwrap();
const CACHED_ITEMS: usize = 2_000_000;
/// A rebuild caches every version this far apart, so that stepping back stays quick.
const CHECKPOINT_SPACING: usize = 32;
/// A few edits can double an entity again and again; real functions stay far below this.
const MAX_ITEMS: usize = 20_000_000;

/// Shared by the snapshots of one recording: versions and blocks never change once written.
pub(super) struct Cache(Mutex<Cached>);

struct Cached {
    blocks: LruCache<u32, Arc<Vec<u8>>>,
    versions: LruCache<u32, Items>,
    item_count: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(Cached {
            blocks: LruCache::new(CACHED_BLOCKS),
            versions: LruCache::unbounded(),
            item_count: 0,
        }))
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Cache")
    }
}

impl Cache {
    fn lock(&self) -> MutexGuard<'_, Cached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, version: u32, items: &Items) {
        let mut cached = self.lock();
        if cached.versions.put(version, Arc::clone(items)).is_none() {
            cached.item_count += items.len() + 1;
        }
        while cached.item_count > CACHED_ITEMS {
            let Some((_, oldest)) = cached.versions.pop_lru() else { break };
            cached.item_count -= oldest.len() + 1;
        }
    }
}

impl IrStore {
    /// `None` if the version's text was not recorded.
    pub(super) fn edits(&self, version: u32) -> Result<Option<Vec<Edit>>> {
        let Some(location) = self.index.versions[version as usize].1 else {
            return Ok(None);
        };
        let read = || self.blocks[location.block as usize].read().map(Arc::new);
        let block = Arc::clone(self.cache.lock().blocks.try_get_or_insert(location.block, read)?);
        let edits = block.get(location.offset as usize..).and_then(|bytes| postcard::from_bytes(bytes).ok());
        edits.with_context(|| format!("IR version {version} is damaged")).map(Some)
    }

    pub(super) fn items(&self, version: u32) -> Result<Items> {
        let history = &self.histories[self.version(version).entity as usize];
        let wanted = history.partition_point(|&number| number <= version);
        let cached = (0..wanted)
            .rev()
            .find_map(|at| Some((at + 1, Arc::clone(self.cache.lock().versions.get(&history[at])?))));
        let (done, mut items) = cached.unwrap_or_default();
        for (at, &number) in history.iter().enumerate().take(wanted).skip(done) {
            let edits = self.edits(number)?.unwrap_or_default();
            items =
                Arc::new(apply(&items, edits).with_context(|| format!("IR version {number} is damaged"))?);
            if at + 2 >= wanted || (at + 1) % CHECKPOINT_SPACING == 0 {
                self.cache.remember(number, &items);
            }
        }
        Ok(items)
    }
}

fn apply(previous: &[Arc<str>], edits: Vec<Edit>) -> Result<Vec<Arc<str>>> {
    let mut items = Vec::with_capacity(previous.len());
    for edit in edits {
        match edit {
            Edit::Add(text) => items.push(text.into()),
            Edit::Keep { start, count } => {
                let kept = previous.get(start as usize..start as usize + count as usize);
                items.extend_from_slice(kept.context("it keeps lines that do not exist")?);
            }
        }
        ensure!(items.len() <= MAX_ITEMS, "it has more than {MAX_ITEMS} lines");
    }
    Ok(items)
}
