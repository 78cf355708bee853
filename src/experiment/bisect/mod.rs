//! Finds the first step after which the user's test fails, and whether that step or the back end is at fault.
//!
//! The test gets the module as it was after a step, from the trace. Unlike `-opt-bisect-limit`,
//! that needs no further run of opt, and finds a required pass as well as an optional one.

mod back_end;
pub mod build;
mod judgement;
mod module;
pub(super) mod tester;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

use super::reduce;
use crate::base::cores;
use crate::base::draft::write_atomically;
use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::ir::side::Side;
use crate::model::trace::{Outcome, Phase, StepRef, Trace};
use crate::record::command::Words;
use back_end::Evidence;
use judgement::{Judgement, Suspicion};
use module::ModuleSubject;
use tester::{PLACEHOLDER, Tester, first_where};

/// The verdict waits no longer than this for its small module.
const REDUCING_TIME: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Bisection {
    /// A step's number.
    pub culprit: Option<u32>,
    pub summary: String,
    /// Inferred. Absent if nothing fails, or if the trials do not tell.
    pub stage: Option<Stage>,
    /// For a fault of the back end: the sound step after which the test first fails.
    pub exposed_by: Option<u32>,
    pub not_covered: Vec<String>,
    /// The source file, and the symbol, of the step.
    pub file: Option<String>,
    pub function: Option<String>,
    /// The other files and functions that have to be optimised for the test to fail.
    pub also_needs: Vec<String>,
    pub judgement: Judgement,
    /// For a bug of the compiler.
    pub reduced: Option<PathBuf>,
}

