//! From a recipe to a trace: prepares the inputs, runs the tools with the probe, and reads its streams.

mod board;
mod compile;
mod cursor;
mod input;
pub mod plugins;
mod progress;
mod refusal;
mod run_builder;
mod shape;
pub mod survey;
#[cfg(test)]
mod tests;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::job::Job;
use crate::recipe::{FileKind, Recipe, Target};
use crate::toolchain::scratch::Scratch;
use crate::toolchain::{self, Toolchain, build};
use crate::trace::{Spool, Status, Trace};
use board::Board;
use input::Input;
pub use watch::plugins as plugins_of;

/// What a recording is for. With nothing set it gives the pipelines, and runs none of their passes.
#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub steps: bool,
    pub objects: bool,
    /// Where to write the optimised module as text.
    pub emit_ir: Option<PathBuf>,
}

/// What all the tasks of one recording share.
struct Workshop<'a> {
    /// Its plugins are those that load, autoloaded ones too. Every tool is to be given these.
    recipe: &'a Recipe,
    roster: &'a plugins::Roster,
    goal: &'a Goal,
    job: &'a Job,
    toolchain: Toolchain,
    probe: PathBuf,
    spool: Arc<Spool>,
}

/// A run that crashes or is cancelled still gives its trace, whose status and findings say so.
/// An error means that the job could not be done at all.
pub fn record(recipe: &Recipe, goal: Goal, job: &Job) -> Result<Trace> {
    record_then(recipe, goal, job, |_, _| Ok(()))
}

/// `then` gets the workshop once the modules have been through it, if any were.
fn record_then(
    recipe: &Recipe,
    goal: Goal,
    job: &Job,
    mut then: impl FnMut(&Workshop<'_>, &Trace) -> Result<()>,
) -> Result<Trace> {
    let mut trace = Trace { recipe: recipe.clone(), directory: std::env::current_dir()?, ..Trace::default() };
    let mut modules = Vec::new();
    let mut brought = Vec::new();
    for path in &recipe.inputs {
        match FileKind::of(path)? {
            kind @ (FileKind::Ir | FileKind::Bitcode | FileKind::Source) => modules.push((path, kind)),
            FileKind::Object | FileKind::Plugin if goal.objects => brought.push(path),
            FileKind::Object => {
                bail!("{} is a native object, not IR; `passlens elf` reads it", path.display())
            }
            FileKind::Plugin => {
                bail!("{} is a library, not IR; --load-pass-plugin loads a plugin", path.display())
            }
            FileKind::Trace => {
                bail!("{} is a trace, not IR; `passlens steps` lists its steps", path.display())
            }
        }
    }
    if !modules.is_empty() || brought.is_empty() {
        ensure!(!modules.is_empty() || !(goal.steps || goal.objects), "there is no input: name IR, C or C++");
        let needs_clang = modules.iter().any(|(_, kind)| *kind == FileKind::Source);
        refusal::check_recipe(recipe)?;
        trace = plugins::with_roster(&trace, needs_clang, job, |roster, base| {
            let (recipe, toolchain) = (&roster.recipe, roster.toolchain.clone());
            let probe = build::library(&crate::probe::SOURCE, &toolchain, job)?;
            let workshop =
                Workshop { recipe, roster, goal: &goal, job, toolchain, probe, spool: Spool::new()? };
            let inputs = modules.iter().map(|&(path, kind)| Input::open(path, kind, &workshop));
            let mut trace = workshop.compile_all(base, &inputs.collect::<Result<Vec<_>>>()?)?;
            crate::diagnose::review::review(&mut trace, |target| workshop.survey(target).ok());
            then(&workshop, &trace).map(|()| trace)
        })?;
    }
    // The objects that the user brought follow those that were compiled.
    for path in brought {
        let (objects, findings) = crate::elf::read_file(path, trace.objects.len())?;
        trace.objects.extend(objects);
        trace.findings.extend(findings);
    }
    if trace.status == Status::Running {
        trace.status = Status::Complete;
    }
    Ok(trace)
}

/// The one that the recipe names, else the newest that suits its inputs. Plugins may overrule that.
pub fn choose_toolchain(recipe: &Recipe, needs_clang: bool) -> Result<Toolchain> {
    match &recipe.llvm {
        Some(choice) => toolchain::named(choice),
        None => toolchain::newest(|toolchain| !needs_clang || toolchain.tool("clang").is_ok()),
    }
}

impl Workshop<'_> {
    fn compile_all(&self, base: Trace, inputs: &[Input]) -> Result<Trace> {
        let targets: Vec<Option<&Target>> = or_default(&self.recipe.targets);
        let pairs = targets
            .iter()
            .flat_map(|&target| or_default(inputs).into_iter().map(move |input| (input, target)));
        let pairs: Vec<_> = pairs.collect();
        ensure!(
            self.goal.emit_ir.is_none() || pairs.len() == 1,
            "--emit-ir writes one module: give one input and one target"
        );
        Board::new(base, self.job).run(&pairs, |&(input, target), slot| {
            compile::Task {
                workshop: self,
                input,
                target,
                slot,
                scratch: Scratch::new()?,
                part: Trace::default(),
            }
            .run()
        })
    }
}

/// Each item, or one `None` that stands for the default.
fn or_default<T>(items: &[T]) -> Vec<Option<&T>> {
    if items.is_empty() { vec![None] } else { items.iter().map(Some).collect() }
}
