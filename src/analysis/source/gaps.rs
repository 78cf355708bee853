//! What an answer about the source leaves out.

use crate::model::trace::{Phase, Run, Status, Trace};

pub const NO_LOCATIONS: &str = "There are no source locations. Record with --locations, or compile with -g.";

/// `runs` are the indices of those that are read.
pub fn of(trace: &Trace, runs: &[usize]) -> Vec<String> {
    let any = |test: fn(&Run) -> bool| runs.iter().any(|&index| test(&trace.runs[index]));
    let others = format!(
        "Only the runs for {} are read. The trace has others, for another target or kind of LTO.",
        runs.first().map_or("", |&index| &trace.runs[index].target)
    );
    let gaps = [
        (
            trace.recipe.no_ir,
            "A recording without IR, such as one with --no-ir or of a dependency, tells of no line.",
        ),
        (!trace.recipe.only_functions.is_empty(), "Only the functions of --only-function are read."),
        (any(Run::is_imported), "Runs that come from a log are not read. Record them with --locations."),
        (
            any(|run| !run.is_imported() && !run.notes.exact_identity),
            "This older trace does not say which instruction is which, so it tells of no step that moved or removed one.",
        ),
        (runs.len() < trace.runs.len(), &others),
        (
            trace.status != Status::Complete,
            "The recording did not finish, so what is left is not the final code.",
        ),
        (
            !trace.recipe.no_ir && !any(|run| matches!(run.phase, Phase::Codegen | Phase::PreLink))
                || any(|run| run.phase == Phase::Link) && !any(|run| run.phase == Phase::Codegen),
            "Machine instructions are counted only in a recording with --codegen.",
        ),
    ];
    gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence.into()).collect()
}
