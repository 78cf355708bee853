//! A step's graph with its layout. It is made off the window's thread.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::analysis::cfg::layout::Layout;
use crate::analysis::cfg::{Graph, functions_of};
use crate::analysis::source::Heat;
use crate::analysis::source_lines;
use crate::model::trace::{Outcome, Trace};

/// A function with less would get no colour.
const LEAST_SHARE: f64 = 0.002;
const LOCATION_COLUMNS: usize = 14;

/// A longer snapshot of a recording leaves this as it is, and so the picture.
#[derive(Clone, PartialEq)]
pub struct Request {
    /// The trace's generation, the run, and the step's index in it.
    pub step: (u64, usize, usize),
    pub outcome: Outcome,
    pub chosen: Option<String>,
    pub has_debug_records: bool,
    /// Of the canvas.
    pub width: f32,
}

#[derive(Default)]
pub struct Picture {
    pub function: String,
    /// All that the step has. The first `changed` of them it changed.
    pub functions: Vec<String>,
    pub changed: usize,
    pub graph: Graph,
    pub layout: Layout,
    pub summary: String,
    /// The room for source locations.
    pub location_columns: usize,
    /// By a block's key: the share of a profile that its expressions have.
    pub shares: HashMap<String, f64>,
    /// Why there is no graph.
    pub problem: Option<String>,
}

impl Picture {
    pub fn new(trace: &Trace, step: u32, request: &Request, previous: Option<&Self>) -> Self {
        let mut picture = Self::default();
        let result = picture.fill(trace, step, request, previous);
        Self { problem: result.err().map(|error| format!("{error:#}")), ..picture }
    }

    fn fill(&mut self, trace: &Trace, step: u32, request: &Request, previous: Option<&Self>) -> Result<()> {
        let step = trace.step(step).context("there is no such step")?;
        let [changed, others] = functions_of(step);
        self.changed = changed.len();
        self.functions = changed.iter().chain(&others).map(|&name| name.to_owned()).collect();
        let telling = if changed.is_empty() { &others } else { &changed };
        let chosen = request.chosen.as_deref().filter(|name| changed.contains(name) || others.contains(name));
        let kept = previous.map(|previous| previous.function.as_str()).filter(|name| telling.contains(name));
        let function = chosen.or(kept).or(telling.first().copied());
        self.function = function.context("This step ran on no function with a body.")?.into();
        self.graph = Graph::with_source_lines(step, &self.function, request.has_debug_records)?;
        let lines = self.graph.blocks.iter().flat_map(|block| block.lines(None));
        let lengths =
            lines.map(|(_, text)| source_lines::split(text)).map(|(code, place)| (code.len(), place.len()));
        let (longest, location_columns) =
            lengths.fold((0, 0), |most, own| (most.0.max(own.0), most.1.max(own.1)));
        self.location_columns = location_columns.min(LOCATION_COLUMNS);
        let seed = previous.filter(|previous| previous.function == self.function);
        let seed = seed.map(|previous| &previous.layout);
        // Boxes that shrank with a step's text would move sideways.
        let longest = (longest + self.location_columns + 3).max(seed.map_or(0, |layout| layout.columns));
        self.layout = Layout::filling(&self.graph, seed, request.width, longest);
        self.summary = self.graph.summary();
        if trace.samples.is_some() {
            self.shares = Heat::of(trace, None, LEAST_SHARE)?.of_blocks(step, &self.function)?;
        }
        Ok(())
    }
}
