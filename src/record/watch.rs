//! Runs one command with the probe in it, and builds a run from each of its streams.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::RecordContext;
use super::plugins::ResolvedPlugins;
use super::run_builder::RunBuilder;
use crate::llvm::probe::event::{Event, Registry, Role};
use crate::llvm::probe::{Loss, Streams};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::blob::Spool;
use crate::model::recipe::Recipe;
use crate::model::trace::{Linkage, Plugin, Run};

pub const UPDATE_INTERVAL: Duration = Duration::from_millis(200);

pub struct Watch<'a> {
    /// It has to load the probe.
    pub command: Invocation,
    /// What the probe is to record.
    pub recipe: &'a Recipe,
    /// The pipelines to report the shapes of.
    pub shapes: &'a [String],
    /// The labels of each run.
    pub labels: Run,
    pub shape_only: bool,
}

pub struct Watched {
    pub finished: Finished,
    /// In the order in which the streams began.
    pub runs: Vec<RunBuilder>,
}

impl Watch<'_> {
    /// `update` gets the runs and the tool's messages as soon as a run begins, and then a few times
    /// a second. An error from it stops the tool.
    pub fn run(
        self,
        context: &RecordContext<'_>,
        mut update: impl FnMut(&mut [RunBuilder], &str) -> Result<()>,
    ) -> Result<Watched> {
        let mut listener = Listener::new(self.labels, self.shape_only, context.spool.clone())?;
        listener.hides_source = self.recipe.no_source;
        let (mut updated, mut begun) = (Instant::now(), 0);
        let child = listener.streams.attach(self.command, self.recipe, self.shapes).spawn()?;
        let finished = child.wait(self.recipe.timeout(), context.job, |child| {
            let is_busy = listener.poll()?;
            if std::mem::replace(&mut begun, listener.begun) < begun || updated.elapsed() >= UPDATE_INTERVAL {
                update(&mut listener.runs, &child.messages()?)?;
                updated = Instant::now();
            }
            Ok(is_busy)
        })?;
        listener.poll()?;
        listener.streams.check_none_lost(&finished)?;
        // A tool that gave up has a finding of its own, and may be run again in another way.
        if !matches!(finished.ending, Ending::Exited(1..)) {
            context.losses.lock().unwrap_or_else(PoisonError::into_inner).extend(listener.losses());
        }
        Ok(Watched { finished, runs: listener.runs })
    }
}

/// The streams of one command, and the runs that they make.
pub struct Listener {
    pub streams: Streams,
    /// In the order in which the streams began.
    pub runs: Vec<RunBuilder>,
    pub hides_source: bool,
    /// How many of them have a module.
    begun: usize,
    labels: Run,
    shape_only: bool,
    spool: Arc<Spool>,
}

impl Listener {
    pub fn new(labels: Run, shape_only: bool, spool: Arc<Spool>) -> Result<Self> {
        Ok(Self {
            streams: Streams::new()?,
            runs: Vec::new(),
            hides_source: false,
            begun: 0,
            labels,
            shape_only,
            spool,
        })
    }

    pub fn losses(&self) -> Vec<Loss> {
        self.streams.losses().into_iter().chain(self.runs.iter().flat_map(|run| run.losses.clone())).collect()
    }

    /// Returns whether so much had arrived that the caller should not pause.
    pub fn poll(&mut self) -> Result<bool> {
        self.streams.poll(|index, event| {
            while self.runs.len() <= index {
                let mut run = RunBuilder::new(self.labels.clone(), self.shape_only, self.spool.clone());
                run.hides_source = self.hides_source;
                self.runs.push(run);
            }
            self.begun += usize::from(matches!(event, Event::Begin(_)));
            self.runs[index].handle(event)
        })
    }
}

/// The plugins that took part in a run, with the autoloaded ones marked.
pub fn plugins(registry: &Registry, resolved: &ResolvedPlugins) -> Vec<Plugin> {
    let mut plugins: Vec<Plugin> = registered(registry).collect();
    plugins.iter_mut().for_each(|plugin| resolved.mark_if_autoloaded(plugin));
    plugins
}

/// Dynamic and static.
pub fn registered(registry: &Registry) -> impl Iterator<Item = Plugin> {
    registry.registrants.iter().filter_map(|registrant| {
        let linkage = match registrant.role {
            Role::Plugin => Linkage::Dynamic,
            Role::Static => Linkage::Static,
            Role::Target | Role::Host => return None,
        };
        let mut options: Vec<String> = registrant.options.iter().map(|(name, _)| name.clone()).collect();
        options.sort();
        Some(Plugin {
            name: registrant.name.clone(),
            version: registrant.version.clone(),
            path: registrant.path.clone().into(),
            linkage,
            extension_points: registrant.extension_points.clone(),
            options,
            loaded: true,
            mlir_entry_points: Vec::new(),
        })
    })
}