impl Bisection {
    /// For a bug of the compiler, blames the wrong step, and writes a small module that shows it into the cache.
    pub fn reduce(&mut self, trace: &mut Trace, trusted: bool, job: &Job) -> Result<()> {
        let Some((step, check)) = self.judgement.wrong_step.clone() else { return Ok(()) };
        self.exposed_by = self.culprit.replace(step).filter(|&exposing| exposing != step);
        trace.add_checks([(step, check)].into());
        let name = format!(
            "step-{step}-{:08x}.ll",
            xxhash_rust::xxh3::xxh3_64(trace.directory.as_os_str().as_encoded_bytes()) as u32
        );
        let path = build::journal::folder()?.join(name);
        // opt needs the options that a recorded command gave to LLVM.
        let words = Words(
            trace.recipe.command.iter().flat_map(|it| it.arguments.clone()).filter(|_| trusted).collect(),
        );
        let own = trace.recipe.mllvm.len();
        trace.recipe.mllvm.extend(words.values("mllvm").into_iter().map(String::from));
        let started = Instant::now();
        let reduction = reduce::reduce(
            trace,
            &reduce::Request { step: Some(step), trusted, ..Default::default() },
            &path,
            &job.also_cancelled_if(move || started.elapsed() > REDUCING_TIME),
        );
        trace.recipe.mllvm.truncate(own);
        match reduction {
            Ok(reduction) => {
                write_atomically(&path, |file| Ok(file.write_all(reduction.module.as_bytes())?))?;
                let sentence = format!(
                    " This shows it on a module of {}: {}",
                    count(reduction.lines, "line"),
                    reduction.command
                );
                self.judgement.fix.iter_mut().for_each(|fix| *fix += &sentence);
                self.not_covered.extend(match reduction.complete {
                    true => reduction.not_covered,
                    false => vec!["The module may be larger than it need be. `passlens reduce` takes the time to go on.".into()],
                });
                self.reduced = Some(path);
            }
            Err(error) if job.is_cancelled() => return Err(error),
            Err(error) => self.not_covered.push(format!("No small module was made: {error:#}.")),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    MiddleEnd,
    BackEnd,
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
pub fn bisect(
    trace: &Trace,
    test: &[String],
    timeout: Duration,
    trusted: bool,
    job: &Job,
) -> Result<Bisection> {
    check_test(test)?;
    ensure!(
        trace.recipe.keeps_all_ir(),
        "bisecting needs all of the IR: record without --no-ir and --only-function"
    );
    // The test takes IR, which a back end's steps do not give.
    let runs = (0..trace.runs.len()).filter(|&run| trace.runs[run].is_optimiser() || trace.is_only_mlir());
    ensure!(
        trace.runs.is_empty() || runs.clone().next().is_some(),
        "there are only a back end's steps, and the test takes IR"
    );
    let mut tester = Tester::new(test, timeout, job)?;
    for run in runs {
        let (Some(first), Some(last)) =
            (trace.steps_of(run).next(), trace.steps_of(run).max_by_key(|step| step.versions.end))
        else {
            continue;
        };
        if tester.failure(last, Side::After, 0.0)?.is_some() {
            let onset = search(&mut tester, trace, first)?;
            if first.run.is_mlir() {
                return Ok(of_onset(
                    &tester,
                    onset,
                    None,
                    "Whether the pass or its input is at fault is not tried for MLIR.".into(),
                ));
            }
            return judge(&mut tester, trace, onset, [first, last], trusted);
        }
        if let Some(crashed) = crashed_step(trace, run) {
            return Ok(blame(&tester, crashed, "The test passes up to the crash in", Stage::MiddleEnd));
        }
    }
    if let Some(crashed) = (0..trace.runs.len()).find_map(|run| crashed_step(trace, run)) {
        let opening = "The test passes on the optimised module, but the back end crashed in";
        return Ok(blame(&tester, crashed, opening, Stage::BackEnd));
    }
    let gap = "The test got only IR, and not the code that the back end made of it in the recorded compile. \
        If that code is wrong, make the test compile the module with the same back end and options.";
    Ok(Bisection {
        summary: "The test passes on the optimised module, so there is no step to blame.".into(),
        not_covered: Vec::from_iter((!trace.is_only_mlir()).then(|| gap.into())),
        ..Bisection::default()
    })
}

/// `ends` are the first and the last step of the run.
fn judge<'a>(
    tester: &mut Tester<'a>,
    trace: &'a Trace,
    onset: Onset<'_>,
    ends: [StepRef<'_>; 2],
    trusted: bool,
) -> Result<Bisection> {
    let ([first, last], job) = (ends, tester.job);
    let step = if let Onset::Step(step) = onset { Some(step) } else { None };
    let is_front_end = trace.has_front_end() && first.run.phase != Phase::Link;
    let suspicion = Suspicion { trace: Some(trace), step, is_front_end, hangs: tester.has_hung };
    let mut found = weigh(tester, trace, onset, last)?;
    let judged = cores::in_turn(|| {
        judgement::judge(&ModuleSubject::new(trace, first, trusted, tester)?, &suspicion, job)
    });
    match judged {
        Ok(judgement) => found.judgement = judgement,
        Err(error) if error.is::<Cancelled>() => return Err(error),
        Err(error) => found.not_covered.push(format!("Whose fault it is was not tried: {error:#}.")),
    }
    if let Some(step) = step.filter(|_| found.judgement.verdict.spares_compiler()) {
        let summary = format!(
            "The test first fails after step {}: {}. That step only does what the IR allows.",
            step.number,
            step.title()
        );
        found = Bisection {
            culprit: Some(step.number),
            summary,
            judgement: found.judgement,
            ..Bisection::default()
        };
    }
    let function = step.and_then(|it| Some(it.functions().first()?.to_string()));
    Ok(Bisection { file: Some(first.run.module.clone()), function, ..found })
}

fn crashed_step(trace: &Trace, run: usize) -> Option<StepRef<'_>> {
    trace.steps_of(run).rfind(|step| step.outcome == Outcome::Crashed)
}

fn blame(tester: &Tester<'_>, step: StepRef<'_>, opening: &str, stage: Stage) -> Bisection {
    let trials = count(tester.trials, "trial");
    let summary = format!("{opening} step {}: {}. It took {trials}.", step.number, step.title());
    Bisection { culprit: Some(step.number), summary, stage: Some(stage), ..Bisection::default() }
}

/// Where the test starts to fail.
enum Onset<'a> {
    /// Before the first step, with how it fails.
    Input(StepRef<'a>, String),
    /// In what a pass manager did between the two steps.
    Between(StepRef<'a>, StepRef<'a>),
    Step(StepRef<'a>),
}

/// The result of the run that starts with `first` fails.
fn search<'a>(tester: &mut Tester<'_>, trace: &'a Trace, first: StepRef<'a>) -> Result<Onset<'a>> {
    if let Some(failure) = tester.failure(first, Side::Before, 0.0)? {
        return Ok(Onset::Input(first, failure));
    }
    let mut suspects: Vec<StepRef<'_>> =
        trace.steps_of(first.run_index).filter(|step| step.outcome == Outcome::Changed).collect();
    // A pass ends after those that it runs.
    suspects.sort_by_key(|step| step.versions.end);
    ensure!(!suspects.is_empty(), "the test gave two answers for the same module, so it cannot be used");
    let fails = |at: usize, done| Ok(tester.failure(suspects[at], Side::After, done)?.is_some());
    let at = first_where(suspects.len(), fails)?;
    // A manager may erase dead functions between two steps.
    let outer = trace
        .steps_of(first.run_index)
        .take(suspects[at].index)
        .filter(|it| it.versions.end >= suspects[at].versions.end)
        .last();
    Ok(match tester.failure(suspects[at], Side::Before, 1.0)? {
        Some(_) if let Some(outer) = outer.filter(|it| it.outcome == Outcome::Changed) => Onset::Step(outer),
        Some(_) => Onset::Between(at.checked_sub(1).map_or(first, |before| suspects[before]), suspects[at]),
        None => Onset::Step(suspects[at]),
    })
}

/// A test that compiles the module also tests a back end, which a sound step may lead into a fault.
fn weigh(tester: &mut Tester<'_>, trace: &Trace, onset: Onset<'_>, last: StepRef<'_>) -> Result<Bisection> {
    let (good, bad) = match onset {
        Onset::Step(step) => (Some(step.module_text(Side::Before)?), step.module_text(Side::After)?),
        Onset::Input(step, _) | Onset::Between(_, step) => (None, step.module_text(Side::Before)?),
    };
    let evidence = back_end::weigh(tester, good.as_deref(), &bad)?;
    let untold =
        |why: &str| format!("passlens cannot tell whether the IR or the back end is at fault: {why}.");
    let (stage, gap) = match evidence {
        Evidence::BackEndIsWrong => return blame_back_end(tester, trace, &onset, &bad, last),
        Evidence::FailsRestrained => (
            Some(Stage::MiddleEnd),
            "That the fault is in the IR is inferred: the test also fails with the back end's optimisations off \
             and no instructions combined. A back end that gets a single instruction wrong would look the same."
                .into(),
        ),
        Evidence::NotCompiled => {
            (None, "The back end was not tested: the test also passes on a file that is no IR.".into())
        }
        Evidence::RewritingFails => {
            (None, untold("the test also fails on a good module once that is rewritten to restrain the back end"))
        }
        Evidence::DependsOnPromises => (
            None,
            untold(
                "the test passes with the back end restrained, but also once the IR's promises, such as nsw \
                 and noalias, are dropped. A promise may be false, or the back end may misuse it",
            ),
        ),
    };
    Ok(of_onset(tester, onset, stage, gap))
}

fn of_onset(tester: &Tester<'_>, onset: Onset<'_>, stage: Option<Stage>, gap: String) -> Bisection {
    let summary = match onset {
        Onset::Step(step) => {
            let found = blame(tester, step, "The test first fails after", Stage::MiddleEnd);
            return Bisection { stage, not_covered: vec![gap], ..found };
        }
        Onset::Input(first, failure) => format!(
            "The test fails on {} before any pass has run, so no step is to blame: {failure}",
            first.run.module
        ),
        Onset::Between(after, before) => format!(
            "The test first fails on what a pass manager did between steps {} and {}, so no step is to blame.",
            after.number, before.number
        ),
    };
    let gap = match stage {
        Some(_) => {
            "A back end that gets a single instruction wrong would make the test fail there too.".into()
        }
        None => gap,
    };
    Bisection { summary, not_covered: vec![gap], ..Bisection::default() }
}

fn blame_back_end(
    tester: &mut Tester<'_>,
    trace: &Trace,
    onset: &Onset<'_>,
    first_bad: &str,
    last: StepRef<'_>,
) -> Result<Bisection> {
    // The recorded back end got the run's result, where inlining may have moved the code.
    let result = last.module_text(Side::After)?;
    let is_only_fault = back_end::passes_restrained(tester, &result)?;
    let fault = back_end::locate(tester, if is_only_fault { &result } else { first_bad })?;
    let culprit = fault.step(trace, last.run_index).filter(|_| is_only_fault);
    let place = culprit.map(|step| format!(", which is step {}: {}", step.number, step.title()));
    let mut summary = format!(
        "The fault is inferred to be in the back end: in {}{}. {}",
        fault.title(),
        place.unwrap_or_default(),
        fault.reason()
    );
    let exposed_by = if let Onset::Step(step) = onset { Some(step) } else { None };
    if let Some(step) = exposed_by {
        summary += &format!(" Step {}, {}, only exposes the fault.", step.number, step.title());
    }
    summary += &format!(" It took {}.", count(tester.trials, "trial"));
    let has_back_end = trace.runs.iter().any(|run| run.phase == Phase::Codegen);
    let gaps = [
        (
            true,
            "The back end here is all that the test does to the module, with the test's own tool and options. \
             Undefined behaviour in the module, or a test that inspects the machine code, would look the same.",
        ),
        (
            !is_only_fault,
            "The optimised module fails even with the back end restrained, so there may be a second fault.",
        ),
        (
            !fault.has_pass(),
            "The pass is named only if the test is lli or llc itself, or compiles the module once with clang.",
        ),
        (!has_back_end, "The back end's steps were not recorded; --codegen records them."),
        (
            has_back_end && fault.has_pass() && culprit.is_none(),
            "No recorded step of the back end could be tied to the fault.",
        ),
    ];
    Ok(Bisection {
        culprit: culprit.map(|step| step.number),
        summary,
        stage: Some(Stage::BackEnd),
        exposed_by: exposed_by.map(|step| step.number),
        not_covered: gaps.into_iter().filter(|(holds, _)| *holds).map(|(_, gap)| gap.into()).collect(),
        ..Bisection::default()
    })
}
