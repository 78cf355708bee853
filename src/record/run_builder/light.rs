//! Sums up a light stream: each function's outcome, with no step.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::RunBuilder;
use crate::analysis::failures::Failures;
use crate::ir::function::Body;
use crate::model::blob::Blob;
use crate::model::store::{Effect, Entity, Version};
use crate::model::trace::light::{FunctionOutcome, Light, Results};
use crate::model::trace::log::Remark;

#[derive(Clone, Default)]
pub struct Outcomes {
    /// The module before the first pass, as bitcode.
    pub input: Option<Blob>,
    /// By symbol, what the remarks have said so far.
    verdicts: FxHashMap<String, Results>,
    functions: Vec<FunctionOutcome>,
}

impl Outcomes {
    pub(super) fn hear(&mut self, remark: &Remark) {
        if let Some(verdict) = remark.verdict() {
            self.verdicts.entry(remark.function.clone()).or_default().count(verdict, Some(str::to_owned));
        }
    }
}

impl RunBuilder {
    pub(super) fn begin_light(&mut self, bitcode: &[u8]) -> Result<()> {
        let input = (!bitcode.is_empty()).then(|| Blob::in_memory(bitcode)).transpose()?;
        self.outcomes = Some(Outcomes { input, ..Outcomes::default() });
        self.run.light = Some(Light { functions: Blob::in_memory(b"[]")?, ..Light::default() });
        Ok(())
    }

    pub(super) fn add_outcome(&mut self, mut function: FunctionOutcome, outline: &str) -> Result<()> {
        let entity = self.store.entity(Entity::function(&function.symbol));
        // One that a pass made and another deleted had code in between.
        for instructions in [function.instructions_before.max(1), function.instructions_after] {
            self.store.add(Version { entity, step: None, effect: Effect::Changed, instructions }, None)?;
        }
        let (outcomes, items) = (self.outcomes.get_or_insert_default(), Vec::from_iter(outline.lines()));
        function.results = outcomes.verdicts.remove(&function.symbol).unwrap_or_default();
        function.results.checks = Failures::in_outline().count(&Body::new(&items));
        function.results.count_calls(items.into_iter(), str::to_owned);
        outcomes.functions.push(function);
        Ok(())
    }

    pub(super) fn end_light(&mut self, totals: Light) -> Result<()> {
        let mut functions = std::mem::take(&mut self.outcomes.get_or_insert_default().functions);
        for (side, digests) in std::mem::take(&mut self.run.notes.digests).into_iter().take(2).enumerate() {
            functions.iter_mut().for_each(|it| it.digests[side] = digests.get(&it.symbol).copied());
        }
        self.run.light =
            Some(Light { functions: Blob::in_memory(&serde_json::to_vec(&functions)?)?, ..totals });
        Ok(())
    }
}
