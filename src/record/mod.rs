//! From a recipe to a trace: prepares the inputs, runs the tools with the probe, and reads its streams.

mod codegen;
pub mod command;
mod compare;
mod compile;
mod cursor;
mod embed;
pub mod file_kind;
mod finish;
pub mod folder;
#[cfg(test)]
mod fuzz;
mod input;
mod invalid;
mod legacy;
mod lto;
pub mod mlir;
mod no_source;
mod optimise;
mod plan;
pub mod plugin_report;
pub mod plugins;
mod prepare;
mod progress;
mod refusal;
mod run_builder;
mod rust_input;
pub mod samples;
mod self_test;
mod shape;
mod site_passes;
mod skip;
mod source;
pub mod survey;
mod task;
mod task_progress;
#[cfg(test)]
pub mod tests;
mod timing;
mod watch;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use crate::analysis::diagnose::abi;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::probe::{self, Loss};
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::blob::Spool;
use crate::model::recipe::{Recipe, Target};
use crate::model::trace::{Status, Trace};
use file_kind::FileKind;
pub use source::flags::flags_without_plugins;
pub use watch::plugins as plugins_of;

/// What a recording is for. With nothing set it gives the pipelines, and runs none of their passes.
#[derive(Clone, Default)]
pub struct Goal {
    pub steps: bool,
    pub objects: bool,
    /// Where to write the optimised module as text.
    pub emit_ir: Option<PathBuf>,
    pub snapshots: Option<Snapshots>,
}

/// Takes the trace so far, a few times a second.
pub type Snapshots = Arc<dyn Fn(Trace) + Send + Sync>;

/// What all the tasks of one recording share.
#[derive(Clone)]
struct RecordContext<'a> {
    /// Its plugins are those that load, autoloaded ones too. Every tool is to be given these.
    recipe: &'a Recipe,
    /// The recipe's. Tasks are told apart by where theirs stands in this list.
    targets: &'a [Target],
    resolved: &'a plugins::ResolvedPlugins,
    skips: &'a skip::Skips,
    goal: &'a Goal,
    job: &'a Job,
    toolchain: Toolchain,
    probe: PathBuf,
    spool: Arc<Spool>,
    /// What the probe could not record, in any of the tools.
    losses: &'a Mutex<Vec<Loss>>,
}

/// A run that crashes or is cancelled still gives its trace, whose status and findings say so.
/// An error means that the job could not be done at all.
pub fn record(recipe: &Recipe, goal: Goal, job: &Job) -> Result<Trace> {
    if let Some(build) = &recipe.command {
        return command::record(recipe, build, goal.snapshots, job);
    }
    let of_kind =
        |wanted| recipe.inputs.iter().find(|path| FileKind::of(path).is_ok_and(|kind| kind == wanted));
    if let Some(source) = of_kind(FileKind::Mlir) {
        return mlir::input::record(recipe, source, goal, job);
    }
    ensure!(
        recipe.dialect_plugins.is_empty(),
        "--load-dialect-plugin is for a file of MLIR, and no input is one"
    );
    if let Some(source) = of_kind(FileKind::Rust) {
        ensure!(
            goal.emit_ir.is_none(),
            "--emit-ir does not apply to a Rust file; `passlens show --after` prints its IR"
        );
        return rust_input::record(recipe, source, goal.snapshots, job);
    }
    ensure!(!recipe.light, "--light is for a command: `passlens record --light -o FOLDER/ -- COMMAND`");
    ensure!(recipe.rustc_flags.is_empty(), "--rustc-flag is for a Rust file, and no input is one");
    let mut trace =
        if goal.objects { compare::record(recipe, goal, job) } else { record_alone(recipe, goal, job) }?;
    trace.findings.extend(abi::findings(&trace.objects));
    Ok(trace)
}

/// With one LLVM, and no trace among the inputs.
fn record_alone(recipe: &Recipe, goal: Goal, job: &Job) -> Result<Trace> {
    record_then(recipe, goal, job, |_, _| Ok(()))
}

/// `then` is called once the modules have been recorded, if there were any.
fn record_then(
    recipe: &Recipe,
    mut goal: Goal,
    job: &Job,
    mut then: impl FnMut(&RecordContext<'_>, &Trace) -> Result<()>,
) -> Result<Trace> {
    let mut trace = Trace { recipe: recipe.clone(), directory: current_folder()?, ..Trace::default() };
    let started = std::time::SystemTime::now();
    // A link or a back end makes its objects whether or not they are asked for.
    goal.objects |= goal.steps && (!recipe.lto.is_empty() || recipe.codegen);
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
            FileKind::Rust => bail!(
                "{} is Rust, whose pipeline only rustc builds; `passlens record` takes it",
                path.display()
            ),
            FileKind::Mlir => bail!("{} is MLIR; `passlens record` takes it", path.display()),
            FileKind::Log => bail!("{} is a log, not IR; `passlens import` reads it", path.display()),
            FileKind::Trace => {
                bail!("{} is a trace, not IR; `passlens steps` lists its steps", path.display())
            }
        }
    }
    if !modules.is_empty() || brought.is_empty() {
        ensure!(!modules.is_empty() || !(goal.steps || goal.objects), "there is no input: name IR, C or C++");
        let needs_clang = recipe.resumes_clang || modules.iter().any(|(_, kind)| *kind == FileKind::Source);
        refusal::check_recipe(recipe)?;
        trace = plugins::with_plugins(&trace, needs_clang, job, |resolved, base| {
            let toolchain = resolved.toolchain.clone();
            let probe_adds_site_passes = site_passes::need_probe(&resolved.recipe, &toolchain, job)?;
            let recipe = &Recipe { probe_adds_site_passes, ..resolved.recipe.clone() };
            let probe = probe::Needs::of(recipe).library(&toolchain, job)?;
            self_test::check(&probe, &toolchain, job)?;
            let (targets, spool, copies) = (&recipe.targets, Spool::new()?, Scratch::new()?);
            let (skips, losses) = (&skip::Skips::default(), &Mutex::default());
            let context = RecordContext {
                recipe,
                targets,
                resolved,
                skips,
                goal: &goal,
                job,
                toolchain,
                probe,
                spool,
                losses,
            };
            let inputs = input::open_all(&modules, &copies, &context)?;
            let skips = &skip::Skips::resolve(&context, &inputs)?;
            let mut trace = RecordContext { skips, ..context.clone() }.run_tasks(base, &inputs)?;
            trace.findings.extend(skips.findings(&trace));
            trace.findings.extend(source::flags::unused(recipe, needs_clang).filter(|_| !modules.is_empty()));
            let losses = std::mem::take(&mut *losses.lock().unwrap_or_else(PoisonError::into_inner));
            finish::finish(&mut trace, started, losses, [&context.toolchain], |target| {
                context.survey(target).ok()
            });
            then(&context, &trace).map(|()| trace)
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

/// As a trace can hold it, which takes only UTF-8.
fn current_folder() -> Result<PathBuf> {
    Ok(std::env::current_dir().context("cannot find the current folder")?.to_string_lossy().as_ref().into())
}

/// The one that the recipe names, else the newest that suits its inputs. Plugins may overrule that.
pub fn choose_toolchain(recipe: &Recipe, needs_clang: bool) -> Result<Toolchain> {
    match &recipe.llvm {
        Some(choice) => toolchain::named(choice),
        None => toolchain::newest(|toolchain| !needs_clang || toolchain.tool("clang").is_ok()),
    }
}
