//! A link with the probe in it: a run for the combined module, and for each thin one.

use anyhow::Result;

use super::link::Link;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::link::LinkRequest;
use crate::llvm::toolchain::process::Finished;
use crate::model::recipe::Recipe;
use crate::model::trace::{Phase, Run, Trace};
use crate::record::run_builder::{COMBINED_MODULE, LINK_PREFIX, PLACEHOLDER_PASS, RunBuilder};
use crate::record::task::Task;
use crate::record::watch::{self, Watch, Watched};
use crate::record::{RecordContext, refusal};

impl Task<'_> {
    fn link_labels(&self, link: &Link<'_>) -> Run {
        let target = self.target_label().unwrap_or_else(|| link.request.triple.into());
        Run { phase: Phase::Link, target, lto: Some(link.mode), driver: Some(link.driver), ..Run::default() }
    }

    pub(super) fn with_link_skips(&self, command: Invocation, link: &Link<'_>) -> Invocation {
        let identifier = |module: &str| match link.units.iter().find(|unit| unit.facts.name == module) {
            Some(unit) => Some(unit.path().file_name()?.to_string_lossy().into_owned()),
            None => Some(COMBINED_MODULE.into()),
        };
        self.context.skips.apply(command, &self.link_labels(link), identifier)
    }

    pub(super) fn watch_link(&mut self, link: &Link<'_>, command: usize) -> Result<Finished> {
        let RecordContext { recipe, goal, toolchain, probe, .. } = self.context;
        let level = link.request.level.speed().name();
        let custom = link.request.passes.or_else(|| own_pipeline(&recipe.link_args));
        let shapes = match custom {
            Some(text) => vec![text.to_owned()],
            None => ["lto", "thinlto"].map(|kind| format!("{LINK_PREFIX}{kind}<{level}>")).into(),
        };
        let shape_only = self.is_shape_only();
        let arguments: Vec<String> = recipe
            .link_args
            .iter()
            .filter(|argument| !shape_only || own_pipeline(std::slice::from_ref(argument)).is_none())
            .cloned()
            .collect();
        let passes = if shape_only { Some(PLACEHOLDER_PASS) } else { link.request.passes };
        let request = LinkRequest { passes, arguments: &arguments, ..link.request };
        let labels = Run { command: Some(command), ..self.link_labels(link) };
        let watch = Watch {
            command: self
                .with_link_skips(toolchain.link(link.driver, false, request, Some(probe))?, link)
                .within_limits(&self.scratch.file("arguments"))?,
            recipe: &Recipe {
                no_ir: recipe.no_ir || !goal.steps,
                codegen: self.context.records_back_end(),
                ..Recipe::clone(recipe)
            },
            shapes: &shapes,
            labels,
            shape_only,
        };

        let run_count = (1 + link.thin_units().len()) * (1 + usize::from(watch.recipe.codegen));
        let Watched { finished, mut runs } = watch.run(self.context, |runs, _| {
            let done: f32 = runs.iter().filter_map(RunBuilder::fraction).sum();
            self.handle.progress(&link.purpose(), done / run_count as f32);
            if goal.snapshots.is_some() {
                let mut trace: Trace = self.part.clone();
                trace.runs.extend(in_order(link, runs, RunBuilder::snapshot)?);
                self.handle.show(trace);
            }
            Ok(())
        })?;

        if let Some(problem) =
            runs.iter().flat_map(|run| &run.shapes).find_map(|(_, shape)| shape.as_ref().err())
        {
            return Err(refusal::of_options(problem, self.context));
        }
        if let Some((_, problem)) = finished.messages.split_once("unable to parse pass pipeline description")
        {
            let problem = problem
                .lines()
                .next()
                .and_then(|line| line.split_once("': "))
                .map_or(problem, |(_, why)| why);
            return Err(refusal::of_options(problem, self.context));
        }
        for plugin in runs
            .iter()
            .filter_map(|run| run.registry.as_ref())
            .flat_map(|registry| watch::plugins(registry, self.context.resolved))
        {
            self.part.add_plugin(plugin);
        }
        self.note_time(&finished, &runs);
        let knows_culprit = runs.iter().any(|run| run.has_died);
        let finish = |run: &mut RunBuilder| run.finish_among_threads(knows_culprit);
        self.part.runs.extend(in_order(link, &mut runs, finish)?);
        Ok(finished)
    }
}

/// Threads start in any order. The combined module comes first, and then the inputs in theirs,
/// each followed by its back end.
fn in_order(
    link: &Link<'_>,
    builders: &mut [RunBuilder],
    mut take: impl FnMut(&mut RunBuilder) -> Result<Run>,
) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for builder in builders {
        let Some(module) = builder.module.as_ref().map(|facts| facts.name.clone()) else { continue };
        let unit = link.units.iter().position(|unit| module.starts_with(&*unit.path().to_string_lossy()));
        let mut run = take(builder)?;
        run.notes.combined_module = unit.is_none() && module == COMBINED_MODULE;
        run.module = match unit {
            Some(index) => link.units[index].facts.name.clone(),
            None if run.is_of_combined_module() => Run::COMBINED_MODULE.into(),
            None => module,
        };
        runs.push((unit, run));
    }
    runs.sort_by_key(|(unit, run)| (*unit, run.phase));
    Ok(runs.into_iter().map(|(_, run)| run).collect())
}

/// The pipeline that the user gives in the driver's own spelling.
fn own_pipeline(arguments: &[String]) -> Option<&str> {
    let named = arguments.iter().filter_map(|argument| argument.trim_start_matches('-').split_once('='));
    named
        .filter(|(name, _)| ["opt-pipeline", "lto-newpm-passes"].contains(name))
        .map(|(_, text)| text)
        .next_back()
}
