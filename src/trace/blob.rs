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

use crate::toolchain::scratch;

/// The most that one blob may hold once decompressed.
pub const MAX_BLOB_BYTES: u64 = 2 << 30;
const COMPRESSION_LEVEL: i32 = 3;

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
        Ok(Self::Memory(zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?.into()))
    }

    /// In the spool if there is one, else in memory.
    pub fn kept(bytes: &[u8], spool: Option<&Spool>) -> Result<Self> {
        spool.map_or_else(|| Self::in_memory(bytes), |spool| spool.add(bytes))
    }

    /// The zstd frame.
    pub(super) fn compressed(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Empty => zstd::bulk::compress(&[], COMPRESSION_LEVEL)?.into(),
            Self::Memory(bytes) => Cow::Borrowed(bytes),
            Self::File { file, offset, length } => {
                let mut bytes = vec![0; usize::try_from(*length)?];
                file.read_exact_at(&mut bytes, *offset).context("the trace's file was cut short")?;
                bytes.into()
            }
        })
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let frame = self.compressed()?;
        let size = zstd::zstd_safe::get_frame_content_size(&frame).ok().flatten();
        let size = size.context("a compressed part of the trace is damaged")?;
        ensure!(
            size <= MAX_BLOB_BYTES,
            "a part of the trace holds {size} bytes; the limit is {MAX_BLOB_BYTES}"
        );
        zstd::bulk::decompress(&frame, usize::try_from(size)?)
            .context("a compressed part of the trace is damaged")
    }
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
        let frame = zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?;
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
