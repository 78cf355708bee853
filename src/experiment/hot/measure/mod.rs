//! Builds each fix and each setting in a copy of the user's files, and times the program against the build as it is.

mod bench;
mod outputs;
mod settings;
mod speedup;
mod tree;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Advice;
use crate::base::job::Job;
use crate::base::text::{count, list_some};
use crate::experiment::trials::FileChange;
use crate::llvm::toolchain::invocation::Invocation;
use crate::project::Runs;
use bench::Bench;
use settings::{Candidate, RecordedBuild};
pub use speedup::Speedup;

/// A gain whose interval starts above this is not timed twice.
const BEYOND_LUCK: f64 = 1.1;

pub struct Request {
    /// For `sh -c`, in the program's folder.
    pub build: String,
    pub program: Invocation,
    /// The programs and libraries that have recorded code.
    pub programs: Vec<PathBuf>,
    pub budget: Duration,
}

#[derive(Clone, Default, Serialize)]
pub struct Gain {
    /// Absent if it was not timed.
    pub speedup: Option<Speedup>,
    pub same_output: bool,
    /// The same in words.
    pub result: String,
}

#[derive(Clone, Serialize)]
pub struct Measured {
    /// What to do.
    pub change: String,
    pub flags: Vec<String>,
    pub patch: Option<String>,
    #[serde(skip)]
    #[cfg_attr(not(feature = "gui"), expect(dead_code))]
    pub changes: Vec<FileChange>,
    #[serde(flatten)]
    pub gain: Gain,
}

#[derive(Default, Serialize)]
pub struct Measurement {
    /// Of the build as it is.
    pub seconds: f64,
    /// Those for the whole build, the fastest first.
    pub settings: Vec<Measured>,
    /// Absent if nothing made the program faster with the same output.
    pub best: Option<Measured>,
    #[serde(skip)]
    pub not_covered: Vec<String>,
}

impl Gain {
    fn untimed(result: impl Into<String>) -> Self {
        Self { result: result.into(), ..Self::default() }
    }

    /// 0 unless it is faster, with the same output.
    pub fn merit(&self) -> f64 {
        self.speedup.filter(|it| it.is_gain() && self.same_output).map_or(0.0, |it| it.ratio)
    }
}

/// Gives each entry its gain. Cancelling keeps the results so far.
pub fn measure(runs: &Runs, advice: &mut Advice, request: &Request, job: &Job) -> Result<Measurement> {
    let (deadline, build) = (Instant::now().checked_add(request.budget), RecordedBuild::read(runs, job)?);
    let left = || deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
    let mut bench = Bench::new(request, &build, runs, job)?;
    let of_entries = advice.entries.iter().map(Candidate::of_entry).collect_vec();
    let fixes = of_entries.iter().flatten().unique_by(|it| (&it.flags, it.patch(&request.program)));
    let (broad, narrow) = build.settings();
    // The few settings that gain most are not to be lost to the budget.
    let queue = broad.iter().chain(fixes).chain(&narrow).cloned().collect_vec();
    let (mut results, mut untried) = (Vec::<(Candidate, Gain)>::new(), Vec::new());
    for (index, candidate) in queue.iter().enumerate() {
        let winners = results.iter().filter(|(_, gain)| gain.merit() > 0.0).map(|(it, _)| it).collect_vec();
        let reserve =
            if winners.is_empty() { Duration::ZERO } else { bench.least_time(&Candidate::joined(winners)) };
        let spare = left().saturating_sub(reserve + bench.least_time(candidate));
        if job.is_cancelled() || spare.is_zero() {
            untried.push(candidate.title.clone());
            continue;
        }
        let progress = (index as f32 / (queue.len() + 1) as f32, spare / (queue.len() - index) as u32);
        for candidate in [Some(candidate.clone()), candidate.with_same_rounding(&build)].into_iter().flatten()
        {
            let Some(gain) = unless_cancelled(bench.measure(&candidate, progress), job)? else {
                untried.push(candidate.title);
                break;
            };
            let is_settled = gain.same_output || gain.speedup.is_none();
            results.push((candidate, gain));
            if is_settled {
                break;
            }
        }
    }
    let time = |it: &Candidate| match job.is_cancelled() {
        true => Ok(None),
        false => unless_cancelled(bench.measure(it, (0.95, left())), job),
    };
    let best = choose(&mut results, &mut untried, time)?;
    for (entry, candidate) in advice.entries.iter_mut().zip(&of_entries) {
        let own = candidate.as_ref().and_then(|own| {
            results.iter().find(|(it, _)| (&it.flags, &it.changes) == (&own.flags, &own.changes))
        });
        entry.gain = Some(own.map_or_else(
            || Gain::untimed(if candidate.is_some() { "not measured in the time" } else { "" }),
            |it| it.1.clone(),
        ));
    }
    advice.entries.sort_by(|a, b| {
        b.gain.iter().map(Gain::merit).sum::<f64>().total_cmp(&a.gain.iter().map(Gain::merit).sum())
    });
    let measured = |(it, gain): (Candidate, Gain)| Measured {
        patch: it.patch(&request.program),
        change: it.title,
        flags: it.flags,
        changes: it.changes,
        gain,
    };
    let mut not_covered = bench.outputs.gaps();
    let cause = if job.is_cancelled() {
        "The measuring was stopped".into()
    } else {
        format!("The budget of {} ran out", count(request.budget.as_secs(), "second"))
    };
    not_covered.extend(
        (!untried.is_empty()).then(|| {
            format!("{cause} before {}: {}.", count(untried.len(), "change"), list_some(&untried, 3))
        }),
    );
    not_covered.extend(
        best.iter().filter(|it| it.0.trains).map(|_| {
            "PGO was trained on the very run that was timed, so other work may gain less.".to_owned()
        }),
    );
    let noisy = results.iter().filter(|it| it.1.speedup.is_some_and(Speedup::is_noisy)).count();
    not_covered.extend((noisy > 0).then(|| {
        format!(
            "Noise may hide the gain of {}. Use a quiet machine, or a larger --budget.",
            count(noisy, "change")
        )
    }));
    let settings = results.into_iter().filter(|(it, _)| it.is_setting).map(measured).collect();
    Ok(Measurement { seconds: bench.seconds, settings, best: best.map(measured), not_covered })
}

