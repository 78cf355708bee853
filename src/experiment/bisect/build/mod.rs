//! From the user's own build and test to the file, the function and the step.

mod clean;
pub mod journal;
mod rebuilder;
mod subject;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::back_end::Fault;
use super::judgement::{KINDS, Suspicion, judge};
use super::tester::first_where;
use super::{Bisection, Stage};
use crate::base::cores;
use crate::base::job::Job;
use crate::base::search::smallest;
use crate::base::text::{count, list_some};
use crate::ir::demangle::short_name;
use crate::llvm::gate::{Gate, OptionalStep};
use crate::llvm::toolchain::process::Ending;
use crate::model::trace::{StepRef, Trace};
use rebuilder::{Rebuilder, Setup};
use subject::BuildSubject;

/// A test that hangs is stopped after this, until a run that passes has shown how long it needs.
const FIRST_LIMIT: Duration = Duration::from_secs(10);
const LEAST_LIMIT: Duration = Duration::from_secs(2);
/// A test runs at least twice for each end of the search, and more often while that takes no longer than this.
const REPEATING_TIME: Duration = Duration::from_millis(300);
const MOST_REPEATS: usize = 8;

pub struct Request {
    pub directory: PathBuf,
    /// For `sh -c`.
    pub build: String,
    pub clean: Option<String>,
    pub test: Vec<String>,
    pub timeout: Duration,
}

pub struct Answer {
    pub bisection: Bisection,
    /// Of the compile or link that has the step.
    pub trace: Option<Trace>,
}

/// Where the test starts to fail.
struct Onset {
    /// The units that have to be optimised for that. The last has the step.
    units: Vec<usize>,
    /// With only those optimised.
    least: Setup,
    /// The one that the step was found in.
    setup: Setup,
    step: OptionalStep,
    /// How often the step's pass ran on its function before.
    earlier: usize,
    /// The other functions that have to be optimised.
    partners: Vec<String>,
}

struct Search<'a> {
    rebuilder: Mutex<Rebuilder<'a>>,
    job: &'a Job,
}

/// `tell` gets what the user should know at once.
pub fn bisect_build(request: &Request, tell: &(dyn Fn(&str) + Sync), job: &Job) -> Result<Answer> {
    ensure!(request.directory.is_dir(), "there is no folder {}", request.directory.display());
    ensure!(
        !request.test.is_empty() && !request.build.trim().is_empty(),
        "this needs a build command and a test"
    );
    let search = Search { rebuilder: Mutex::new(Rebuilder::new(request, job)?), job };
    let repaired = search.rebuilder().repair()?;
    if repaired > 0 {
        tell(&format!(
            "An earlier search was killed. passlens has removed {} that it had left, to repair the build.",
            count(repaired, "output")
        ));
    }
    let answer = cores::in_turn(|| search.run(request, tell));
    job.progress("Restoring the build", None);
    let restored = search.rebuilder().restore(!job.is_cancelled());
    answer.and_then(|answer| restored.map(|()| answer))
}

impl<'a> Search<'a> {
    fn rebuilder(&self) -> MutexGuard<'_, Rebuilder<'a>> {
        self.rebuilder.try_lock().expect("trials run one after the other")
    }

    fn fails(&self, setup: &Setup) -> Result<bool> {
        Ok(self.rebuilder().passes(setup)? == Some(false))
    }

    /// How the test ends as the build is now, and how long it takes.
    fn steady_ending(&self, setup: &Setup, state: &str) -> Result<(Ending, Duration)> {
        let (started, first) = (Instant::now(), self.rebuilder().test(setup, None)?.ending);
        let taken = started.elapsed();
        let has_time = |&repeat: &usize| {
            !matches!(first, Ending::TimedOut(_)) && (repeat == 1 || started.elapsed() < REPEATING_TIME)
        };
        for _ in (1..MOST_REPEATS).take_while(has_time) {
            let is_alike = self.rebuilder().test(setup, None)?.ending.is_success() == first.is_success();
            ensure!(
                is_alike,
                "the test is flaky: it both passes and fails {state}. Make it repeat its work, and fail if any round does"
            );
        }
        Ok((first, taken))
    }

