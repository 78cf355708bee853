//! Finds the first step after which the user's test fails.
//!
//! The test gets the module as it was after a step, from the trace. Unlike `-opt-bisect-limit`,
//! that needs no further run of opt, and finds a required pass as well as an optional one.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::job::{Cancelled, Job};
use crate::text::count;
use crate::toolchain::invocation::Invocation;
use crate::toolchain::process::Ending;
use crate::toolchain::scratch::Scratch;
use crate::trace::store::Side;
use crate::trace::{Outcome, Phase, StepRef, Trace};

/// Stands for the module in the test's arguments.
const PLACEHOLDER: &str = "{}";

pub struct Bisection {
    /// A step's number.
    pub culprit: Option<u32>,
    pub summary: String,
}

pub fn check_test(test: &[String]) -> Result<()> {
    let has_placeholder = test.iter().any(|word| word.contains(PLACEHOLDER));
    ensure!(
        has_placeholder,
        "the test needs {PLACEHOLDER} where the module's file goes, as in: lli {PLACEHOLDER}"
    );
    Ok(())
}

/// A test that exits with any status but 0, dies, or runs out of time has failed. Of several runs,
/// the first whose result fails is searched.
pub fn bisect(trace: &Trace, test: &[String], timeout: Duration, job: &Job) -> Result<Bisection> {
    check_test(test)?;
    ensure!(
        trace.recipe.keeps_all_ir(),
        "bisecting needs all of the IR: record without --no-ir and --only-function"
    );
    // The test takes IR, which a back end's steps do not give.
    let runs = (0..trace.runs.len()).filter(|&run| trace.runs[run].phase != Phase::Codegen);
    ensure!(
        trace.runs.is_empty() || runs.clone().next().is_some(),
        "there are only a back end's steps, and the test takes IR"
    );
    let mut tester = Tester { test, timeout, job, scratch: Scratch::new()?, trials: 0 };
    for run in runs {
        let (Some(first), Some(last)) = (trace.steps_of(run).next(), trace.steps_of(run).next_back()) else {
            continue;
        };
        if tester.failure(last, Side::After, 0.0)?.is_none() {
            match trace.steps_of(run).rfind(|step| step.outcome == Outcome::Crashed) {
                Some(crashed) => return Ok(tester.found(crashed, "The test passes up to the crash in")),
                None => continue,
            }
        }
        if let Some(failure) = tester.failure(first, Side::Before, 0.0)? {
            let summary = format!(
                "The test fails on {} before any pass has run, so no step is to blame: {failure}",
                first.run.module
            );
            return Ok(Bisection { culprit: None, summary });
        }
        let suspects: Vec<StepRef<'_>> =
            trace.steps_of(run).filter(|step| step.outcome == Outcome::Changed).collect();
        ensure!(!suspects.is_empty(), "the test gave two answers for the same module, so it cannot be used");
        // The module is good before `low`, and bad after `high`.
        let (mut low, mut high) = (0, suspects.len() - 1);
        while low < high {
            let middle = low.midpoint(high);
            let done = 1.0 - ((high - low + 1) as f32).ln() / (suspects.len() as f32).ln();
            match tester.failure(suspects[middle], Side::After, done)? {
                Some(_) => high = middle,
                None => low = middle + 1,
            }
        }
        // A manager may erase dead functions between two steps.
        if tester.failure(suspects[low], Side::Before, 1.0)?.is_some() {
            let (after, before) = (
                low.checked_sub(1).map_or(first.number, |index| suspects[index].number),
                suspects[low].number,
            );
            let summary = format!(
                "The test first fails on what a pass manager did between steps {after} and {before}, so no step is to blame."
            );
            return Ok(Bisection { culprit: None, summary });
        }
        return Ok(tester.found(suspects[low], "The test first fails after"));
    }
    Ok(Bisection {
        culprit: None,
        summary: "The test passes on the optimised module, so there is no step to blame.".into(),
    })
}

struct Tester<'a> {
    test: &'a [String],
    timeout: Duration,
    job: &'a Job,
    scratch: Scratch,
    trials: usize,
}

impl Tester<'_> {
    /// How the test failed on the module on this side of the step, if it did.
    fn failure(&mut self, step: StepRef<'_>, side: Side, done: f32) -> Result<Option<String>> {
        self.job.progress(format!("Testing the module at step {}", step.number), Some(done));
        self.trials += 1;
        let module = self.scratch.file("module.ll");
        std::fs::write(&module, step.module_text(side)?)?;
        let arguments =
            self.test.iter().map(|word| word.replace(PLACEHOLDER, &module.to_string_lossy())).collect();
        let finished = Invocation { arguments, environment: Vec::new(), folder: None }
            .run_guarded(self.timeout, self.job)?;
        ensure!(finished.ending != Ending::Cancelled, Cancelled);
        Ok((!finished.ending.is_success()).then(|| finished.failure()))
    }

    fn found(&self, step: StepRef<'_>, opening: &str) -> Bisection {
        let summary = format!(
            "{opening} step {}: {}. It took {}.",
            step.number,
            step.title(),
            count(self.trials, "trial")
        );
        Bisection { culprit: Some(step.number), summary }
    }
}
