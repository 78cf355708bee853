//! Runs one command with the probe in it, and builds a run from each of its streams.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Workshop;
use super::plugins::Roster;
use super::run_builder::RunBuilder;
use crate::probe::Streams;
use crate::probe::event::{Event, Registry, Role};
use crate::recipe::Recipe;
use crate::toolchain::invocation::Invocation;
use crate::toolchain::process::Finished;
use crate::trace::{Linkage, Plugin, Run};

const UPDATE_INTERVAL: Duration = Duration::from_millis(200);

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
        workshop: &Workshop<'_>,
        mut update: impl FnMut(&mut [RunBuilder], &str) -> Result<()>,
    ) -> Result<Watched> {
        let mut streams = Streams::new()?;
        let mut runs = Vec::new();
        let poll = |streams: &mut Streams, runs: &mut Vec<RunBuilder>, has_begun: &mut bool| {
            streams.poll(|index, event| {
                while runs.len() <= index {
                    runs.push(RunBuilder::new(self.labels.clone(), self.shape_only, workshop.spool.clone()));
                }
                *has_begun |= matches!(event, Event::Begin(_));
                runs[index].handle(event)
            })
        };
        let mut updated = Instant::now();
        let child = streams.attach(self.command.clone(), self.recipe, self.shapes).spawn()?;
        let finished = child.wait(self.recipe.timeout(), workshop.job, |child| {
            let mut has_begun = false;
            let is_busy = poll(&mut streams, &mut runs, &mut has_begun)?;
            if has_begun || updated.elapsed() >= UPDATE_INTERVAL {
                update(&mut runs, &child.messages()?)?;
                updated = Instant::now();
            }
            Ok(is_busy)
        })?;
        poll(&mut streams, &mut runs, &mut false)?;
        Ok(Watched { finished, runs })
    }
}

/// The plugins that took part in a run, dynamic and static.
pub fn plugins(registry: &Registry, roster: &Roster) -> Vec<Plugin> {
    let plugins = registry.registrants.iter().filter_map(|registrant| {
        let linkage = match registrant.role {
            Role::Plugin => Linkage::Dynamic,
            Role::Static => Linkage::Static,
            Role::Target | Role::Host => return None,
        };
        let mut options: Vec<String> = registrant.options.iter().map(|(name, _)| name.clone()).collect();
        options.sort();
        let mut plugin = Plugin {
            name: registrant.name.clone(),
            version: registrant.version.clone(),
            path: registrant.path.clone().into(),
            linkage,
            extension_points: registrant.extension_points.clone(),
            options,
            loaded: true,
        };
        roster.mark_if_autoloaded(&mut plugin);
        Some(plugin)
    });
    plugins.collect()
}
