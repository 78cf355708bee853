//! Finds the steps that changed what a function computes.

mod modules;
mod plan;
mod program;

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
use crate::model::trace::{Outcome, StepRef, Trace};
pub use modules::check_modules;
use plan::Task;
pub(super) use plan::{THOROUGH_BUDGET, is_about_one_function};

/// How many cases one child gets. Starting it takes as long as a few of them.
const BATCH: usize = 48;

pub fn can_check(step: StepRef) -> bool {
    step.outcome == Outcome::Changed && step.run.is_optimiser()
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
    let mut tasks =
        planned.iter().flat_map(|&step| plan::tasks(step, functions, steps.len() == 1)).collect_vec();
    plan::share_spare_budget(&mut tasks);
    let mut parts = run_all(&interpreter, &tasks, job)?;
    let has_whole =
        |number| tasks.iter().any(|task| task.step.number == number && task.is_for_whole_module());
    let open = tasks
        .iter()
        .zip(&parts)
        .filter(|(_, part)| matches!(part, Part::NeedsCallers(_)))
        .map(|(task, _)| task);
    let open = open.unique_by(|task| task.step.number).filter(|task| !has_whole(task.step.number));
    let wholes = open.map(Task::for_whole_module).collect_vec();
    parts.extend(run_all(&interpreter, &wholes, job)?);
    let by_step = tasks.iter().chain(&wholes).map(|task| task.step.number).zip(parts).into_group_map();
    let reason = "a pass that adds behaviour on purpose, such as a sanitizer";
    let left_out = left_out
        .iter()
        .map(|step| (step.number, Check::without_result(Conclusion::Unsupported, None, reason)));
    Ok(by_step
        .into_iter()
        .map(|(number, parts)| (number, join(parts).into_check()))
        .chain(left_out)
        .collect())
}

/// What one task found.
enum Part {
    Result(Check),
    /// A difference that may be right, or that only showed while some callees were left out.
    Unjudged(Check),
    /// A difference in a private function, on an input that its callers may never give.
    NeedsCallers(Check),
}

impl Part {
    fn into_check(self) -> Check {
        let (Self::Result(check) | Self::Unjudged(check) | Self::NeedsCallers(check)) = self;
        check
    }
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
            let second = case.map(|case| interpreter.answer(&case, job)).transpose()?;
            let open = |reason| Check::without_result(Conclusion::Inconclusive, task.function, reason);
            parts.push(match second.map(|answer| part_of(answer, task.function)) {
                Some(Part::Result(second)) if second.is_wrong() => Part::Result(second),
                Some(_) => Part::Unjudged(open("a difference that did not show again with the real callees")),
                None => Part::NeedsCallers(open("a difference on an input that its callers may never give")),
            });
        } else {
            parts.push(part_of(answer, task.function));
        }
    }
    Ok(parts)
}

fn part_of(answer: Answer, function: Option<&str>) -> Part {
    let without = |conclusion, reason| Part::Result(Check::without_result(conclusion, function, reason));
    match answer {
        Answer::Functions(all) if all.is_empty() => {
            without(Conclusion::Inconclusive, "a change that no visible function reaches")
        }
        Answer::Functions(all) => join(all.into_iter().map(part_of_function).collect()),
        Answer::Invalid(..) => without(Conclusion::Unsupported, "invalid IR"),
        Answer::GaveUp | Answer::Program(_) => {
            without(Conclusion::Unsupported, "code that the interpreter gave up on")
        }
    }
}

fn part_of_function(tried: Tried) -> Part {
    let Tried { function, agreed, blocks, reached_blocks, unsupported, doubt, unjudged, wrong, .. } = tried;
    let without = |conclusion, reason: &str| Check::without_result(conclusion, Some(&function), reason);
    let with = |conclusion| Check { conclusion, adds_calls: tried.has_added_calls, ..Check::default() };
    let check = match () {
        () if wrong.is_some() => with(Conclusion::Wrong),
        () if !unjudged.is_empty() => return Part::Unjudged(without(Conclusion::Inconclusive, &unjudged)),
        () if agreed > 0 => with(Conclusion::Checked),
        () if !doubt.is_empty() => without(Conclusion::Inconclusive, &doubt),
        () if !unsupported.is_empty() => without(Conclusion::Unsupported, &unsupported),
        () => without(Conclusion::Inconclusive, "changed code that no valid input reached"),
    };
    Part::Result(Check {
        inputs: agreed,
        blocks,
        reached_blocks,
        wrong: wrong.into_iter().collect(),
        ..check
    })
}

fn join(parts: Vec<Part>) -> Part {
    let (mut whole, mut unjudged) = (Check::default(), None);
    for part in parts {
        if let Part::Unjudged(check) | Part::NeedsCallers(check) = &part {
            unjudged = Some(check.reason.clone());
        }
        let part = part.into_check();
        if part.conclusion > whole.conclusion
            || (whole.conclusion == Conclusion::Inconclusive && whole.reason.is_empty())
        {
            (whole.conclusion, whole.reason) = (part.conclusion, part.reason);
        }
        whole.inputs += part.inputs;
        whole.blocks += part.blocks;
        whole.reached_blocks += part.reached_blocks;
        whole.adds_calls |= part.adds_calls;
        whole.wrong.extend(part.wrong);
        whole.not_checked.extend(part.not_checked);
    }
    whole.wrong = whole.wrong.into_iter().unique_by(|wrong| wrong.function.clone()).collect();
    whole.not_checked = whole.not_checked.into_iter().unique_by(|it| it.function.clone()).collect();
    match unjudged.filter(|_| !whole.is_wrong()) {
        Some(reason) => Part::Unjudged(Check { conclusion: Conclusion::Inconclusive, reason, ..whole }),
        None => Part::Result(whole),
    }
}
