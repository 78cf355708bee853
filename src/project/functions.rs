//! The functions of a trace or a folder, and two builds' outcomes side by side.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Runs;
use crate::analysis::compare::{Display, final_code};
use crate::analysis::functions::{Build, Detail, Function, Stage, lasting_name, read};
use crate::analysis::navigate::{Search, find_symbols, nearest_functions};
use crate::analysis::outcome::{Change, Course, DifferingRemark, Outcome, courses, differing_remarks};
use crate::analysis::step_diff::EntityDiff;
use crate::base::cores;
use crate::base::job::Job;
use crate::model::trace::Trace;

/// Of several targets or kinds of LTO in a trace, it takes those of the run `chosen`.
pub fn build(runs: &Runs, chosen: usize, detail: Detail, job: &Job) -> Result<Build> {
    let answers = runs.ask(job, |trace, name| read(trace, chosen, name, detail, job))?;
    Ok(Build::new(answers.all, answers.not_covered))
}

/// The symbols that the user's name stands for.
pub fn named<'a>(functions: impl IntoIterator<Item = &'a Function>, name: &str) -> BTreeSet<String> {
    find_symbols(
        functions.into_iter().map(|function| &*function.first().symbol).collect(),
        name,
        Search::Whole,
    )
}

pub struct Compared {
    pub runs: [Runs; 2],
    pub builds: [Build; 2],
    pub outcome: Outcome,
}

/// Two traces, and the index of a run in each.
type Sample = ([Arc<Trace>; 2], [usize; 2]);

/// How one function differs in the end.
pub struct Evidence {
    pub code: EntityDiff,
    pub remarks: Vec<DifferingRemark>,
}

fn on_both_sides<T: Send>(work: impl Fn(usize) -> Result<T> + Sync) -> Result<[T; 2]> {
    let both: Vec<T> =
        cores::map(&[0, 1], Result::is_err, |_, &side| work(side)).into_iter().try_collect()?;
    Ok(both.try_into().ok().expect("only an error ends the work early"))
}

impl Compared {
    pub fn new(runs: [Runs; 2], chosen: [usize; 2], job: &Job) -> Result<Self> {
        let builds = on_both_sides(|side| build(&runs[side], chosen[side], Detail::Callees, job))?;
        let mut outcome = Outcome::new(builds.each_ref());
        let [(left, unread), (right, more)] =
            on_both_sides(|side| read_courses(&runs[side], &outcome.changes, side, job))?;
        outcome.not_covered.extend(unread.into_iter().chain(more));
        for (change, courses) in outcome.changes.iter_mut().zip(left.into_iter().zip(right)) {
            change.explain(&courses.into());
        }
        Ok(Self { runs, builds, outcome })
    }

    /// Keeps only the changes of the function that the user named. Returns its symbols on both sides.
    pub fn narrow(&mut self, name: &str) -> Result<BTreeSet<String>> {
        let all = || self.builds.iter().flat_map(|build| &build.functions);
        let names: BTreeSet<String> = named(all(), name).iter().map(|symbol| lasting_name(symbol)).collect();
        ensure!(
            !names.is_empty(),
            "neither side defines a function named '{name}'{}",
            nearest_functions(all().map(|it| &*it.first().symbol), name)
        );
        self.outcome.changes.retain(|change| names.contains(&change.demangled));
        self.outcome.functions = names.len().max(self.outcome.changes.len()).min(self.outcome.functions);
        let symbols = all().flat_map(|function| &function.stages).map(|stage| &stage.symbol);
        Ok(symbols.filter(|symbol| names.contains(&lasting_name(symbol))).cloned().collect())
    }

    /// Two runs that stand for the builds: those of the worst change, else of a function that both have.
    pub fn sample(&self, symbols: Option<&BTreeSet<String>>) -> Result<Option<Sample>> {
        let changed = self
            .outcome
            .changes
            .iter()
            .find_map(|change| change.sides[0].as_ref().zip(change.sides[1].as_ref()));
        let is_wanted = |it: &&Function| symbols.is_none_or(|symbols| symbols.contains(&it.first().symbol));
        let right = self.builds[1].functions.iter().rev().filter(is_wanted);
        let right: HashMap<&str, &Function> =
            right.map(|function| (self.outcome.units.of(1, function), function)).collect();
        let mut left = self.builds[0].functions.iter().filter(is_wanted);
        let common =
            left.find_map(|function| Some((function, *right.get(self.outcome.units.of(0, function))?)));
        let Some((left, right)) = changed.or(common) else { return Ok(None) };
        let modules = [left, right].map(|function| &function.first().module);
        let traces = on_both_sides(|side| self.runs[side].trace(modules[side].trace.as_deref()))?;
        let runs = modules.map(|module| module.run);
        Ok((runs[0] < traces[0].runs.len() && runs[1] < traces[1].runs.len()).then_some((traces, runs)))
    }

    pub fn evidence(&self, change: &Change, display: Display) -> Result<Evidence> {
        let opened = on_both_sides(|side| -> Result<Vec<(Arc<Trace>, &Stage)>> {
            let stages = change.sides[side].iter().flat_map(|function| &function.stages);
            stages.map(|stage| Ok((self.runs[side].trace(stage.module.trace.as_deref())?, stage))).collect()
        })?;
        let stages =
            opened.each_ref().map(|side| side.iter().map(|(trace, stage)| (&**trace, *stage)).collect_vec());
        let code = final_code(stages.each_ref().map(|side| side.last().copied()), display)?;
        Ok(Evidence { code, remarks: differing_remarks([&stages[0], &stages[1]])? })
    }
}

/// The index of a change, and that of a stage of its function.
type Position = (usize, usize);

/// One side's course of each change, and the traces that could not be read. Each trace is opened once.
fn read_courses(
    runs: &Runs,
    changes: &[Change],
    side: usize,
    job: &Job,
) -> Result<(Vec<Course>, Vec<String>)> {
    let mut wanted: HashMap<Option<&str>, Vec<(Position, &Stage)>> = HashMap::new();
    for (index, change) in changes.iter().enumerate() {
        for (order, stage) in change.sides[side].iter().flat_map(|function| &function.stages).enumerate() {
            wanted.entry(stage.module.trace.as_deref()).or_default().push(((index, order), stage));
        }
    }
    let answers = runs.ask_some(
        |name| wanted.contains_key(&Some(name)),
        job,
        |trace, name| {
            let (places, stages): (Vec<_>, Vec<_>) = wanted.get(&name).into_iter().flatten().copied().unzip();
            Ok(places.into_iter().zip(courses(trace, &stages, job)?).collect_vec())
        },
    )?;
    let mut all = vec![Course::default(); changes.len()];
    for ((index, order), part) in answers.all.into_iter().flatten().sorted_by_key(|(place, _)| *place) {
        all[index].visits.extend(part.visits);
        all[index].checks_before += if order == 0 { part.checks_before } else { 0 };
    }
    Ok((all, answers.not_covered))
}
