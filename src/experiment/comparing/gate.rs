//! Holds a build against a baseline, and finds the lines, the causes and the fixes of its losses.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::TRIED;
use super::because::NOTES;
use crate::analysis::functions::{Detail, lasting_name};
use crate::analysis::outcome::{Baseline, Change, Kind, Outcome};
use crate::analysis::source::{self, Note, Scope};
use crate::base::job::{Cancelled, Job};
use crate::base::text::{count, list};
use crate::experiment::trials::{self, Options};
use crate::model::trace::Phase;
use crate::project::{Retaker, Runs, functions};

/// Of a function's notes, so many are tried.
const CANDIDATES: usize = 8;

/// Without `options`, it runs no compiler.
pub fn against(baseline: &Baseline, runs: &Runs, options: Option<Options>, job: &Job) -> Result<Outcome> {
    let build = functions::build(runs, 0, Detail::Callees, job)?;
    let now = Baseline::of(&build, None)?;
    let mut outcome = baseline.outcome(&now);
    outcome.not_covered.clone_from(&build.not_covered);
    if baseline.llvm != now.llvm {
        let [old, new] = [&baseline.llvm, &now.llvm].map(list);
        outcome.not_covered.push(format!("The baseline is of LLVM {old}, and this build of {new}."));
    }
    let mut explainer = Explainer { runs, options, located: HashMap::new(), gaps: Vec::new(), job };
    let with_code = build.functions.iter().filter(|it| it.instructions_after > 0);
    let by_name = with_code.into_group_map_by(|it| lasting_name(&it.first().symbol));
    let mut explained = 0;
    for change in &mut outcome.changes {
        // The right side was made from the baseline's form, which has no traces.
        let alike = by_name.get(&change.demangled).into_iter().flatten().copied();
        change.sides[1] =
            alike.max_by_key(|it| (it.first().module.path.ends_with(&change.unit), it.size())).cloned();
        if change.kinds.iter().any(|&kind| kind.note_kind().is_some()) && change.sides[1].is_some() {
            explained += 1;
            if explained <= TRIED {
                explainer.add_notes(change)?;
            }
        }
    }
    let rest = (explained > TRIED).then(|| count(explained - TRIED, "more function"));
    outcome.not_covered.extend(explainer.gaps.into_iter().unique());
    outcome.not_covered.extend(rest.map(|rest| format!("No lines were looked for in {rest}.")));
    Ok(outcome)
}

struct Explainer<'a> {
    runs: &'a Runs,
    options: Option<Options>,
    /// By their names, the traces that had to be made again with locations. `None` for one that serves as it is.
    located: HashMap<Option<String>, Option<Runs>>,
    gaps: Vec<String>,
    job: &'a Job,
}

impl Explainer<'_> {
    fn add_notes(&mut self, change: &mut Change) -> Result<()> {
        let Some(stage) = change.sides[1].as_ref().map(|it| it.last().clone()) else { return Ok(()) };
        let (runs, name) = match self.located(stage.module.trace.as_deref(), stage.module.run)? {
            Some(runs) => (runs, None),
            None => (self.runs.clone(), stage.module.trace.as_deref()),
        };
        let trace = runs.trace_as_recorded(name)?;
        if trace.is_light() {
            self.gaps.push("A light trace has no lines until it is replayed.".into());
            return Ok(());
        }
        // Locations change the number that ThinLTO adds to a symbol.
        let symbols = trace.runs.iter().flat_map(|run| run.ir.function_symbols());
        let symbols: BTreeSet<String> =
            symbols.filter(|it| lasting_name(it) == change.demangled).map(String::from).collect();
        let scope = Scope { functions: Some(symbols), ..Scope::default() };
        let answer = source::read(&trace, 0, name, &scope, self.job)?.finish();
        self.gaps.extend(answer.not_covered.first().filter(|_| answer.lacks_locations).cloned());
        for (kind, wanted) in change.kinds.iter().filter_map(|&it| Some((it, it.note_kind()?))) {
            let is_meant = |note: &&Note| {
                note.kind == wanted
                    && (kind != Kind::LostInlining
                        || change.callees[1].contains(&lasting_name(&note.subject)))
            };
            let notes = answer.notes.iter().filter(is_meant).sorted_by_key(|it| (it.minor, !it.in_loop));
            let mut notes = notes.take(CANDIDATES).cloned().collect_vec();
            if let Some(options) = self.options {
                let tried = trials::try_notes(&runs, &notes, |_| true, options, self.job)?;
                tried.conclusions.iter().for_each(|(index, it)| it.write_to(&mut notes[*index]));
                self.gaps.extend(tried.not_covered);
            }
            if notes.len() > 1 && kind != Kind::LostInlining {
                self.gaps
                    .push("A baseline has no lines, so a listed loop or check may be an old one.".into());
            }
            notes.sort_by_key(|it| !it.tried.tested);
            change.notes.extend(answer.diagnostics(notes.iter().take(NOTES))?);
        }
        Ok(())
    }

    fn located(&mut self, name: Option<&str>, run: usize) -> Result<Option<Runs>> {
        let key = name.map(String::from);
        if !self.located.contains_key(&key) {
            let trace = self.runs.trace_as_recorded(name)?;
            let retaker = Retaker::new(self.runs, self.options.is_some_and(|it| it.trust), self.job);
            let retaken = match trace.is_light() {
                _ if self.options.is_none() => None,
                true => Some(retaker.steps_of(&trace, &[])),
                false if trace.runs[run].has_locations()? => None,
                false => Some(retaker.retake(&trace, trace.runs[run].phase == Phase::Link, &[])),
            };
            ensure!(!self.job.is_cancelled(), Cancelled);
            let retaken = retaken.transpose().unwrap_or_else(|error| {
                self.gaps.push(format!("A trace could not be made again with its lines: {error:#}."));
                None
            });
            self.located.insert(key.clone(), retaken.map(|it| Runs::Trace(it.into())));
        }
        Ok(self.located[&key].clone())
    }
}
