//! Compressed bytes that stay on disk until they are read.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::base::{limits, scratch};

const DAMAGED: &str = "a compressed part of the trace is damaged";
const CUT_SHORT: &str = "the trace's file was cut short";
const LONGEST_FRAME_HEADER: u64 = 18;
const COMPRESSION_LEVEL: i32 = 3;
/// The byte of a zstd frame, and the bit in it, that says that a checksum ends the frame (RFC 8878, 3.1.1.1.1).
const CHECKSUM_FLAG: (usize, u8) = (4, 1 << 2);

#[derive(Clone, Debug, Default)]
pub enum Blob {
    #[default]
    Empty,
    Memory(Arc<[u8]>),
    File {
        file: Arc<File>,
        offset: u64,
        length: u64,
    },
}

impl Blob {
    pub fn in_memory(bytes: &[u8]) -> Result<Self> {
        Ok(Self::Memory(compress(bytes)?.into()))
    }

    /// In the spool if there is one, else in memory.
    pub fn kept(bytes: &[u8], spool: Option<&Spool>) -> Result<Self> {
        spool.map_or_else(|| Self::in_memory(bytes), |spool| spool.add(bytes))
    }

    /// The zstd frame to save: checked, so that no damage is copied, and with a checksum.
    pub(super) fn checked_frame(&self) -> Result<Cow<'_, [u8]>> {
        let (bytes, frame) = (self.read()?, self.compressed()?);
        let (byte, bit) = CHECKSUM_FLAG;
        let has_checksum = frame.get(byte).is_some_and(|flags| flags & bit != 0);
        Ok(if has_checksum { frame } else { compress(&bytes)?.into() })
    }

    /// Takes it into memory, still compressed.
    pub fn detach(&mut self) -> Result<()> {
        *self = Self::Memory(self.compressed()?.as_ref().into());
        Ok(())
    }

    fn compressed(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Empty => compress(&[])?.into(),
            Self::Memory(bytes) => Cow::Borrowed(bytes),
            Self::File { file, offset, length } => {
                let mut bytes = with_room(*length)?;
                bytes.resize(*length as usize, 0);
                file.read_exact_at(&mut bytes, *offset).context(CUT_SHORT)?;
                bytes.into()
            }
        })
    }

    /// How many bytes it holds. This reads only the frame's header, which [`Self::read`] holds it to.
    pub(super) fn size(&self) -> Result<u64> {
        let (header, length) = match self {
            Self::Empty => return Ok(0),
            Self::Memory(bytes) => (Cow::Borrowed(&**bytes), bytes.len() as u64),
            Self::File { file, offset, length } => {
                let mut header = vec![0; LONGEST_FRAME_HEADER.min(*length) as usize];
                file.read_exact_at(&mut header, *offset).context(CUT_SHORT)?;
                (header.into(), *length)
            }
        };
        let size = zstd::zstd_safe::get_frame_content_size(&header).ok().flatten().context(DAMAGED)?;
        // A module is the largest kind of blob.
        let longest = zstd::zstd_safe::compress_bound(size.min(limits::MODULE.most) as usize);
        ensure!(length <= longest as u64, DAMAGED);
        Ok(size)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let size = self.size()?;
        limits::MODULE.check(size)?;
        let mut bytes = with_room(size)?;
        zstd::bulk::Decompressor::new()?
            .decompress_to_buffer(&self.compressed()?, &mut bytes)
            .context(DAMAGED)?;
        Ok(bytes)
    }
}

/// One frame. zstd compares its checksum whenever it is decompressed.
fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(bytes)?)
}

/// A file chose the size, so a lack of memory is an error and no abort.
fn with_room(size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).context("there is not enough memory for a part of the trace")?;
    Ok(bytes)
}

/// A nameless temporary file that holds the blobs of a recording. The system frees it when the
/// last blob is dropped, or when the process dies.
#[derive(Debug)]
pub struct Spool {
    file: Arc<File>,
    length: AtomicU64,
}

impl Spool {
    pub fn new() -> Result<Arc<Self>> {
        let file = scratch::nameless_file()?;
        Ok(Arc::new(Self { file: Arc::new(file), length: AtomicU64::new(0) }))
    }

    pub fn add(&self, bytes: &[u8]) -> Result<Blob> {
        let frame = compress(bytes)?;
        let length = frame.len() as u64;
        let offset = self.length.fetch_add(length, Ordering::Relaxed);
        self.file
            .write_all_at(&frame, offset)
            .with_context(|| scratch::cannot_write(&std::env::temp_dir()))?;
        Ok(Blob::File { file: Arc::clone(&self.file), offset, length })
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(self.read().map_err(ser::Error::custom)?))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Self::in_memory(&bytes).map_err(de::Error::custom)
    }
}

impl JsonSchema for Blob {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "contentEncoding": "base64"})
    }
}
