//! What an answer about the source leaves out.

use anyhow::Result;
use itertools::Itertools;

use super::Scope;
use crate::analysis::verdicts::{Verdict, remarks_of_roles};
use crate::base::text::list_some;
use crate::ir::demangle::brief_name;
use crate::model::code::Code;
use crate::model::trace::{Phase, Run, Status, Trace};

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
            "A recording without IR, such as one with --no-ir or of a dependency, tells of no line. --all-ir records dependencies.",
        ),
        (!trace.recipe.only_functions.is_empty(), "Only the functions of --only-function are read."),
        (
            any(|run| run.is_imported() && !run.is_mlir()),
            "A log tells no missed optimisations, and has lines only where it shows the whole module with debug info.",
        ),
        (
            trace.is_only_mlir(),
            "For MLIR, a line's story tells what replaced its operations. Missed optimisations are not sought.",
        ),
        (
            any(|run| !run.is_imported() && !run.is_mlir() && !run.notes.exact_identity),
            "This older trace does not say which instruction is which, so it tells of no step that moved or removed one.",
        ),
        (runs.len() < trace.runs.len(), &others),
        (
            trace.status != Status::Complete,
            "The recording did not finish, so what is left is not the final code.",
        ),
        (
            !trace.recipe.no_ir
                && !trace.is_only_mlir()
                && !any(|run| matches!(run.phase, Phase::Codegen | Phase::PreLink))
                || any(|run| run.phase == Phase::Link) && !any(|run| run.phase == Phase::Codegen),
            "Machine instructions are counted only in a recording with --codegen.",
        ),
    ];
    let gaps = gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence.into());
    let of_replay = trace.findings.iter().filter(|it| it.code == Code::ReplayDiffers);
    gaps.chain(of_replay.map(|it| format!("{} {}", it.message, it.fix))).collect()
}

/// A function's loops and checks are judged where it was inlined.
pub fn of_inlined_copies(trace: &Trace, runs: &[usize], scope: &Scope) -> Result<Option<String>> {
    let Some(asked) = scope.functions.as_ref().filter(|asked| !asked.is_empty()) else { return Ok(None) };
    let mut callers = Vec::new();
    for &run in runs {
        for (_, remark) in remarks_of_roles(&trace.runs[run])? {
            let is_copy =
                matches!(remark.verdict(), Some(Verdict::Inlined(callee)) if asked.contains(callee));
            callers
                .extend((is_copy && !asked.contains(&remark.function)).then(|| brief_name(&remark.function)));
        }
    }
    let callers = callers.into_iter().unique().collect_vec();
    Ok((!callers.is_empty()).then(|| {
        format!(
            "The copies that were inlined into {} are left out. Ask about that code, or about the file.",
            list_some(&callers, 3)
        )
    }))
}