    fn run(&self, request: &Request, tell: &dyn Fn(&str)) -> Result<Answer> {
        self.job.progress("Building as it is", Some(0.0));
        self.rebuilder().build_from_clean()?;
        self.rebuilder().test_limit = FIRST_LIMIT.min(request.timeout);
        let (mut ending, _) = self.steady_ending(&Setup::default(), "as it is built")?;
        ensure!(!ending.is_success(), "the test passes as it is built, so there is nothing to look for");
        let has_parts = |rebuilder: &Rebuilder| {
            (0..rebuilder.units.len()).any(|unit| !rebuilder.report(unit, &Gate::default()).parts.is_empty())
        };
        ensure!(
            has_parts(&self.rebuilder()),
            "the build ran no compiler with a shared libLLVM. If it was up to date, give --clean with a command that removes its objects"
        );
        self.resume(tell)?;

        self.job.progress("Building without optimisation", Some(0.2));
        let (off, is_only_promises) = self.sound_setup(request)?;
        if matches!(ending, Ending::TimedOut(_)) && self.rebuilder().test_limit > FIRST_LIMIT {
            self.rebuilder().build(&Setup::default())?;
            ending = self.rebuilder().test(&Setup::default(), None)?.ending;
            ensure!(!ending.is_success(), "the test passes as it is built, so there is nothing to look for");
        }
        let onset = (!is_only_promises).then(|| self.onset(off)).transpose()?;
        self.answer(onset, matches!(ending, Ending::TimedOut(_)))
    }

    fn resume(&self, tell: &dyn Fn(&str)) -> Result<()> {
        let mut rebuilder = self.rebuilder();
        let (fingerprint, notes) = (rebuilder.fingerprint(), &mut rebuilder.journal.notes);
        if std::mem::replace(&mut notes.fingerprint, fingerprint) != fingerprint {
            notes.answers.clear();
        } else if !notes.answers.is_empty() {
            tell(&format!(
                "Resuming an earlier search, with the results of its {}.",
                count(notes.answers.len(), "trial")
            ));
        }
        Ok(())
    }

    /// One with which the test passes, and whether that also has to take back the promises.
    fn sound_setup(&self, request: &Request) -> Result<(Setup, bool)> {
        let without_promises = Gate { withdrawn: KINDS.map(String::from).into(), ..Gate::off() };
        let mut failure = String::new();
        self.rebuilder().test_limit = request.timeout;
        for (rest, is_only_promises) in [(Gate::off(), false), (without_promises, true)] {
            let setup = Setup { rest, ..Setup::default() };
            if let Some(lines) = self.rebuilder().build(&setup)? {
                bail!("the build fails with optimisation off:\n{lines}");
            }
            let (ending, taken) = self.steady_ending(&setup, "with optimisation off")?;
            if ending.is_success() {
                self.rebuilder().test_limit = (taken * 10).max(LEAST_LIMIT).min(request.timeout);
                return Ok((setup, is_only_promises));
            }
            failure = ending.to_string();
        }
        bail!(
            "the test fails with optimisation off too, as far as LLVM goes: it {failure}. The front end still ran as at your level. If the test \
             passes at level 0, the front end relies on a rule that the program breaks, or a required pass is wrong; for Rust, try Miri. A file that \
             the build did not compile again has the same effect (see --clean)"
        )
    }

