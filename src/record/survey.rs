//! Builds every named pipeline at every level, in one run of opt, and runs none of them.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::run_builder::PLACEHOLDER_PASS;
use super::watch::{Watch, Watched};
use super::{Goal, RecordContext, record_then};
use crate::analysis::matrix::{Column, Matrix};
use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::{OptRequest, Output};
use crate::llvm::toolchain::process::Ending;
use crate::model::recipe::{Level, NAMED_PIPELINES, Recipe, Target};
use crate::model::trace::{Run, Trace};

const DIED: &str = "LLVM died or hung while it built this pipeline";

pub struct Survey {
    /// Of the recipe's own pipeline, without steps. It has the toolchain, the plugins and the findings.
    pub trace: Trace,
    /// One for each target.
    pub matrices: Vec<Matrix>,
}

/// The recipe is checked, and its plugins are loaded, as for any recording.
pub fn survey(recipe: &Recipe, job: &Job) -> Result<Survey> {
    let mut matrices: Vec<Matrix> = Vec::new();
    let trace = record_then(recipe, Goal::default(), job, |context, trace| {
        let targets = trace.runs.iter().map(|run| &run.target).unique().collect_vec();
        let surveyed = cores::map(&targets, Result::is_err, |_, target| context.survey(target));
        matrices = surveyed.into_iter().collect::<Result<_>>()?;
        Ok(())
    })?;
    ensure!(!job.is_cancelled(), Cancelled);
    Ok(Survey { trace, matrices })
}

impl RecordContext<'_> {
    /// `target` is a run's. The pipelines are built with the recipe's plugins and options.
    pub(super) fn survey(&self, target: &str) -> Result<Matrix> {
        ensure!(
            self.recipe.legacy_plugins.is_empty(),
            "only the new pass manager's pipelines can be surveyed; a legacy pipeline shows its sites in its graph"
        );
        self.job.progress(format!("Assembling every pipeline for {target}"), None);
        let column = |name, level| Column { name, level, pipeline: Err(DIED.into()) };
        let mut columns: Vec<Column> = NAMED_PIPELINES
            .into_iter()
            .flat_map(|name| Level::ALL.map(|level| column(name, level)))
            .collect();
        let texts: Vec<String> = columns.iter().map(Column::text).collect();

        let Watched { finished, runs } = self.build_pipelines(target, &texts)?;
        ensure!(finished.ending != Ending::Cancelled, Cancelled);
        let Some((registry, shapes)) = runs.into_iter().find_map(|run| Some((run.registry?, run.shapes)))
        else {
            bail!("opt built no pipeline for {target}:\n{}", finished.failure());
        };
        for (text, pipeline) in shapes {
            if let Some(index) = texts.iter().position(|asked| *asked == text) {
                columns[index].pipeline = pipeline;
            }
        }
        Ok(Matrix { target: target.into(), extension_points: registry.extension_points, columns })
    }

    fn build_pipelines(&self, target: &str, texts: &[String]) -> Result<Watched> {
        // A module's own triple need not be one that `--target` takes.
        let mut target =
            target.parse().unwrap_or_else(|_| Target { triple: target.into(), ..Target::default() });
        // In the module, opt puts up with a triple whose target it lacks.
        let triple: String =
            std::mem::take(&mut target.triple).bytes().map(|byte| format!("\\{byte:02X}")).collect();
        let scratch = Scratch::new()?;
        let input = scratch.file("empty.ll");
        std::fs::write(&input, format!("target triple = \"{triple}\"\n"))?;

        let request = OptRequest {
            input: &input,
            target: Some(&target),
            passes: PLACEHOLDER_PASS,
            output: Output::Nothing,
        };
        let command = self.toolchain.opt(self.recipe, request, Some(&self.probe))?;
        let recipe = Recipe { no_ir: true, ..Recipe::clone(self.recipe) };
        Watch { command, recipe: &recipe, shapes: texts, labels: Run::default(), shape_only: true }
            .run(self, |_, _| Ok(()))
    }
}
