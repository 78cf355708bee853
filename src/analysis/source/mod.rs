//! What became of the user's source, line by line.

pub mod annotated;
mod answer;
pub mod assembly;
mod by_name;
mod calls;
mod causes;
mod changes;
mod checks;
mod diagnostic;
mod gaps;
mod heat;
#[cfg(feature = "gui")]
pub mod listing;
mod loops;
mod note;
mod presence;
mod ranking;
mod reader;
mod remains;
mod remarks;
mod run;
mod scope;
mod shares;
mod story;
mod successors;
mod text;
mod variables;

use anyhow::Result;

use crate::base::cores;
use crate::base::job::Job;
use crate::model::trace::Trace;
pub use answer::{Answer, FileFacts, Parts, Remains};
pub use causes::inlining::COLD_THRESHOLD;
pub use diagnostic::Diagnostic;
pub use heat::{Heat, HotFunction, HotInstruction, counted_line};
pub use note::{Kind, Note, Place, Trial, Tried};
pub use remarks::{sentence, users_line};
pub use scope::{Scope, ends_with_path};
pub use shares::Shares;

/// One line's answer does not read the instructions of a function with a smaller share.
const LEAST_FOR_ONE_LINE: f64 = 0.001;

/// What a trace tells. Of several targets or kinds of LTO, it takes those of the run `chosen`.
/// `name` is that of the trace in a folder.
pub fn read(trace: &Trace, chosen: usize, name: Option<&str>, scope: &Scope, job: &Job) -> Result<Parts> {
    let runs = trace.runs_beside(chosen);
    let mut gaps = gaps::of(trace, &runs);
    gaps.extend(gaps::of_inlined_copies(trace, &runs, scope)?);
    let has_optimiser = runs.iter().any(|&run| trace.runs[run].is_optimiser());
    let read = |_, &index: &usize| match &trace.runs[index] {
        run if run.is_mlir() || run.is_imported() => by_name::read(trace, index, scope, job),
        run => run::read(trace, index, !has_optimiser || run.is_optimiser(), scope, job),
    };
    let parts = cores::map(&runs, Result::is_err, read).into_iter().collect::<Result<_>>()?;
    let heat = Heat::of(trace, name, if scope.line.is_some() { LEAST_FOR_ONE_LINE } else { 0.0 })?;
    Ok(Parts::of(trace, name, parts, heat, gaps))
}
