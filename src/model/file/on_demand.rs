//! Decodes a run's steps and its index of IR when they are asked for.

use anyhow::{Context, Result, ensure};

use super::compact::DAMAGED;
use super::v1;
use crate::model::blob::Blob;
use crate::model::store::IrStore;
use crate::model::trace::{Run, Totals, Trace};

/// What a run has in place of its steps and its IR, until it is decoded.
#[derive(Clone, Debug)]
pub struct EncodedRun {
    /// An older trace has none, so its runs are decoded as it opens.
    pub totals: Option<Totals>,
    pub(super) index: Blob,
    pub(super) blocks: Vec<Blob>,
}

impl Run {
    pub fn decode(&mut self) -> Result<()> {
        let Some(encoded) = self.encoded.take() else { return Ok(()) };
        self.fill(encoded).with_context(|| format!("cannot read the run of {}: {DAMAGED}", self.module))
    }

    fn fill(&mut self, EncodedRun { totals, index, blocks }: EncodedRun) -> Result<()> {
        let (steps, index) = v1::read_index(&index.read()?)?;
        (self.steps, self.ir) = (steps, IrStore::from_parts(index, blocks)?);
        ensure!(totals.is_none_or(|totals| totals == self.totals()), "its steps do not match their summary");
        self.validate()
    }
}

impl Trace {
    pub fn decode_all(&mut self) -> Result<()> {
        self.runs.iter_mut().try_for_each(Run::decode)
    }

    /// Decodes the run that has the step with this number, if one has.
    pub fn decode_step(&mut self, number: u32) -> Result<()> {
        self.locate(number).map_or(Ok(()), |(run, _)| self.runs[run].decode())
    }
}