/// Sorts the results, and returns the best. Among many candidates one may win by luck, so a narrow win must be repeated.
/// `time` gives `None` once the measuring is stopped.
fn choose(
    results: &mut [(Candidate, Gain)],
    untried: &mut Vec<String>,
    mut time: impl FnMut(&Candidate) -> Result<Option<Gain>>,
) -> Result<Option<(Candidate, Gain)>> {
    let sort = |all: &mut [(Candidate, Gain)]| all.sort_by(|a, b| b.1.merit().total_cmp(&a.1.merit()));
    sort(results);
    for (candidate, gain) in results.iter_mut().take_while(|it| it.1.merit() > 0.0) {
        if gain.speedup.is_some_and(|it| it.low < BEYOND_LUCK) {
            match time(candidate)? {
                Some(again) => *gain = again,
                None => untried.push(format!("a second timing to {}", candidate.title)),
            }
        }
        if gain.merit() > 0.0 {
            break;
        }
    }
    let first = results.iter().find(|it| it.1.merit() > 0.0).cloned();
    sort(results);
    let winners = results.iter().filter(|it| it.1.merit() > 0.0).map(|it| &it.0).collect_vec();
    if let Some((_, alone)) = first.as_ref().filter(|_| winners.len() > 1) {
        let all = Candidate::joined(winners);
        match time(&all)? {
            Some(gain) if gain.merit() >= alone.merit() => return Ok(Some((all, gain))),
            Some(_) => {}
            None => untried.push("all the gains together".into()),
        }
    }
    Ok(first)
}

fn unless_cancelled<T>(outcome: Result<T>, job: &Job) -> Result<Option<T>> {
    if job.is_cancelled() { Ok(None) } else { outcome.map(Some) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_win_that_is_not_repeated_gives_way_to_one_that_is() {
        let gain = |low: f64| Gain {
            speedup: Some(Speedup { ratio: low + 0.02, low, high: low + 0.04 }),
            same_output: true,
            result: String::new(),
        };
        let named = |title: &str| Candidate { title: title.into(), ..Candidate::default() };
        let mut results = [(named("real"), gain(1.03)), (named("lucky"), gain(1.06))];
        let again = |it: &Candidate| Ok(Some(gain(if it.title == "real" { 1.02 } else { 0.98 })));
        let (best, measured) = choose(&mut results, &mut Vec::new(), again).unwrap().unwrap();
        assert_eq!((best.title.as_str(), measured.speedup), ("real", gain(1.02).speedup));
        assert_eq!(results[1].1.merit(), 0.0);
    }
}
