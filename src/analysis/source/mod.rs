//! What became of the user's source, line by line.

mod answer;
pub mod assembly;
mod body;
mod calls;
mod causes;
mod checks;
mod failures;
mod gaps;
#[cfg(feature = "gui")]
pub mod listing;
mod loops;
mod note;
mod presence;
mod reader;
mod remarks;
mod replay;
mod run;
mod scope;
mod story;
mod successors;
mod text;
mod variables;

use anyhow::Result;

use crate::base::cores;
use crate::base::job::Job;
use crate::model::trace::{Phase, Run, Trace};
pub use answer::{Answer, FileFacts, Parts, Remains};
pub use failures::Failures;
pub use gaps::NO_LOCATIONS;
pub use note::{Kind, Note};
pub use remarks::users_line;
pub use scope::{Scope, ends_with_path};

/// What a trace tells. Of several targets or kinds of LTO, it takes those of the run `chosen`.
/// `name` is that of the trace in a folder.
pub fn read(trace: &Trace, chosen: usize, name: Option<&str>, scope: &Scope, job: &Job) -> Result<Parts> {
    let mut runs = runs_beside(trace, chosen);
    let mut gaps = gaps::of(trace, &runs);
    gaps.extend(gaps::of_inlined_copies(trace, &runs, scope)?);
    runs.retain(|&run| !trace.runs[run].is_imported());
    let has_optimiser = runs.iter().any(|&run| trace.runs[run].phase != Phase::Codegen);
    let read = |_, &run: &usize| {
        run::read(trace, run, !has_optimiser || trace.runs[run].phase != Phase::Codegen, scope, job)
    };
    let parts = cores::map(&runs, Result::is_err, read).into_iter().collect::<Result<_>>()?;
    Ok(Parts::of(trace, name, parts, gaps))
}

/// The indices of the runs that make one program together with the run `chosen`.
pub fn runs_beside(trace: &Trace, chosen: usize) -> Vec<usize> {
    let Some(own) = trace.runs.get(chosen) else { return Vec::new() };
    let architecture = |run: &Run| run.target.split('-').next().map(String::from);
    let is_of_same_build = |run: &Run| run.target == own.target && run.lto == own.lto;
    let driver = own
        .driver
        .or_else(|| trace.runs.iter().filter(|run| is_of_same_build(run)).find_map(|run| run.driver));
    let belongs = |run: &Run| match trace.recipe.command {
        Some(_) => architecture(run) == architecture(own),
        None if trace.recipe.targets.len() <= 1 && trace.recipe.lto.is_empty() => true,
        None => is_of_same_build(run) && (run.driver.is_none() || run.driver == driver),
    };
    (0..trace.runs.len()).filter(|&index| belongs(&trace.runs[index])).collect()
}
