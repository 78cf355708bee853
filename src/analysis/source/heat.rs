//! A profile's samples on the instructions, loops and lines of the code.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::assembly::{self, Line};
use crate::analysis::locations::{Location, Locations};
use crate::ir::assembly::{Blocks, is_instruction};
use crate::model::trace::Trace;
use crate::model::trace::samples::{CountedLine, Samples};

/// A path and a line.
type Place = (Arc<str>, u32);

#[derive(Debug, Default)]
pub struct Heat {
    /// Without its functions. Absent if there is no profile.
    pub profile: Option<Samples>,
    pub functions: Vec<HotFunction>,
    /// Each sample counts for the innermost of the user's lines that it is in.
    pub lines: BTreeMap<Place, f64>,
    /// Of a PGO profile.
    pub(super) counted: Vec<CountedLine>,
    /// The same as `lines`, by column.
    columns: FxHashMap<(Place, u32), f64>,
}

#[derive(Debug)]
pub struct HotFunction {
    pub symbol: String,
    pub share: f64,
    /// Its trace's name in a folder.
    pub trace: Option<String>,
    pub run: usize,
    /// All that it has. Empty without its assembly.
    pub instructions: Vec<HotInstruction>,
    pub blocks: Blocks,
}

#[derive(Debug)]
pub struct HotInstruction {
    pub text: Arc<str>,
    pub location: Option<Arc<Location>>,
    pub share: f64,
    pub block: usize,
    /// The innermost loop that has it.
    pub in_loop: Option<usize>,
}

/// The user's line. In a library's function, it is the innermost in that library's own folder.
pub fn counted_line(at: &Location) -> Option<&Location> {
    at.own().or_else(|| {
        let folder = Path::new(&*at.chain().last()?.file.path).parent()?;
        at.chain().find(|at| at.line > 0 && Path::new(&*at.file.path).starts_with(folder))
    })
}

impl Heat {
    /// A function with less than the `least` share gets no instructions.
    pub fn of(trace: &Trace, name: Option<&str>, least: f64) -> Result<Self> {
        let Some(samples) = &trace.samples else { return Ok(Self::default()) };
        let profile = Samples {
            functions: Vec::new(),
            outside: samples.outside.clone(),
            origin: samples.origin.clone(),
            ..*samples
        };
        let mut heat = Self { profile: Some(profile), ..Self::default() };
        let mut locations = FxHashMap::default();
        for sampled in &samples.functions {
            let Some(run) = trace.runs.get(sampled.run) else { continue };
            let (symbol, share) = (sampled.symbol.clone(), sampled.share);
            let locations = locations.entry(sampled.run).or_insert_with(|| Locations::of(run));
            let (lines, blocks) = match share >= least && !sampled.instructions.is_empty() {
                true => assembly::with_blocks(run, &symbol, locations)?,
                false => Default::default(),
            };
            let shares: FxHashMap<u32, f32> = sampled.instructions.iter().copied().collect();
            let instruction = |(index, Line { text, location }): (usize, Line)| HotInstruction {
                share: shares.get(&(index as u32)).copied().unwrap_or_default().into(),
                block: blocks.of_line[index],
                in_loop: blocks.loop_of(index),
                text,
                location,
            };
            let instructions = lines.into_iter().enumerate().filter(|(_, line)| is_instruction(&line.text));
            let instructions = instructions.map(instruction).collect_vec();
            for it in instructions.iter().filter(|it| it.share > 0.0) {
                if let Some(at) = it.location.as_deref().and_then(counted_line) {
                    heat.add((Arc::clone(&at.file.path), at.line), at.column, it.share);
                }
            }
            for CountedLine { path, line, share, .. } in &sampled.lines {
                *heat.lines.entry((path.as_str().into(), *line)).or_default() += share;
            }
            heat.counted.extend_from_slice(&sampled.lines);
            let trace = name.map(String::from);
            heat.functions.push(HotFunction { symbol, share, trace, run: sampled.run, instructions, blocks });
        }
        Ok(heat)
    }

    fn add(&mut self, place: Place, column: u32, share: f64) {
        *self.lines.entry(place.clone()).or_default() += share;
        *self.columns.entry((place, column)).or_default() += share;
    }

    pub(super) fn append(&mut self, other: Self) {
        self.profile = self.profile.take().or(other.profile);
        self.functions.extend(other.functions);
        self.counted.extend(other.counted);
        other.lines.into_iter().for_each(|(place, share)| *self.lines.entry(place).or_default() += share);
        other.columns.into_iter().for_each(|(place, share)| *self.columns.entry(place).or_default() += share);
    }

    pub fn of_line(&self, path: &Arc<str>, line: u32) -> f64 {
        self.lines.get(&(Arc::clone(path), line)).copied().unwrap_or_default()
    }

    /// For IR: the share of all the code that one expression has become.
    #[cfg(feature = "gui")]
    pub fn of_expression(&self, at: &Location) -> f64 {
        let Some(at) = counted_line(at) else { return 0.0 };
        match self.columns.is_empty() {
            true => self.of_line(&at.file.path, at.line),
            false => self
                .columns
                .get(&((Arc::clone(&at.file.path), at.line), at.column))
                .copied()
                .unwrap_or_default(),
        }
    }

    /// By the keys of a function's blocks after a step. An expression counts for each block that has it.
    #[cfg(feature = "gui")]
    pub fn of_blocks(
        &self,
        step: crate::model::trace::StepRef,
        function: &str,
    ) -> Result<std::collections::HashMap<String, f64>> {
        let (mut locations, mut shares) = (Locations::of(step.run), std::collections::HashMap::new());
        for block in step.run.ir.blocks_of(function, &step.versions, crate::ir::side::Side::After)? {
            let all: Vec<_> =
                block.lines.iter().map(|line| locations.of_item(&line.lasting)).try_collect()?;
            let expressions =
                all.iter().flatten().unique_by(|at| counted_line(at).map(|at| (at.key(), at.column)));
            shares.insert(block.key, expressions.map(|at| self.of_expression(at)).sum());
        }
        Ok(shares)
    }
}

impl HotFunction {
    /// Those of a loop, without its inner loops; or those that are in no loop.
    pub fn part(&self, in_loop: Option<usize>) -> impl Iterator<Item = &HotInstruction> + Clone {
        self.instructions.iter().filter(move |it| it.in_loop == in_loop)
    }

    pub fn share_of(&self, in_loop: Option<usize>) -> f64 {
        self.part(in_loop).map(|it| it.share).sum()
    }
}
