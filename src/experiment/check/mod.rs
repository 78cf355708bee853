//! Finds the steps that changed what a function computes.

mod modules;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::base::text::number;
use crate::llvm::interpreter::{Answer, Interpreter, Tried};
use crate::llvm::trust;
use crate::model::trace::check::{Check, Conclusion};
use crate::model::trace::{Outcome, Phase, StepRef, Trace};
pub use modules::check_modules;
use plan::Task;
pub(super) use plan::{THOROUGH_BUDGET, is_about_one_function};

/// How many cases one child gets. Starting it takes as long as a few of them.
const BATCH: usize = 48;

pub fn can_check(step: StepRef) -> bool {
    step.outcome == Outcome::Changed && step.run.phase != Phase::Codegen
}

/// Those of `steps` that changed IR, by their numbers. With `functions`, only the changes of those count.
pub fn check(
    trace: &Trace,
    steps: &[u32],
    functions: Option<&BTreeSet<String>>,
    job: &Job,
) -> Result<BTreeMap<u32, Check>> {
    ensure!(
        trace.log.is_none(),
        "a log does not hold all that running a step needs: record the compile, or check two modules"
    );
    ensure!(
        trace.recipe.keeps_all_ir(),
        "checking needs all of the IR: record without --no-ir and --only-function"
    );
    let steps =
        steps.iter().filter_map(|&number| trace.step(number)).filter(|&step| can_check(step)).collect_vec();
    if steps.is_empty() {
        return Ok(BTreeMap::new());
    }
    let interpreter = Interpreter::new(&trust::toolchain(trace)?, job)?;
    let (left_out, planned): (Vec<StepRef>, Vec<StepRef>) =
        steps.iter().partition(|&&step| plan::adds_behavior(step));
    let tasks = planned.iter().flat_map(|&step| plan::tasks(step, functions, steps.len() == 1)).collect_vec();
    let mut parts = run_all(&interpreter, &tasks, job)?;
    let has_whole =
        |number| tasks.iter().any(|task| task.step.number == number && task.is_for_whole_module());
    let open =
        tasks.iter().zip(&parts).filter(|(_, part)| matches!(part, Part::NeedsCallers)).map(|(task, _)| task);
    let open = open.unique_by(|task| task.step.number).filter(|task| !has_whole(task.step.number));
    let wholes = open.map(Task::for_whole_module).collect_vec();
    parts.extend(run_all(&interpreter, &wholes, job)?);
    let by_step = tasks.iter().chain(&wholes).map(|task| task.step.number).zip(parts).into_group_map();
    let reason = "a pass that adds behaviour on purpose, such as a sanitizer";
    let left_out =
        left_out.iter().map(|step| (step.number, Check::without_result(Conclusion::Unsupported, reason)));
    Ok(by_step.into_iter().map(|(number, parts)| (number, join(parts))).chain(left_out).collect())
}

/// What one task found.
enum Part {
    Result(Check),
    /// A difference that only showed while some callees were left out.
    Unconfirmed,
    /// A difference in a private function, on an input that its callers may never give.
    NeedsCallers,
}

fn run_all(interpreter: &Interpreter, tasks: &[Task], job: &Job) -> Result<Vec<Part>> {
    let batches = tasks
        .chunk_by(|a, b| a.is_quick() && b.is_quick())
        .flat_map(|quick| quick.chunks(BATCH))
        .collect_vec();
    let done = AtomicUsize::new(0);
    let results = cores::map(&batches, Result::is_err, |_, batch| {
        let share = done.fetch_add(batch.len(), Ordering::Relaxed) as f32 / tasks.len() as f32;
        job.progress(format!("Checking step {}", number(batch[0].step.number)), Some(share));
        run_batch(interpreter, batch, job)
    });
    results.into_iter().flatten_ok().try_collect()
}

fn run_batch(interpreter: &Interpreter, tasks: &[Task], job: &Job) -> Result<Vec<Part>> {
    ensure!(!job.is_cancelled(), Cancelled);
    let (cases, are_final): (Vec<_>, Vec<bool>) =
        tasks.iter().map(Task::first_case).process_results(|all| all.unzip())?;
    let mut parts = Vec::new();
    for ((task, mut answer), is_final) in tasks.iter().zip(interpreter.run(&cases, job)?).zip(are_final) {
        if let Answer::Functions(tried) = &mut answer
            && let Some(alarm) = tried.iter_mut().find(|tried| tried.wrong.is_some() && !is_final)
        {
            let case = task.confirming_case(std::mem::take(&mut alarm.seed))?;
            parts.push(match case.map(|case| interpreter.answer(&case, job)).transpose()?.map(check_of) {
                Some(second) if second.is_wrong() => Part::Result(second),
                Some(_) => Part::Unconfirmed,
                None => Part::NeedsCallers,
            });
        } else {
            parts.push(Part::Result(check_of(answer)));
        }
    }
    Ok(parts)
}

fn check_of(answer: Answer) -> Check {
    match answer {
        Answer::Functions(all) if all.is_empty() => Check::without_result(
            Conclusion::Inconclusive,
            "a change of nothing that a visible function runs",
        ),
        Answer::Functions(all) => join(all.into_iter().map(check_of_function).map(Part::Result).collect()),
        Answer::Invalid(..) => Check::without_result(Conclusion::Unsupported, "invalid IR"),
        Answer::GaveUp => {
            Check::without_result(Conclusion::Unsupported, "code that the interpreter gave up on")
        }
    }
}

fn check_of_function(tried: Tried) -> Check {
    let Tried { agreed, blocks, reached_blocks, unsupported, doubt, wrong, .. } = tried;
    let (conclusion, reason) = match () {
        () if wrong.is_some() => (Conclusion::Wrong, String::new()),
        () if agreed > 0 => (Conclusion::Checked, String::new()),
        () if !doubt.is_empty() => (Conclusion::Inconclusive, doubt),
        () if !unsupported.is_empty() => (Conclusion::Unsupported, unsupported),
        () => (Conclusion::Inconclusive, "changed code that no valid input reached".into()),
    };
    Check { conclusion, reason, inputs: agreed, blocks, reached_blocks, wrong: wrong.into_iter().collect() }
}

fn join(parts: Vec<Part>) -> Check {
    let (mut whole, mut has_unconfirmed) = (Check::default(), false);
    for part in parts {
        let Part::Result(part) = part else {
            has_unconfirmed = true;
            continue;
        };
        if part.conclusion > whole.conclusion
            || (whole.conclusion == Conclusion::Inconclusive && whole.reason.is_empty())
        {
            (whole.conclusion, whole.reason) = (part.conclusion, part.reason);
        }
        whole.inputs += part.inputs;
        whole.blocks += part.blocks;
        whole.reached_blocks += part.reached_blocks;
        whole.wrong.extend(part.wrong);
    }
    whole.wrong = whole.wrong.into_iter().unique_by(|wrong| wrong.function.clone()).collect();
    if has_unconfirmed && !whole.is_wrong() {
        let reason = "a difference that did not show again with the real callers and callees";
        (whole.conclusion, whole.reason) = (Conclusion::Inconclusive, reason.into());
    }
    whole
}
