//! The back end's run: llc or clang makes the object with the probe in it.

#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;

use super::task::Task;
use super::watch::{Watch, Watched};
use super::{RecordContext, refusal};
use crate::analysis::diagnose;
use crate::base::job::Cancelled;
use crate::llvm::probe::Streams;
use crate::llvm::toolchain::invocation::{Invocation, loadable};
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::trace::{Run, Status};

impl RecordContext<'_> {
    /// Objects alone have no use for the back end's run.
    pub(super) fn records_back_end(&self) -> bool {
        self.recipe.codegen && (self.goal.steps || !self.goal.objects)
    }
}

impl Task<'_> {
    pub(super) fn llc(&self, module: &Path, object: &Path) -> Result<Invocation> {
        let RecordContext { recipe, toolchain, .. } = self.context;
        let options = refusal::known_to_llc(self.context)?;
        toolchain.llc(&options, recipe.effective_level(), self.target, module, object)
    }

    /// As [`Self::run_tool`], and it adds the run. `tool` is `llc` or `clang`.
    pub(super) fn run_back_end(
        &mut self,
        purpose: &str,
        tool: &str,
        command: &Invocation,
    ) -> Result<Result<(), String>> {
        let runs = self.part.runs.len();
        let first = self.watch_back_end(purpose, tool, command)?;
        let failure = (!first.ending.is_success()).then(|| self.shorten(&first.failure()));
        let has_crashed = |task: &Self| task.part.runs[runs..].iter().any(Run::has_crashed);
        // Some targets, such as NVPTX, write only assembly.
        let last = match command.arguments.iter().position(|word| word == "-filetype=obj") {
            Some(at) if failure.is_some() && !has_crashed(self) => {
                let mut for_text = command.clone();
                for_text.arguments[at] = "-filetype=asm".into();
                self.part.runs.truncate(runs);
                self.watch_back_end("Generating assembly", tool, &for_text)?
            }
            _ => first,
        };
        if has_crashed(self) {
            self.part.findings.push(diagnose::crash::finding(&self.part, &last));
            self.part.status = Status::Failed;
        } else if let Some(reason) = &failure {
            let (target, has_assembly) = (self.target_label(), last.ending.is_success());
            self.part.findings.push(diagnose::crash::back_end_failed(tool, target, reason, has_assembly));
        }
        Ok(failure.map_or(Ok(()), Err))
    }

    fn watch_back_end(&mut self, purpose: &str, tool: &str, command: &Invocation) -> Result<Finished> {
        let RecordContext { recipe, probe, .. } = self.context;
        let optimised = self.part.runs.first().map(|run| (run.module.clone(), run.target.clone()));
        let (module, target) = optimised.unwrap_or_default();
        let labels =
            Run { module, target, command: Some(self.note_command(purpose, command)), ..Run::default() };
        // Loaded so, the probe sees only the back end, and not clang's optimiser.
        let flag = if tool == "clang" { "-fplugin" } else { "-load" };
        let command = command.clone().arg(format!("{flag}={}", loadable(probe)));
        let shape_only = self.is_shape_only();
        let command = if shape_only { Streams::asking_for_codegen_shape(command) } else { command };
        self.handle.progress(purpose, 0.0);
        let watch = Watch { command, recipe, shapes: &[], labels, shape_only };
        let Watched { finished, mut runs } = watch.run(self.context, |runs, _| {
            let Some(builder) = runs.first_mut().filter(|builder| builder.module.is_some()) else {
                return Ok(());
            };
            let share = super::optimise::OPTIMISER_SHARE;
            self.handle.progress(purpose, share + (1.0 - share) * builder.fraction().unwrap_or_default());
            if self.context.goal.snapshots.is_some() && !shape_only {
                let mut trace = self.part.clone();
                trace.runs.push(builder.snapshot()?);
                self.handle.show(trace);
            }
            Ok(())
        })?;
        self.note_messages(&finished);
        for builder in runs.iter_mut().filter(|builder| builder.module.is_some()) {
            self.part.runs.push(builder.finish()?);
        }
        if finished.ending == Ending::Cancelled { Err(Cancelled.into()) } else { Ok(finished) }
    }
}
