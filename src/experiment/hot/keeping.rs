//! Gets the hot traces what they lack, and puts the samples into them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::base::job::{Cancelled, Job};
use crate::base::text::list_some;
use crate::model::file;
use crate::model::trace::samples::{SampledFunction, Samples};
use crate::model::trace::{Phase, Trace};
use crate::project::{Retaker, Runs};

/// A trace's name in a folder.
pub type Name = Option<String>;

/// A trace with a smaller share is not recorded again.
pub const WORTH_RETAKING: f64 = 0.005;

pub struct Keeper<'a> {
    pub runs: &'a Runs,
    pub retaker: Retaker<'a>,
    pub job: &'a Job,
}

/// What a profile has for one trace.
#[derive(Default)]
pub struct Update {
    /// To take the place of the old one.
    pub retaken: Option<Trace>,
    pub functions: Vec<SampledFunction>,
    /// Why it lacks lines or instructions.
    pub gap: Option<String>,
}

impl<'a> Keeper<'a> {
    pub fn new(runs: &'a Runs, agrees: bool, job: &'a Job) -> Self {
        Self { runs, retaker: Retaker::new(runs, agrees, job), job }
    }

    /// `None` if it has the IR, the locations and the back end already.
    pub fn complete(&self, trace: &Trace) -> Result<Option<Trace>> {
        if trace.is_light() {
            return self.retaker.steps_of(trace, &[]).map(Some);
        }
        let has_back_end = trace.runs.iter().any(|run| run.phase == Phase::Codegen);
        let is_whole = trace.recipe.keeps_all_ir() && has_back_end;
        if is_whole
            && trace
                .runs
                .iter()
                .rfind(|run| run.is_optimiser())
                .is_none_or(|run| run.has_locations().unwrap_or(false))
        {
            return Ok(None);
        }
        let mut new = self.retaker.retake(trace, true, &[])?;
        let steps = |trace: &Trace| trace.runs.iter().map(|run| (run.phase, run.step_count())).collect_vec();
        if steps(&new).starts_with(&steps(trace)) {
            new.checks.clone_from(&trace.checks);
        }
        Ok(Some(new))
    }

    /// `stale` are the traces that have an earlier profile's samples. Returns the traces, those that were made again,
    /// and sentences on those that could not be.
    pub fn keep(
        &self,
        mut updates: BTreeMap<Name, Update>,
        stale: Vec<Name>,
        whole: &Samples,
    ) -> Result<(Runs, Vec<String>, Vec<String>)> {
        ensure!(!self.job.is_cancelled(), Cancelled);
        self.job.progress("Keeping the samples with the traces", None);
        stale.into_iter().for_each(|name| _ = updates.entry(name).or_default());
        let (mut runs, mut retaken, mut gaps) = (self.runs.clone(), Vec::new(), Vec::new());
        for (name, Update { retaken: new, functions, gap }) in updates {
            let old = self.runs.trace_as_recorded(name.as_deref())?;
            retaken.extend(new.as_ref().map(Trace::title));
            gaps.extend(gap.map(|reason| (reason, old.title())));
            let samples = (!functions.is_empty()).then(|| Samples { functions, ..whole.clone() });
            let trace = Trace { samples, ..new.unwrap_or_else(|| Arc::unwrap_or_clone(old)) };
            match (self.runs, name) {
                (Runs::Folder(folder), Some(name)) => {
                    file::save_again(&trace, &folder.join(name)).context("cannot keep the samples")?
                }
                _ => runs = Runs::Trace(trace.into()),
            }
        }
        let by_reason = gaps.into_iter().into_group_map().into_iter().sorted();
        let sentence = |(reason, titles): (String, Vec<String>)| {
            format!(
                "The samples of {} are on whole functions only: {}.",
                list_some(&titles, 3),
                reason.trim_end_matches('.')
            )
        };
        Ok((runs, retaken.into_iter().unique().collect(), by_reason.map(sentence).collect()))
    }
}
