//! Records a command of the user's own: one compile or link, or a whole build.

mod again;
mod amend;
mod archives;
mod assemble;
mod build;
mod build_step;
pub mod cargo;
mod compiler;
mod dumps;
mod filling;
mod hidden;
mod host;
mod join;
mod label;
mod link;
mod link_inputs;
mod locations;
mod mirror;
mod mlir;
mod objects;
mod options;
mod plan;
mod plugins;
mod probes;
mod probing;
mod recording;
mod rehearsal;
mod retake;
mod rustc;
mod tool;
mod unattended;
mod unit;
mod unseen;
mod words;
mod wrapped;

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::Snapshots;
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::process::{Console, Ending};
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::Trace;
pub use again::{Again, Replay, Variant};
pub use build::{Build, Recorded};
pub use build_step::forget_generated_files;
pub(super) use compiler::Compiler;
pub(super) use host::TUNED_PREFIX;
pub use join::join;
use plan::Plan;
pub use plan::family;
pub use probes::llvm_of;
pub use recording::Passless;
pub use retake::{Retake, feeding_commands};
pub use unattended::record_into;
pub use unit::Unit;
pub use words::Words;
pub use wrapped::Wrapped;

/// What makes any LLVM compiler write a log for `import`.
pub const LOG_ADVICE: &str = "For a log of its passes, give it LLVM's option -print-changed or -print-after-all \
    (clang and lld: -mllvm -print-changed; rustc: -Cllvm-args=-print-changed; for MLIR: --mlir-print-ir-after-all), save its standard error, \
    and run `passlens import LOG -o TRACE`.";

pub enum Prepared<'a> {
    /// passlens reads its arguments, and so can explain more.
    Known(Box<Wrapped<'a>>),
    /// It neither runs passes nor links, as `clang -E`.
    Passless,
    Other(Build<'a>),
}

/// An error says why the command cannot be watched. With `may_guess`, its recording may still end in [`Passless`].
pub fn prepare<'a>(
    recipe: &'a Recipe,
    command: &BuildCommand,
    may_guess: bool,
    job: &'a Job,
) -> Result<Prepared<'a>> {
    let guess = (may_guess && !recipe.locations).then(|| Plan::guess(command)).flatten();
    Ok(match guess.map_or_else(|| Plan::of(command, job), |plan| Ok(Some(plan)))? {
        None => Prepared::Other(Build::prepare(recipe, job)?),
        Some(plan) if plan.hosts().next().is_none() => Prepared::Passless,
        Some(plan) => Prepared::Known(Box::new(Wrapped::prepare(recipe, plan, job)?)),
    })
}

/// Records the command in a rehearsal, which leaves the build's own files alone.
pub fn record(
    recipe: &Recipe,
    command: &BuildCommand,
    snapshots: Option<Snapshots>,
    job: &Job,
) -> Result<Trace> {
    let command = &plan::without_launcher(command);
    match prepare(recipe, command, false, job).context("this command cannot be recorded")? {
        Prepared::Known(mut wrapped) => {
            wrapped.snapshots = snapshots;
            wrapped.rehearse()
        }
        Prepared::Passless => bail!("this command runs none of LLVM's passes"),
        Prepared::Other(build) => rehearse_other(&build, recipe, command, job),
    }
}

fn rehearse_other(build: &Build<'_>, recipe: &Recipe, command: &BuildCommand, job: &Job) -> Result<Trace> {
    let plan = Plan::of_other_compiler(command)?.with_context(|| {
        format!(
            "passlens cannot run {} again without changing its files; record it with `passlens record -o FOLDER/ -- COMMAND`",
            command.arguments[0]
        )
    })?;
    job.progress(plan.purpose(), None);
    let (scratch, parts) = (Scratch::new()?, Mutex::new(Vec::new()));
    let keep =
        |recorded: Recorded| parts.lock().unwrap_or_else(PoisonError::into_inner).push(recorded.outcome);
    let rehearsal = plan.with_locations(plan.rehearsal(scratch.path())?, recipe);
    let finished = build.run(rehearsal, Console::Guarded, recipe.timeout(), &keep)?;
    let parts = parts.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter();
    ensure!(finished.ending != Ending::Cancelled, Cancelled);
    let mut parts = parts.map(|part| Ok(part?.1)).collect::<Result<Vec<Trace>>>()?;
    // The user is to see the command without the rehearsal's folder.
    for part in parts.iter_mut().take(1) {
        (part.commands[0].arguments, part.recipe.command) =
            (command.arguments.clone(), Some(command.clone()));
        crate::llvm::trust::remember(part);
    }
    join(command, parts, &finished).with_context(|| match finished.ending.is_success() {
        true => format!("{} ran no pass, or its LLVM is not a shared library", plan.compiles[0].name()),
        false => finished.failure(),
    })
}
