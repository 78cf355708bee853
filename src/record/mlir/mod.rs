//! Records MLIR: a file as input, and the streams of the probe for it.

mod builder;
pub mod input;
mod patterns;
mod plugins;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::llvm::probe::Streams;
use crate::llvm::probe::event::Event;
use crate::model::blob::Spool;
use crate::model::recipe::Recipe;
use crate::model::trace::{Run, Trace};
use builder::Builder;
use plugins::Plugins;

/// The streams of one process.
pub struct Listener {
    pub streams: Streams,
    builders: Vec<Builder>,
    plugins: Plugins,
    /// Each stream starts with a copy.
    blank: Builder,
}

impl Listener {
    pub fn new(recipe: &Recipe, directory: &Path, spool: &Arc<Spool>) -> Result<Self> {
        let (plugins, blank) = (Plugins::new(directory), Builder::new(recipe, directory, spool));
        Ok(Self { streams: Streams::new()?, builders: Vec::new(), plugins, blank })
    }

    /// Returns whether so much had arrived that the caller should not pause.
    pub fn poll(&mut self) -> Result<bool> {
        self.streams.poll(|index, event| {
            let Event::Mlir(event) = event else { bail!("a stream of MLIR's has an event of LLVM's") };
            self.builders.resize_with(self.builders.len().max(index + 1), || self.blank.fresh());
            self.builders[index].handle(event, &mut self.plugins)
        })
    }

    pub fn has_died(&self) -> bool {
        self.builders.iter().any(|builder| builder.died.is_some())
    }

    /// Once the process `has_ended`, a step that is still going on counts as crashed.
    pub fn runs(&mut self, has_ended: bool) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        let has_culprit = self.has_died();
        for builder in &mut self.builders {
            runs.extend(builder.runs(has_ended, has_culprit, &self.plugins)?);
        }
        // A script may compile several kernels, and a file may have several parts.
        if !runs.iter().map(Run::first_function).all_equal() {
            for run in &mut runs {
                run.module = run
                    .first_function()
                    .map_or(run.module.clone(), |name| format!("@{name} of {}", run.module));
            }
        }
        Ok(runs)
    }

    /// Adds the plugins, and what kept any from loading.
    pub fn review(&self, trace: &mut Trace) {
        self.plugins.review(trace);
    }
}
