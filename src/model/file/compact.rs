//! The compact form: zstd frames, then a directory of them. Opening it reads no IR.
//!
//! ```text
//! "PASSLENS" | version: u32 | frames... | directory frame | directory's offset: u64
//! ```
//!
//! Each frame ends with zstd's checksum of its contents. Older traces have none, and still open.

use std::fs::File;
use std::io::Write;
use std::mem::take;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{EncodedRun, check_version, v1, version_of};
use crate::base::limits::{self, Budget, Limit};
use crate::model::blob::Blob;
use crate::model::trace::{Totals, Trace};

pub(super) const MAGIC: &[u8] = b"PASSLENS";
const HEADER_BYTES: u64 = 12;
pub(super) const DAMAGED: &str = "it is damaged or cut short";

/// An offset and a length.
type Frame = (u64, u64);

/// JSON, so that it takes new fields. One that a later release adds is optional, and an earlier one ignores it.
#[derive(Serialize, Deserialize)]
struct Directory {
    /// The trace without the parts below.
    trace: Trace,
    modules: Vec<Frame>,
    #[serde(default)]
    sources: Vec<Frame>,
    #[serde(default)]
    links: Vec<Frame>,
    runs: Vec<RunFrames>,
}

#[derive(Serialize, Deserialize)]
struct RunFrames {
    /// The steps and the store's index. It and the blocks are as [`v1`] has them.
    index: Frame,
    blocks: Vec<Frame>,
    /// The log's pages, each with its first and last step.
    #[serde(default)]
    log: Vec<(u32, u32, Frame)>,
    /// It stands in for the steps until they are decoded.
    #[serde(default)]
    totals: Option<Totals>,
    /// The functions of a light run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    light: Option<Frame>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Module,
    /// The directory, or a run's steps. It stays in memory.
    Index,
    /// IR, remarks or source, read on demand.
    Page,
}

/// Adds up the parts' sizes before any is decompressed. Writing does so too, so what is saved opens.
struct Sizes {
    index: Budget,
    all: Budget,
}

impl Sizes {
    fn new() -> Self {
        Self { index: Budget::new(limits::TRACE_INDEX), all: Budget::new(limits::TRACE_CONTENTS) }
    }

    fn add(&mut self, part: Part, blob: &Blob) -> Result<()> {
        let size = blob.size()?;
        if part == Part::Module { limits::MODULE } else { limits::TRACE_PART }.check(size)?;
        self.index.spend(if part == Part::Index { size } else { 0 })?;
        Ok(self.all.spend(size)?)
    }
}

pub(super) fn write(trace: &Trace, out: &mut dyn Write) -> Result<()> {
    out.write_all(MAGIC)?;
    out.write_all(&version_of(trace).to_le_bytes())?;
    let (mut offset, mut sizes) = (HEADER_BYTES, Sizes::new());
    let mut put = |part: Part, blob: &Blob| -> Result<Frame> {
        sizes.add(part, blob)?;
        let bytes = blob.checked_frame()?;
        out.write_all(&bytes)?;
        let frame = (offset, bytes.len() as u64);
        offset += frame.1;
        Ok(frame)
    };

    let mut trace = trace.clone();
    trace.decode_all()?;
    let modules = trace
        .modules
        .iter_mut()
        .map(|module| put(Part::Module, &take(&mut module.contents)))
        .collect::<Result<_>>()?;
    let sources = trace.sources.iter_mut().map(|source| put(Part::Page, &take(&mut source.contents)));
    let sources = sources.collect::<Result<_>>()?;
    let links = trace.links.iter_mut().map(|link| put(Part::Module, &take(&mut link.symbols)));
    let links = links.collect::<Result<_>>()?;
    let mut runs = Vec::new();
    for run in &mut trace.runs {
        let (index, blocks) = take(&mut run.ir).into_parts();
        runs.push(RunFrames {
            totals: Some(run.totals()),
            light: run.light.as_mut().map(|it| put(Part::Module, &take(&mut it.functions))).transpose()?,
            index: put(Part::Index, &Blob::in_memory(&v1::write_index(&take(&mut run.steps), &index)?)?)?,
            blocks: blocks.iter().map(|block| put(Part::Page, block)).collect::<Result<_>>()?,
            log: take(&mut run.log.pages)
                .iter()
                .map(|(first, last, page)| Ok((*first, *last, put(Part::Page, page)?)))
                .collect::<Result<_>>()?,
        });
    }
    let directory =
        Blob::in_memory(&serde_json::to_vec(&Directory { trace, modules, sources, links, runs })?)?;
    let (directory, _) = put(Part::Index, &directory)?;
    Ok(out.write_all(&directory.to_le_bytes())?)
}

pub(super) fn read(file: File) -> Result<Trace> {
    let mut version = [0; 4];
    file.read_exact_at(&mut version, MAGIC.len() as u64).context(DAMAGED)?;
    check_version(u32::from_le_bytes(version))?;
    read_frames(Arc::new(file))
        .map_err(|error| if error.is::<Limit>() { error } else { error.context(DAMAGED) })
}

fn read_frames(file: Arc<File>) -> Result<Trace> {
    let end = file.metadata()?.len().saturating_sub(8);
    let mut offset = [0; 8];
    file.read_exact_at(&mut offset, end)?;
    let offset = u64::from_le_bytes(offset);
    let mut sizes = Sizes::new();
    let mut blob = |part: Part, (offset, length): Frame| -> Result<Blob> {
        ensure!(offset.saturating_add(length) <= end, "a part lies past the end of the file");
        let blob = Blob::File { file: Arc::clone(&file), offset, length };
        sizes.add(part, &blob).map(|()| blob)
    };

    let directory = blob(Part::Index, (offset, end.saturating_sub(offset)))?.read()?;
    let Directory { mut trace, modules, sources, links, runs } = serde_json::from_slice(&directory)?;
    ensure!(
        (modules.len(), sources.len(), links.len(), runs.len())
            == (trace.modules.len(), trace.sources.len(), trace.links.len(), trace.runs.len()),
        "its directory is incomplete"
    );
    for (module, frame) in trace.modules.iter_mut().zip(modules) {
        module.contents = blob(Part::Module, frame)?;
    }
    for (source, frame) in trace.sources.iter_mut().zip(sources) {
        source.contents = blob(Part::Page, frame)?;
    }
    for (link, frame) in trace.links.iter_mut().zip(links) {
        link.symbols = blob(Part::Module, frame)?;
    }
    for (run, frames) in trace.runs.iter_mut().zip(runs) {
        run.log.pages = frames
            .log
            .into_iter()
            .map(|(first, last, page)| Ok((first, last, blob(Part::Page, page)?)))
            .collect::<Result<_>>()?;
        if let Some((light, frame)) = run.light.as_mut().zip(frames.light) {
            light.functions = blob(Part::Module, frame)?;
        }
        let blocks = frames.blocks.into_iter().map(|block| blob(Part::Page, block));
        let blocks = blocks.collect::<Result<_>>()?;
        let index = blob(Part::Index, frames.index)?;
        run.encoded = Some(EncodedRun { totals: frames.totals, index, blocks });
    }
    Ok(trace)
}
