//! The functions of a trace or a folder, and two builds' outcomes side by side.

use std::cell::LazyCell;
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
use crate::base::text::count;
use crate::model::trace::Trace;

/// Of several targets or kinds of LTO in a trace, it takes those of the run `chosen`.
pub fn build(runs: &Runs, chosen: usize, detail: Detail, job: &Job) -> Result<Build> {
    let answers = runs.ask_outcomes(job, |trace, name| read(trace, chosen, name, detail, job))?;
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
    /// Those of the named function, on both sides.
    pub symbols: Option<BTreeSet<String>>,
}

/// The light traces of so many changes, the worst first, get their steps.
const REPLAYED: usize = 3;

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
    /// With `function`, it keeps only the changes of the one that the user named.
    pub fn new(
        runs: [Runs; 2],
        chosen: [usize; 2],
        function: Option<&str>,
        agrees: bool,
        job: &Job,
    ) -> Result<Self> {
        let mut compared = Self::of_outcomes(runs, chosen, function, job)?;
        let first = compared.outcome.changes.iter().take(REPLAYED);
        let unfilled = on_both_sides(|side| {
            let stages = first.clone().flat_map(|it| &it.sides[side]).flat_map(|it| &it.stages);
            let light = stages.filter(|it| it.module.is_light).filter_map(|it| it.module.trace.as_deref());
            let names: BTreeSet<&str> = light.collect();
            (!names.is_empty())
                .then(|| compared.runs[side].fill_named(|name| names.contains(name), agrees, job))
                .transpose()
        })?;
        if unfilled.iter().flatten().any(|it| !it.all.is_empty()) {
            compared = Self::of_outcomes(compared.runs, chosen, function, job)?;
        }
        let Self { runs, builds, outcome, .. } = &mut compared;
        outcome.not_covered.extend(unfilled.into_iter().flatten().flat_map(|it| it.not_covered));
        let light = outcome.changes.iter().filter(|it| !it.has_steps()).count();
        outcome.not_covered.extend((light > 0).then(|| {
            format!("No cause was sought for {} in light traces. Name one with --function, or run `passlens fill` on both sides.", count(light, "function"))
        }));
        let [(left, unread), (right, more)] = on_both_sides(|side| {
            let functions = outcome
                .changes
                .iter()
                .map(|it| Vec::from_iter(it.sides[side].iter().filter(|_| it.has_steps())));
            read_courses(&runs[side], functions, job)
        })?;
        outcome.not_covered.extend(unread.into_iter().chain(more));
        for (change, courses) in outcome.changes.iter_mut().zip(left.into_iter().zip(right)) {
            change.explain(&courses.into());
        }
        let mut doubtful =
            outcome.changes.iter_mut().filter(|change| change.blames_same_inlining()).collect_vec();
        let [left, right] = on_both_sides(|side| {
            let by_name = LazyCell::new(|| {
                builds[side].functions.iter().into_group_map_by(|it| lasting_name(&it.first().symbol))
            });
            let functions = doubtful.iter().map(|change| change.sides[side].as_ref());
            let all =
                functions.map(|it| it.map(|it| with_inlined(it, &by_name)).unwrap_or_default()).collect_vec();
            let sizes =
                all.iter().map(|some| some.iter().map(|it| i64::from(it.instructions_before)).sum::<i64>());
            Ok(read_courses(&runs[side], all.iter().cloned(), job)?.0.into_iter().zip(sizes).collect_vec())
        })?;
        for (change, (left, right)) in doubtful.iter_mut().zip(left.into_iter().zip(right)) {
            change.look_into_callees([left.0, right.0], [left.1, right.1]);
        }
        Ok(compared)
    }

    fn of_outcomes(runs: [Runs; 2], chosen: [usize; 2], function: Option<&str>, job: &Job) -> Result<Self> {
        let builds = on_both_sides(|side| build(&runs[side], chosen[side], Detail::Callees, job))?;
        let mut compared = Self { outcome: Outcome::new(builds.each_ref()), runs, builds, symbols: None };
        compared.symbols = function.map(|name| compared.narrow(name)).transpose()?;
        Ok(compared)
    }

    fn narrow(&mut self, name: &str) -> Result<BTreeSet<String>> {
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
    /// They may be light.
    pub fn sample(&self) -> Result<Option<Sample>> {
        let symbols = self.symbols.as_ref();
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
        let traces = on_both_sides(|side| self.runs[side].trace_as_recorded(modules[side].trace.as_deref()))?;
        let runs = modules.map(|module| module.run);
        Ok((runs[0] < traces[0].runs.len() && runs[1] < traces[1].runs.len()).then_some((traces, runs)))
    }

    /// It is empty for a function of a light trace.
    pub fn evidence(&self, change: &Change, display: Display) -> Result<Evidence> {
        let opened = on_both_sides(|side| -> Result<Vec<(Arc<Trace>, &Stage)>> {
            let stages = change.sides[side]
                .iter()
                .filter(|_| change.has_steps())
                .flat_map(|function| &function.stages);
            stages
                .map(|stage| Ok((self.runs[side].trace_as_recorded(stage.module.trace.as_deref())?, stage)))
                .collect()
        })?;
        let stages =
            opened.each_ref().map(|side| side.iter().map(|(trace, stage)| (&**trace, *stage)).collect_vec());
        let code = final_code(stages.each_ref().map(|side| side.last().copied()), display)?;
        Ok(Evidence { code, remarks: differing_remarks([&stages[0], &stages[1]])? })
    }
}

