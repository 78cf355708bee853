//! Finds by trials which difference between two builds makes each of their changes.

mod because;
mod gate;
mod loop_costs;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::trials::Options;
use crate::analysis::outcome::{Change, differences};
use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::project::functions::Compared;
pub use gate::against;

/// Besides the gravest change of each file, so many of the first are tried.
const TRIED: usize = 20;
const BUDGET: Duration = Duration::from_secs(120);

/// Without `options`, it runs no compiler. It still tells how the builds differ, and what their loops cost.
pub fn explain(compared: &mut Compared, options: Option<Options>, job: &Job) -> Result<()> {
    let files = |change: &Change| {
        Some([0, 1].map(|side| change.sides[side].as_ref().map(|it| it.first().module.clone())))
            .filter(|it| it.iter().all(Option::is_some))
    };
    let key = |index: &usize| {
        files(&compared.outcome.changes[*index])
            .map(|it| it.map(|module| module.map(|it| (it.trace.clone(), it.run))))
    };
    let by_file = compared
        .outcome
        .changes
        .iter()
        .positions(Change::has_steps)
        .into_group_map_by(key)
        .into_values()
        .sorted()
        .collect_vec();
    let (started, budget) =
        (Instant::now(), options.and_then(|it| it.budget).map_or(BUDGET, Duration::from_secs));
    let limited = job.also_cancelled_if(move || started.elapsed() > budget);
    let mut untried = Vec::new();
    for (done, indices) in by_file.iter().enumerate() {
        let Some([Some(left), Some(right)]) = files(&compared.outcome.changes[indices[0]]) else { continue };
        job.progress(format!("Comparing {}", right.unit()), Some(done as f32 / by_file.len() as f32));
        let traces = [
            compared.runs[0].trace_as_recorded(left.trace.as_deref())?,
            compared.runs[1].trace_as_recorded(right.trace.as_deref())?,
        ];
        let (Some(old), Some(new)) = (traces[0].runs.get(left.run), traces[1].runs.get(right.run)) else {
            continue;
        };
        let found = differences([(&traces[0], old), (&traces[1], new)])?;
        loop_costs::add(compared, indices, job)?;
        for &index in indices {
            let change = &mut compared.outcome.changes[index];
            if let [only] = &found[..] {
                change.because = vec![only.clone()];
            }
            if index < TRIED || index == indices[0] {
                because::add_notes(change, &compared.runs, job)?;
                let tried = options
                    .filter(|_| !found.is_empty())
                    .map(|it| because::find(change, &compared.runs, &found, it.trust, &limited));
                ensure!(!job.is_cancelled(), Cancelled);
                let reason = |error: anyhow::Error| match limited.is_cancelled() {
                    true => format!(
                        "the trials ran out of their {} s. --budget gives them more",
                        budget.as_secs()
                    ),
                    false => format!("{error:#}"),
                };
                untried.extend(tried.and_then(Result::err).map(reason));
            }
        }
        compared.outcome.differences.extend(found);
    }
    if let Some((traces, runs)) = compared
        .sample()?
        .filter(|(it, _)| compared.outcome.differences.is_empty() && it[0].is_light() == it[1].is_light())
    {
        compared.outcome.differences =
            differences([0, 1].map(|side| (&*traces[side], &traces[side].runs[runs[side]])))?;
    }
    let outcome = &mut compared.outcome;
    outcome.differences =
        outcome.differences.drain(..).unique_by(|it| (it.kind, it.left.clone(), it.right.clone())).collect();
    outcome.sort();
    let reasons = untried.into_iter().counts().into_iter().sorted();
    outcome.not_covered.extend(reasons.map(|(reason, times)| {
        format!("No cause was tested for {}: {}.", count(times, "function"), reason.trim_end_matches('.'))
    }));
    Ok(())
}
