//! One run of opt, with the probe in it.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::input::Input;
use super::run_builder::{PLACEHOLDER_PASS, RunBuilder};
use super::task::{Crashed, Task};
use super::watch::{self, Watch, Watched};
use super::{Workshop, refusal};
use crate::diagnose;
use crate::elf::ModuleFacts;
use crate::job::Cancelled;
use crate::recipe::{LtoMode, Recipe};
use crate::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::toolchain::process::{Ending, Finished};
use crate::trace::{Module, Phase, Run, Status, Trace};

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

impl Task<'_> {
    /// Adds the run to the trace, and returns what the module says of its target.
    pub fn optimise(&mut self, stage: Stage<'_>) -> Result<ModuleFacts> {
        let Workshop { recipe, goal, toolchain, probe, job, .. } = self.workshop;
        let name = self.input.map_or("no input".into(), Input::name);
        let verb = if stage.lto.is_some() { "Pre-linking" } else { "Optimising" };
        let purpose = format!(
            "{verb} {name}{}",
            self.target.map(|target| format!(" for {target}")).unwrap_or_default()
        );
        let request = OptRequest {
            input: stage.module,
            target: self.target,
            passes: stage.passes,
            output: stage.output,
        };
        let labels = self.labels(&name, &purpose, stage, request)?;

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
        self.slot.progress(&purpose, 0.0);
        let mut label = None;
        let Watched { finished, mut runs } = watch.run(self.workshop, |runs, messages| {
            let Some(builder) = runs.first_mut().filter(|builder| builder.module.is_some()) else {
                return Ok(());
            };
            if label.is_none() {
                label = Some(self.accept(builder, messages)?);
            }
            let share = if goal.objects && stage.lto.is_none() { OPTIMISER_SHARE } else { 1.0 };
            self.slot.progress(&purpose, share * builder.fraction().unwrap_or_default());
            if job.wants_snapshots() && goal.steps {
                let mut trace: Trace = self.part.clone();
                trace.runs.push(Run { target: label.clone().unwrap_or_default(), ..builder.snapshot()? });
                self.slot.show(trace);
            }
            Ok(())
        })?;

        self.note_messages(&finished);
        let Some((facts, builder)) =
            runs.first_mut().and_then(|builder| Some((builder.module.clone()?, builder)))
        else {
            return Err(self.refusal(&finished, stage.module));
        };
        let target = label.map_or_else(|| self.accept(builder, &finished.messages), Ok)?;
        self.part.runs.push(Run { target, ..builder.finish()? });
        self.check_ending(&finished).map(|()| ModuleFacts { name, ..facts })
    }

    /// Also notes the command and embeds the module, which the labels refer to.
    fn labels(
        &mut self,
        name: &str,
        purpose: &str,
        stage: Stage<'_>,
        request: OptRequest<'_>,
    ) -> Result<Run> {
        let Workshop { recipe, goal, toolchain, spool, .. } = self.workshop;
        let shown =
            OptRequest { output: goal.emit_ir.as_deref().map_or(request.output, Output::Text), ..request };
        let input = goal.steps.then_some(self.part.modules.len());
        if goal.steps {
            self.part
                .modules
                .push(Module { name: name.into(), contents: spool.add(&fs::read(stage.module)?)? });
        }
        let labels = Run {
            module: name.into(),
            target: self.chosen_target().map(ToString::to_string).unwrap_or_default(),
            phase: if stage.lto.is_some() { Phase::PreLink } else { Phase::Compile },
            lto: stage.lto,
            pipeline_text: stage.passes.into(),
            input,
            ..Run::default()
        };
        let command = self.with_skips(toolchain.opt(recipe, shown, self.skipping_probe())?, &labels);
        Ok(Run { command: Some(self.note_command(purpose, &command)), ..labels })
    }

    fn with_skips(&self, command: Invocation, labels: &Run) -> Invocation {
        self.workshop.skips.apply(command, labels, |module| (module == labels.module).then(String::new))
    }

    fn check_ending(&mut self, finished: &Finished) -> Result<()> {
        match finished.ending {
            Ending::Exited(0) => Ok(()),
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
            refusal::check_run(registry, &builder.shapes, messages, self.workshop)?;
            self.part.plugins = watch::plugins(registry, self.workshop.roster);
            if !registry.has_target && !triple.is_empty() {
                if self.chosen_target().is_some() {
                    return Err(refusal::unknown_target(triple, self.workshop).into());
                }
                self.part
                    .findings
                    .push(diagnose::input::target_missing(triple, &self.workshop.toolchain.name()));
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
                input.refusal(finished, self.workshop)
            }
            (_, Some(target)) if names_module || refusal::is_about_target(&failure) => {
                refusal::of_target(&target.triple, &failure, self.workshop).into()
            }
            _ => refusal::of_options(&failure, self.workshop),
        }
    }
}