    fn onset(&self, off: Setup) -> Result<Onset> {
        self.job.progress("Looking for the file", Some(0.35));
        let all = Vec::from_iter(0..self.rebuilder().units.len());
        let with_units =
            |units: &[usize]| off.clone().with(units.iter().copied(), |_, gate| *gate = Gate::default());
        let units = smallest(&all, &|some| self.fails(&with_units(some)))?;
        let parts_of = |&unit: &usize| {
            self.rebuilder()
                .report(unit, &Gate::default())
                .parts
                .into_iter()
                .sorted_by_key(|it| (it.rsplit('#').next().map(String::from), it.clone()))
                .map(move |part| (unit, part))
        };
        let parts = units.iter().flat_map(parts_of).collect_vec();
        let with_parts = |parts: &[(usize, String)]| {
            let own = |unit: usize| parts.iter().filter(|it| it.0 == unit).map(|it| it.1.clone()).collect();
            off.clone().with(units.iter().copied(), |unit, gate| gate.on = own(unit))
        };
        let parts = smallest(&parts, &|some| self.fails(&with_parts(some)))?;
        let (least, (unit, part)) = (
            with_parts(&parts),
            parts.last().context("no compile has to be optimised for the test to fail")?,
        );
        let focused = |setup: &Setup, change: &dyn Fn(&mut Gate)| {
            setup.clone().with([*unit], |_, gate| {
                gate.focus.clone_from(part);
                change(gate);
            })
        };
        // With the rest as it is built, the steps are those of a recording.
        let is_link = self.rebuilder().units[*unit].is_link;
        let has_other_parts = parts_of(unit).count() > 1;
        let whole = if is_link {
            Setup::default()
        } else {
            least.clone().with([*unit], |_, gate| *gate = Gate::default())
        };
        let is_enough = (is_link || has_other_parts)
            && self.rebuilder().passes(&focused(&whole, &|gate| gate.limit = Some(0)))? == Some(true);
        let setup = if is_enough { whole } else { least.clone() };

        let listing = focused(&setup, &|gate| gate.lists_steps = true);
        self.rebuilder().build(&listing)?;
        ensure!(!self.rebuilder().test(&listing, None)?.ending.is_success(), "{FLAKY}");
        let steps = self.rebuilder().report(*unit, listing.of(*unit)).steps;
        let up_to = |at: usize| focused(&setup, &|gate| gate.limit = Some(at));
        let at = first_where(steps.len(), |at, done| {
            self.job.progress("Looking for the step", Some(0.5 + done * 0.3));
            self.fails(&up_to(steps[at].0 + 1))
        })?;
        let step = steps.get(at).context("the compile has no optional steps")?.clone();
        ensure!(self.rebuilder().passes(&up_to(step.0))? != Some(false), "{FLAKY}");

        let functions = steps[..at]
            .iter()
            .map(|it| it.2.clone())
            .filter(|it| !it.is_empty() && *it != step.2)
            .unique()
            .collect_vec();
        let with_functions = |some: &[String]| {
            focused(&setup, &|gate| gate.functions = Some([some, std::slice::from_ref(&step.2)].concat()))
        };
        let needs_others = !step.2.is_empty()
            && !self.fails(&with_functions(&[]))?
            && self.fails(&with_functions(&functions))?;
        let partners = if needs_others {
            smallest(&functions, &|some| self.fails(&with_functions(some)))?
        } else {
            Vec::new()
        };
        let earlier = steps[..at].iter().filter(|it| (&it.1, &it.2) == (&step.1, &step.2)).count();
        let units = parts.iter().map(|(unit, _)| *unit).unique().collect();
        Ok(Onset { units, least, setup, step, earlier, partners })
    }