/// The function, and those of its module that were inlined into it.
fn with_inlined<'a>(
    function: &'a Function,
    by_name: &HashMap<String, Vec<&'a Function>>,
) -> Vec<&'a Function> {
    const MOST: usize = 200;
    let (mut all, mut done) = (vec![function], 0);
    while let Some(next) = all.get(done).copied().filter(|_| all.len() < MOST) {
        let callees = next
            .results
            .iter()
            .flat_map(|it| it.inlined.keys())
            .filter_map(|name| by_name.get(name))
            .flatten();
        let is_new = |it: &&&Function| {
            Arc::ptr_eq(&it.first().module, &function.first().module)
                && all.iter().all(|old| old.first() != it.first())
        };
        all.extend(callees.filter(is_new).copied().collect_vec());
        done += 1;
    }
    all
}

/// The index of a course, that of one of its functions, and that of a stage of this.
type Position = (usize, usize, usize);

/// A course for each list of functions, and the traces that could not be read. Each trace is opened once.
fn read_courses<'a>(
    runs: &Runs,
    lists: impl ExactSizeIterator<Item = Vec<&'a Function>>,
    job: &Job,
) -> Result<(Vec<Course>, Vec<String>)> {
    let (mut wanted, mut all) =
        (HashMap::<Option<&str>, Vec<(Position, &Stage)>>::new(), vec![Course::default(); lists.len()]);
    for (index, functions) in lists.enumerate() {
        for (member, function) in functions.into_iter().enumerate() {
            for (order, stage) in function.stages.iter().enumerate() {
                wanted
                    .entry(stage.module.trace.as_deref())
                    .or_default()
                    .push(((index, member, order), stage));
            }
        }
    }
    if wanted.is_empty() {
        return Ok((all, Vec::new()));
    }
    let answers = runs.ask_some(
        |name| wanted.contains_key(&Some(name)),
        job,
        |trace, name| {
            let (places, stages): (Vec<_>, Vec<_>) = wanted.get(&name).into_iter().flatten().copied().unzip();
            Ok(places.into_iter().zip(courses(trace, &stages, job)?).collect_vec())
        },
    )?;
    for ((index, _, order), part) in answers.all.into_iter().flatten().sorted_by_key(|(place, _)| *place) {
        all[index].visits.extend(part.visits);
        all[index].checks_before += if order == 0 { part.checks_before } else { 0 };
    }
    Ok((all, answers.not_covered))
}
