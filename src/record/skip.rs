//! Turns `--skip-pass` and `--skip-step` into what the probe knows: classes, and steps within a run.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::input::Input;
use super::{Goal, RecordContext};
use crate::base::text::closest;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::recipe::Recipe;
use crate::model::trace::{Outcome, Run, Trace};

#[derive(Clone, Default)]
pub struct Skips {
    classes: BTreeSet<String>,
    /// An index into the steps of the run with these labels, or of the only run.
    steps: Vec<(Option<Run>, usize)>,
}

impl Skips {
    /// Both need a look at what runs: a name at the pipelines, and a step's number at the lengths of
    /// the runs before it, which the earlier skips may change.
    pub fn resolve(context: &RecordContext<'_>, inputs: &[Input]) -> Result<Self> {
        let recipe = context.recipe;
        let mut skips = Self::default();
        let look = |skips: &Self, steps: bool| {
            let (recipe, goal) =
                (Recipe { no_ir: true, ..recipe.clone() }, Goal { steps, ..Goal::default() });
            RecordContext { recipe: &recipe, goal: &goal, skips, ..context.clone() }
                .run_tasks(Trace::default(), inputs)
        };
        if !recipe.skip_passes.is_empty() {
            skips.classes = classes(&recipe.skip_passes, &look(&skips, false)?)?;
        }
        let is_one_run = inputs.len() == 1 && recipe.targets.len() <= 1 && recipe.lto.is_empty();
        for &number in recipe
            .skip_steps
            .iter()
            .filter(|_| context.goal.steps || context.goal.objects)
            .collect::<BTreeSet<_>>()
        {
            if is_one_run {
                skips.steps.push((None, number.saturating_sub(1) as usize));
            } else if let Some(step) = look(&skips, true)?.step(number) {
                let Run { module, target, phase, lto, driver, .. } = step.run;
                let (module, target) = (module.clone(), target.clone());
                let labels =
                    Run { module, target, phase: *phase, lto: *lto, driver: *driver, ..Run::default() };
                skips.steps.push((Some(labels), step.index));
            }
        }
        Ok(skips)
    }

    pub fn is_empty(&self) -> bool {
        self.classes.is_empty() && self.steps.is_empty()
    }

    /// Tells the probe in `command` what to skip in the runs like `labels`. `identifier` gives the
    /// end of the identifier of the module with a name, if the command runs it.
    pub fn apply(
        &self,
        mut command: Invocation,
        labels: &Run,
        identifier: impl Fn(&str) -> Option<String>,
    ) -> Invocation {
        for (index, class) in self.classes.iter().enumerate() {
            command = command.env(format!("PASSLENS_PROBE_SKIP_CLASS_{index}"), class);
        }
        // A default target has no label until its run has begun, and is then the only one.
        let is_like = |run: &Run| {
            (run.phase, run.lto, run.driver) == (labels.phase, labels.lto, labels.driver)
                && (labels.target.is_empty() || run.target == labels.target)
        };
        let orders = self.steps.iter().filter_map(|(run, index)| match run {
            None => Some(index.to_string()),
            Some(run) => {
                identifier(&run.module).filter(|_| is_like(run)).map(|module| format!("{index} {module}"))
            }
        });
        orders.enumerate().fold(command, |command, (index, order)| {
            command.env(format!("PASSLENS_PROBE_SKIP_STEP_{index}"), order.trim_end())
        })
    }

    /// LLVM runs a required pass whatever it is told.
    pub fn findings(&self, trace: &Trace) -> Vec<Finding> {
        let ignored = |message: String| {
            let fix = "Only optional passes can be skipped. Leave a required one out of --passes, or unload its plugin.";
            Finding::new(Code::SkipIgnored, Severity::Warning, message, fix)
        };
        let mut findings = Vec::new();
        for class in &self.classes {
            if let Some(step) =
                trace.steps().find(|step| step.pass().class == *class && step.outcome != Outcome::Skipped)
            {
                findings.push(
                    ignored(format!("{} is a required pass, so it ran.", step.pass().name))
                        .at(Place::Step(step.number)),
                );
            }
        }
        for &number in trace.recipe.skip_steps.iter().filter(|_| trace.step_count() > 0) {
            findings.extend(match trace.step(number) {
                Some(step) if step.outcome == Outcome::Skipped => None,
                Some(step) => Some(
                    ignored(format!("Step {number} is {}, a required pass, so it ran.", step.pass().name))
                        .at(Place::Step(number)),
                ),
                None => Some(Finding {
                    fix: "`passlens steps` lists the steps.".into(),
                    ..ignored(format!("There is no step {number} to skip."))
                }),
            });
        }
        findings
    }
}

fn classes(names: &[String], shapes: &Trace) -> Result<BTreeSet<String>> {
    let passes = shapes.runs.iter().flat_map(|run| {
        run.pipeline.find(NodeId::ROOT, NodeKind::Pass).into_iter().map(|id| run.pipeline.node(id))
    });
    let passes: Vec<_> = passes.collect();
    let mut classes = BTreeSet::new();
    for name in names {
        let named: Vec<_> = passes.iter().filter(|pass| pass.name == *name || pass.class == *name).collect();
        if named.is_empty() && !passes.is_empty() {
            let guess = closest(name, passes.iter().map(|pass| pass.name.as_str()))
                .map(|near| format!("; did you mean '{near}'?"));
            bail!("--skip-pass {name}: this pipeline has no such pass{}", guess.unwrap_or_default());
        }
        classes.extend(named.iter().map(|pass| pass.class.clone()));
    }
    Ok(classes)
}