    fn answer(&self, onset: Option<Onset>, hangs: bool) -> Result<Answer> {
        let units = self.rebuilder().units.clone();
        let mut found = Bisection::default();
        let unit = onset.as_ref().and_then(|it| it.units.last()).map(|&unit| &units[unit]);
        let mut trace = None;
        if let Some((onset, unit)) = onset.as_ref().zip(unit) {
            self.job.progress("Recording that step", Some(0.8));
            if unit.is_link {
                self.rebuilder().build(&onset.setup)?;
            }
            trace = unit.record(onset.step.3, &self.job.without_progress()).ok();
        }
        let step = onset.as_ref().zip(trace.as_ref()).and_then(|(onset, trace)| recorded_step(trace, onset));
        let culprits = onset
            .as_ref()
            .map(|it| it.units.clone())
            .filter(|all| all.iter().all(|&unit| !units[unit].is_link));
        let compiles =
            culprits.unwrap_or_else(|| (0..units.len()).filter(|&unit| !units[unit].is_link).collect());
        let least =
            onset.as_ref().map_or(Setup { rest: Gate::off(), ..Setup::default() }, |it| it.least.clone());
        self.job.progress("Finding whose fault it is", Some(0.85));
        let subject = BuildSubject { search: self, least, compiles };
        let suspicion = Suspicion { trace: trace.as_ref(), step, is_front_end: true, hangs };
        found.judgement = judge(&subject, &suspicion, &self.job.without_progress())?;

        let trials = count(self.rebuilder().trials, "trial");
        let Some((onset, unit)) = onset.zip(unit) else {
            found.summary = format!(
                "The test fails with optimisation off too, unless the IR's promises are taken back. So no step is to blame. It took {trials}."
            );
            return Ok(Answer { bisection: found, trace: None });
        };
        let OptionalStep(_, class, function, is_in_back_end) = &onset.step;
        let function = Some(function.as_str())
            .filter(|it| !it.is_empty())
            .or(step.and_then(|it| it.changed_functions().first().copied()));
        let title = match step {
            Some(step) => format!("step {}: {}", step.number, step.title()),
            None => {
                format!("{class}{}", function.map(|it| format!(" on {}", short_name(it))).unwrap_or_default())
            }
        };
        let within = if unit.is_link { "the LTO link of " } else { "" };
        found.summary = format!("The test first fails after {title}, in {within}{}.", unit.file);
        let others = onset.units.iter().rev().skip(1).map(|&it| units[it].file.clone());
        let others = others.chain(onset.partners.iter().map(|it| short_name(it).into())).collect_vec();
        found.summary.extend(
            (!others.is_empty())
                .then(|| format!(" It fails only if LLVM also optimises {}.", list_some(&others, 6))),
        );
        found.summary += &format!(" It took {trials}.");
        found.file = Some(unit.file.clone())
            .filter(|_| !unit.is_link)
            .or(found.judgement.places.first().map(|it| it.file.clone()))
            .or(Some(unit.file.clone()));
        (found.function, found.also_needs) = (function.map(String::from), others);
        (found.culprit, found.stage) =
            (step.map(|it| it.number), Some(if *is_in_back_end { Stage::BackEnd } else { Stage::MiddleEnd }));
        found
            .not_covered
            .extend(step.is_none().then(|| "That step could not be tied to one of a recording.".into()));
        Ok(Answer { bisection: found, trace })
    }
}

const FLAKY: &str = "the test gave two answers for the same build, so it is flaky, or it has several causes. Make it repeat its work";

fn recorded_step<'a>(trace: &'a Trace, onset: &Onset) -> Option<StepRef<'a>> {
    let OptionalStep(index, class, function, is_in_back_end) = &onset.step;
    let mut runs = (0..trace.runs.len()).rev().filter(|&run| trace.runs[run].is_optimiser());
    if *is_in_back_end {
        let fault = Fault::at(function, class, onset.earlier);
        return runs.find_map(|run| fault.step(trace, run));
    }
    let is_it = |step: &StepRef| {
        step.pass().class == *class && step.unit().functions.first().is_none_or(|own| own == function)
    };
    let alike = runs.filter_map(|run| trace.steps_of(run).nth(*index).filter(is_it));
    alike.min_by_key(|step| step.outcome != crate::model::trace::Outcome::Changed)
}
