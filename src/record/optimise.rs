//! One run of the optimiser, with the probe in it.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::command::TUNED_PREFIX;
use super::input::Input;
use super::run_builder::{PLACEHOLDER_PASS, RunBuilder};
use super::task::{Crashed, Task};
use super::watch::{self, Watch, Watched};
use super::{RecordContext, refusal};
use crate::analysis::diagnose;
use crate::base::job::Cancelled;
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{LtoMode, Recipe};
use crate::model::trace::work::Work;
use crate::model::trace::{Module, Phase, Run, Status, Trace};

/// The optimiser's share of the time when an object is made too.
pub const OPTIMISER_SHARE: f32 = 0.6;

#[derive(Clone, Copy)]
pub struct Stage<'a> {
    /// With LTO, this is the pre-link run.
    pub lto: Option<LtoMode>,
    pub passes: &'a str,
    pub module: &'a Path,
    pub output: Output<'a>,
}

/// What the probe reported of an optimiser that has ended.
pub struct Seen {
    pub finished: Finished,
    pub builder: Option<RunBuilder>,
    /// The run's target, if the run was accepted while it went on.
    target: Option<String>,
}

impl Task<'_> {
    /// Adds opt's run to the trace, and returns what the module says of its target.
    pub fn optimise(&mut self, stage: Stage<'_>) -> Result<ModuleFacts> {
        let RecordContext { recipe, goal, toolchain, probe, spool, .. } = self.context;
        let (name, purpose) = (self.input.map_or("no input".into(), Input::name), self.purpose(stage));
        let request = OptRequest {
            input: stage.module,
            target: self.target,
            passes: stage.passes,
            output: stage.output,
        };
        let mut labels = self.labels(&name, stage);
        if goal.steps {
            labels.input = Some(self.part.modules.len());
            let contents = spool.add(&fs::read(stage.module)?)?;
            self.part.modules.push(Module { name: name.clone(), contents });
        }
        let shown =
            OptRequest { output: goal.emit_ir.as_deref().map_or(request.output, Output::Text), ..request };
        let shown_probe = self.skipping_probe().or(recipe.probe_adds_site_passes.then_some(probe));
        let shown = self.with_skips(toolchain.opt(recipe, shown, shown_probe)?, &labels);
        labels.command = Some(self.note_command(&purpose, &shown));
        self.note_work(Work::default());

        let shape_only = self.is_shape_only();
        // A legacy pass manager has a shape only if it holds the passes themselves.
        let is_legacy = !recipe.legacy_plugins.is_empty();
        let passes = if shape_only && !is_legacy { PLACEHOLDER_PASS } else { stage.passes };
        let command = toolchain.opt(recipe, OptRequest { passes, ..request }, Some(probe))?;
        let watch = Watch {
            command: self.with_skips(command.idle_if(shape_only && is_legacy), &labels),
            recipe: &Recipe { no_ir: recipe.no_ir || !goal.steps, ..Recipe::clone(recipe) },
            shapes: &[stage.passes.into()],
            labels,
            shape_only,
        };
        let mut seen = self.watch_optimiser(watch, &purpose, stage)?;
        let Some(facts) = self.add_run(&mut seen)? else {
            return Err(self.refusal(&seen.finished, stage.module));
        };
        self.check_ending(&seen.finished).map(|()| ModuleFacts { name, ..facts })
    }

    pub fn purpose(&self, stage: Stage<'_>) -> String {
        let name = self.input.map_or("no input".into(), Input::name);
        let verb = if stage.lto.is_some() { "Pre-linking" } else { "Optimising" };
        format!("{verb} {name}{}", self.target.map(|target| format!(" for {target}")).unwrap_or_default())
    }

    pub fn labels(&self, name: &str, stage: Stage<'_>) -> Run {
        Run {
            module: name.into(),
            target: self.chosen_target().map(ToString::to_string).unwrap_or_default(),
            phase: if stage.lto.is_some() { Phase::PreLink } else { Phase::Compile },
            lto: stage.lto,
            pipeline_text: stage.passes.into(),
            ..Run::default()
        }
    }

    /// Runs the command that was noted last.
    pub fn watch_optimiser(&mut self, watch: Watch<'_>, purpose: &str, stage: Stage<'_>) -> Result<Seen> {
        let RecordContext { goal, .. } = self.context;
        self.handle.progress(purpose, 0.0);
        let mut target = None;
        let Watched { finished, runs } = watch.run(self.context, |runs, messages| {
            let Some(builder) = runs.first_mut().filter(|builder| builder.module.is_some()) else {
                return Ok(());
            };
            if target.is_none() {
                target = Some(self.accept(builder, messages)?);
            }
            let share = if goal.objects && stage.lto.is_none() { OPTIMISER_SHARE } else { 1.0 };
            self.handle.progress(purpose, share * builder.fraction().unwrap_or_default());
            if goal.snapshots.is_some() && goal.steps {
                let mut trace: Trace = self.part.clone();
                trace.runs.push(labelled(builder.snapshot()?, target.clone().unwrap_or_default()));
                self.handle.show(trace);
            }
            Ok(())
        })?;
        self.note_messages(&finished);
        self.note_time(&finished, &runs);
        let builder = runs.into_iter().next();
        Ok(Seen { finished, builder, target })
    }

    /// `None` if no pass began.
    pub fn add_run(&mut self, seen: &mut Seen) -> Result<Option<ModuleFacts>> {
        let Some((facts, builder)) =
            seen.builder.as_mut().and_then(|builder| Some((builder.module.clone()?, builder)))
        else {
            return Ok(None);
        };
        let target = seen.target.take().map_or_else(|| self.accept(builder, &seen.finished.messages), Ok)?;
        self.part.runs.push(labelled(builder.finish()?, target));
        Ok(Some(facts))
    }

    pub fn with_skips(&self, command: Invocation, labels: &Run) -> Invocation {
        self.context.skips.apply(command, labels, |module| (module == labels.module).then(String::new))
    }

    pub fn check_ending(&mut self, finished: &Finished) -> Result<()> {
        match finished.ending {
            // A pass may call exit(0).
            Ending::Exited(0) if !self.part.runs.last().is_some_and(Run::has_crashed) => Ok(()),
            Ending::Cancelled => Err(Cancelled.into()),
            _ => {
                let finding = diagnose::crash::finding(&self.part, finished);
                let crashed = Crashed(finding.message.clone());
                self.part.status = Status::Failed;
                self.part.findings.push(finding);
                Err(crashed.into())
            }
        }
    }

    /// Checks that opt took all that it was asked, as it ignores some mistakes. Returns the run's target.
    fn accept(&mut self, builder: &RunBuilder, messages: &str) -> Result<String> {
        let triple = builder.module.as_ref().map_or("", |facts| &facts.triple);
        if let Some(registry) = &builder.registry {
            refusal::check_run(registry, builder, messages, self.context)?;
            self.part.plugins = watch::plugins(registry, self.context.resolved);
            if !registry.has_target && !triple.is_empty() {
                if self.chosen_target().is_some() {
                    return Err(refusal::unknown_target(triple, self.context).into());
                }
                self.part
                    .findings
                    .push(diagnose::input::target_missing(triple, &self.context.toolchain.name()));
            }
        }
        if builder.shapes.is_empty() {
            self.part.findings.push(diagnose::crash::while_building(builder.pipeline_text()));
        }
        let mut target = self.target.cloned().unwrap_or_default();
        if target.triple.is_empty() {
            target.triple = if triple.is_empty() { self.host_triple()? } else { triple.into() };
        }
        Ok(target.to_string())
    }

    /// Why opt ended before any pass had run.
    fn refusal(&self, finished: &Finished, module: &Path) -> anyhow::Error {
        let failure = self.scratch.shorten(&finished.failure());
        let names_module = finished.plain_messages().contains(&*module.to_string_lossy());
        match (self.input, self.target) {
            _ if finished.ending == Ending::Cancelled => Cancelled.into(),
            _ if finished.ending.is_success() => anyhow!(refusal::SILENT_PROBE),
            (Some(input), _) if names_module && input.path == module && input.facts.is_none() => {
                input.refusal(finished, self.context)
            }
            (_, Some(target)) if names_module || refusal::is_about_target(&failure) => {
                refusal::of_target(&target.triple, &failure, self.context).into()
            }
            _ => refusal::of_options(&failure, self.context),
        }
    }
}

fn labelled(run: Run, target: String) -> Run {
    Run { target, pipeline_text: run.pipeline_text.trim_start_matches(TUNED_PREFIX).into(), ..run }
}
