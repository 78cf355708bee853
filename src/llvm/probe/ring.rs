//! The reading end of one stream: a ring buffer in a file that the probe has mapped too.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use memmap2::MmapRaw;

use super::event::Event;

const WRITTEN_OFFSET: usize = 0;
const READ_OFFSET: usize = 64;
const BYTES_OFFSET: usize = 128;
const DAMAGED: &str = "the probe's stream is damaged; a plugin may have overwritten memory";

pub struct Ring {
    map: MmapRaw,
    read: u64,
    /// The start of an event whose end has not arrived.
    pending: Vec<u8>,
}

impl Ring {
    pub fn open(path: &Path) -> Result<Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?;
        ensure!(map.len() > BYTES_OFFSET, DAMAGED);
        Ok(Self { map, read: 0, pending: Vec::new() })
    }

    /// Handles every whole event that has arrived. Returns whether the ring was filling up.
    pub fn read(&mut self, handle: impl FnMut(Event) -> Result<()>) -> Result<bool> {
        let capacity = (self.map.len() - BYTES_OFFSET) as u64;
        let written = self.counter(WRITTEN_OFFSET).load(Ordering::Acquire);
        let arrived =
            written.checked_sub(self.read).filter(|&arrived| arrived <= capacity).context(DAMAGED)?;
        while self.read < written {
            let start = self.read % capacity;
            let count = (written - self.read).min(capacity - start);
            // SAFETY: the range lies in the map, and the probe leaves it alone until `read` has passed it.
            self.pending.extend_from_slice(unsafe {
                std::slice::from_raw_parts(
                    self.map.as_ptr().add(BYTES_OFFSET + start as usize),
                    count as usize,
                )
            });
            self.read += count;
        }
        self.counter(READ_OFFSET).store(written, Ordering::Release);
        let used = decode(&self.pending, handle)?;
        self.pending.drain(..used);
        Ok(arrived > capacity / 8)
    }

    /// All that a probe has written, if that was too little to wrap around.
    #[cfg(test)]
    pub fn unread(path: &Path) -> Vec<u8> {
        let written = Self::open(path).unwrap().counter(WRITTEN_OFFSET).load(Ordering::Acquire);
        std::fs::read(path).unwrap()[BYTES_OFFSET..][..written as usize].to_vec()
    }

    fn counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the map is aligned to a page, outlives the borrow, and the probe's counter is atomic too.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }
}

/// Returns how many bytes the whole events took.
pub fn decode(bytes: &[u8], mut handle: impl FnMut(Event) -> Result<()>) -> Result<usize> {
    let mut rest = bytes;
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((event, after)) = after.split_at_checked(u32::from_ne_bytes(*length) as usize)
    {
        handle(postcard::from_bytes(event).context(DAMAGED)?)?;
        rest = after;
    }
    Ok(bytes.len() - rest.len())
}
