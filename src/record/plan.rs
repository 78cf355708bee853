//! Divides a recipe into tasks. Their order is that of the trace's runs and objects.

use anyhow::{Result, ensure};

use super::input::Input;
use super::lto::BitcodeKind;
use super::task::Task;
use super::task_progress::TaskProgress;
use super::{Goal, RecordContext, refusal};
use crate::model::object::Object;
use crate::model::object::provenance::Provenance;
use crate::model::recipe::{LtoMode, Recipe, Target};
use crate::model::trace::Trace;

enum Work<'a> {
    Compile(Option<&'a Input>),
    /// The object that LTO's are compared with.
    Baseline(&'a Input),
    Lto(LtoMode),
}

impl RecordContext<'_> {
    pub(super) fn run_tasks(&self, base: Trace, inputs: &[Input]) -> Result<Trace> {
        let work = self.work(inputs);
        let targets: Vec<Option<&Target>> = or_default(self.targets);
        let tasks: Vec<_> =
            targets.iter().flat_map(|&target| work.iter().map(move |work| (target, work))).collect();
        ensure!(
            self.goal.emit_ir.is_none() || matches!(tasks[..], [(_, Work::Compile(_))]),
            "--emit-ir writes one module: give one input and one target, and no --lto"
        );

        // A baseline is no run of the trace, so plugins stay out of it: they would work unseen.
        let recipe = Recipe {
            level: self.recipe.effective_level(),
            passes: None,
            codegen: false,
            plugins: Vec::new(),
            legacy_plugins: Vec::new(),
            site_passes: Vec::new(),
            mllvm: if self.recipe.lto.is_empty() { Vec::new() } else { refusal::known_to_llc(self)? },
            ..self.recipe.clone()
        };
        let plain = RecordContext {
            recipe: &recipe,
            skips: &Default::default(),
            goal: &Goal { objects: true, ..Goal::default() },
            ..self.clone()
        };
        TaskProgress::new(base, self.job, self.goal.snapshots.as_ref()).run(
            &tasks,
            |&(target, work), handle| match *work {
                Work::Compile(input) => {
                    Task::new(self, input, target, handle)?.run(vec![Object::default()], Task::compile)
                }
                Work::Baseline(input) => {
                    let mut part = Task::new(&plain, Some(input), target, handle)?
                        .run(vec![Object::default()], Task::compile)?;
                    part.findings.iter_mut().for_each(|finding| finding.place = None);
                    Ok(Trace { runs: Vec::new(), plugins: Vec::new(), ..part })
                }
                Work::Lto(mode) => {
                    let modules = inputs.iter().filter_map(|input| input.facts.clone()).collect();
                    let provenance = Some(Provenance { modules, ..Provenance::default() });
                    let column = |driver| Object {
                        lto: Some(mode),
                        driver: Some(driver),
                        provenance: provenance.clone(),
                        ..Object::default()
                    };
                    let columns = self.recipe.drivers().into_iter().map(column).collect();
                    Task::new(self, None, target, handle)?.run(columns, |task| task.lto(mode, inputs))
                }
            },
        )
    }

    fn work<'a>(&self, inputs: &'a [Input]) -> Vec<Work<'a>> {
        if self.recipe.lto.is_empty() {
            return or_default(inputs).into_iter().map(Work::Compile).collect();
        }
        let has_baseline =
            |input: &&Input| self.goal.objects && input.bitcode_kind != Some(BitcodeKind::Split);
        inputs
            .iter()
            .filter(has_baseline)
            .map(Work::Baseline)
            .chain(self.recipe.lto.iter().copied().map(Work::Lto))
            .collect()
    }
}

/// Each item, or one `None` that stands for the default.
fn or_default<T>(items: &[T]) -> Vec<Option<&T>> {
    if items.is_empty() { vec![None] } else { items.iter().map(Some).collect() }
}
