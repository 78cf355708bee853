//! Finds the step that made a module invalid. The probe verifies only after a plugin's pass.

use anyhow::Result;
use itertools::Itertools;

use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::ir::side::Side;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Ending;
use crate::model::trace::notes::Broken;
use crate::model::trace::{Outcome, Status, StepRef, Trace};

/// For each run that died without such a note.
pub fn note_culprits(trace: &mut Trace, toolchain: &Toolchain) {
    for index in (0..trace.runs.len())
        .filter(|_| trace.recipe.keeps_all_ir() && trace.status == Status::Failed)
        .collect_vec()
    {
        let run = &trace.runs[index];
        if run.has_crashed() && run.notes.broken.is_empty() && run.is_optimiser() {
            // The crash has its finding in any case.
            let broken = culprit(trace, index, toolchain).unwrap_or_default();
            trace.runs[index].notes.broken.extend(broken);
        }
    }
}

fn culprit(trace: &Trace, run: usize, toolchain: &Toolchain) -> Result<Option<Broken>> {
    let (opt, scratch) = (toolchain.tool("opt")?, Scratch::new()?);
    let complaints = |step: &StepRef, side: Side| {
        let file = scratch.file("module.ll");
        std::fs::write(&file, step.module_text(side)?)?;
        let command = Invocation::new(&opt).args(["-passes=verify", "-disable-output"]).path(&file);
        let finished = command.run(trace.recipe.timeout(), &Job::silent())?;
        anyhow::Ok(
            matches!(finished.ending, Ending::Exited(1..))
                .then(|| scratch.shorten(&finished.plain_messages())),
        )
    };
    let changes = trace.steps_of(run).filter(|step| step.outcome == Outcome::Changed).collect_vec();
    let (Some(first), Some(last)) = (changes.first(), changes.last()) else { return Ok(None) };
    if complaints(last, Side::After)?.is_none() || complaints(first, Side::Before)?.is_some() {
        return Ok(None);
    }
    let at = changes.partition_point(|step| complaints(step, Side::After).is_ok_and(|it| it.is_none()));
    let step = changes.get(at).unwrap_or(last);
    // The parser may refuse such a module before the verifier can say what is wrong with it.
    let verifier =
        trace.steps_of(run).rfind(|it| it.outcome == Outcome::Crashed && it.pass().class == "VerifierPass");
    let said =
        verifier.and_then(|it| trace.commands.get(it.run.command?)?.messages.split_once("LLVM ERROR:"));
    let complaints = said.map(|(words, _)| words.to_owned()).or(complaints(step, Side::After)?);
    Ok(complaints.map(|complaints| Broken { step: step.index, complaints }))
}
