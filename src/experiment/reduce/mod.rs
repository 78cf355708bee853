//! Turns a crash, invalid IR, a wrong step or a failing test into a small module that shows the same fault.

mod driver;
mod fault;
mod start;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::bisect::tester::PLACEHOLDER;
use super::{lit, reproduce};
use crate::base::job::Job;
use crate::base::text::shell_line;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::trust::Consent;
use crate::model::trace::Trace;
use crate::model::trace::check::{Counterexample, Wrongness};
pub use driver::{COMMAND, try_candidate};
use fault::Fault;
use start::Start;
pub use start::known_fault;

const NO_MAIN: &str = "The module has no `main` that shows the fault. That needs an input of numbers and plain buffers, \
    and a difference in the result or in memory.";
const UNSURE_MAIN: &str =
    "After the pass, `main` has poison or undefined behaviour. It may still return 0 when it is run.";

#[derive(Default)]
pub struct Request<'a> {
    pub step: Option<u32>,
    /// As `bisect` takes it, or empty.
    pub test: &'a [String],
    /// Whether the user agrees to run the plugins and options of a stranger's trace.
    pub trusted: bool,
    /// Whether the module is to be a test for lit, which fails while the fault is there.
    pub as_test: bool,
}

#[derive(Serialize)]
pub struct Reduction {
    pub step: u32,
    /// `crash`, `hang`, `invalid-ir`, `wrong` or `test`.
    pub fault: &'static str,
    pub description: String,
    #[serde(skip)]
    pub module: String,
    pub lines_before: usize,
    pub lines: usize,
    pub command: String,
    pub counterexample: Option<Counterexample>,
    /// If the module is a test: when it passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// False if it was stopped, and the module is only the smallest so far.
    pub complete: bool,
    pub not_covered: Vec<String>,
}

/// `path` is where the module is to go, for the command. Once it has begun to shrink, cancelling still gives a result.
pub fn reduce(trace: &Trace, request: &Request, path: &Path, job: &Job) -> Result<Reduction> {
    ensure!(trace.log.is_none(), "a log does not tell how to run its passes again: record the compile");
    ensure!(trace.step_count() > 0, "this trace has no steps");
    trace.ensure_llvm_ir("`reduce`")?;
    request
        .step
        .or(known_fault(trace, None).map(|step| step.number))
        .map(|number| trace.numbered_step(number)?.ensure_llvm_ir("`reduce`"))
        .transpose()?;
    let consent = Consent::new(trace, request.trusted, "reducing runs this trace's passes again");
    let toolchain = consent.toolchain()?;
    let program = toolchain.tool("llvm-reduce")?;
    let Start { step, module, lines_before, passes, mut trial, symptom } =
        start::find(trace, request, &consent, job)?;
    if matches!(trial.fault, Fault::BreaksTest { .. })
        && let Some(fault) = trace.own_faults(job)?.first()
    {
        bail!("no pass is to blame. {}", fault.finding().message);
    }
    if let Fault::Wrong { seed, .. } = &mut trial.fault {
        seed.clone_from(&symptom.seed);
    }
    let is_hang = symptom.is_hang;
    let (first_description, first_example) = (symptom.description.clone(), symptom.counterexample.clone());
    let (module, finished) = driver::shrink(program, trial.clone(), symptom, &module, job)?;
    // The input and the instructions are those of the small module.
    let last = if first_example.is_some() { trial.symptom(&module, &Job::silent())? } else { None };
    let (description, counterexample) =
        last.map_or((first_description, None), |last| (last.description, last.counterexample));
    let mut not_covered = Vec::new();
    if !finished.ending.is_success() {
        not_covered
            .push(format!("llvm-reduce {}, so the module may be larger than it need be.", finished.ending));
    }
    let mut command = shell_line(&start::command(trace, step, toolchain, path, &passes));
    let fault = match &trial.fault {
        Fault::Crash if is_hang => {
            not_covered.push(format!("A run counted as a hang after {:.1} s.", trial.timeout.as_secs_f32()));
            "hang"
        }
        Fault::Crash => "crash",
        Fault::InvalidIr(_) => "invalid-ir",
        Fault::Wrong { .. } => "wrong",
        Fault::BreaksTest { .. } => {
            not_covered.push("Undefined behaviour was looked for only in the first 200,000 instructions that each function runs.".into());
            "test"
        }
        Fault::FailsTest(test) => {
            let words: Vec<String> =
                test.iter().map(|word| word.replace(PLACEHOLDER, &path.to_string_lossy())).collect();
            command = shell_line(&words);
            not_covered.push(
                "The test fails before the pass runs. Only its exit status tells that the fault is the same."
                    .into(),
            );
            "test"
        }
    };
    let (mut module, mut test) = (module, None);
    if let Some(example) = counterexample.as_ref().filter(|_| !request.as_test && !finished.was_interrupted())
    {
        let whole = trial.with_main(&module, job)?;
        let gap = match (&whole, example.kind) {
            (None, _) => Some(NO_MAIN),
            (Some(_), Wrongness::Poison | Wrongness::UndefinedBehavior) => Some(UNSURE_MAIN),
            (Some(_), _) => None,
        };
        not_covered.extend(gap.map(String::from));
        module = whole.unwrap_or(module);
    }
    if request.as_test && !finished.was_interrupted() {
        let command = |toolchain: &Toolchain, file: &Path, runs_pass: bool| match runs_pass {
            true => start::command(trace, step, toolchain, file, &passes),
            false => reproduce::opt_arguments(trace, step, toolchain, file, "verify"),
        };
        let (text, verdict) = lit::test(&module, &command, counterexample.as_ref(), &consent, job)?;
        (module, test) = (text, Some(verdict));
    }
    let (step, lines, complete) = (step.number, module.lines().count(), !finished.was_interrupted());
    Ok(Reduction {
        step,
        fault,
        description,
        module,
        lines_before,
        lines,
        command,
        counterexample,
        test,
        complete,
        not_covered,
    })
}
