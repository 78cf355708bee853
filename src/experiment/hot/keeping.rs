//! Gets the hot traces what they lack, and puts the samples into them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::base::job::{Cancelled, Job};
use crate::base::text::list_some;
use crate::llvm::trust::Recorded;
use crate::model::file;
use crate::model::trace::samples::{SampledFunction, Samples};
use crate::model::trace::{Phase, Trace};
use crate::project::Runs;
use crate::record::command::{Retake, feeding_commands};

/// A trace's name in a folder.
pub type Name = Option<String>;

/// A trace with a smaller share is not recorded again.
pub const WORTH_RETAKING: f64 = 0.005;

pub struct Keeper<'a> {
    pub runs: &'a Runs,
    agrees: bool,
    feeding: OnceLock<Vec<Recorded>>,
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

/// `lvm.c`, or a crate's name.
pub fn title(trace: &Trace) -> String {
    let linked = trace.links.first().map(|link| &link.output);
    let name = linked.or(trace.runs.first().map(|run| &run.module)).map_or("", |it| it);
    name.split(", cgu ").take(1).flat_map(|path| path.rsplit('/').next()).collect()
}

impl<'a> Keeper<'a> {
    pub fn new(runs: &'a Runs, agrees: bool, job: &'a Job) -> Self {
        Self { runs, agrees, feeding: OnceLock::new(), job }
    }

    /// `None` if it has the IR, the locations and the back end already.
    pub fn complete(&self, trace: &Trace) -> Result<Option<Trace>> {
        let has_back_end = trace.runs.iter().any(|run| run.phase == Phase::Codegen);
        let is_whole = trace.recipe.keeps_all_ir() && has_back_end;
        if is_whole
            && trace
                .runs
                .iter()
                .rfind(|run| run.phase != Phase::Codegen)
                .is_none_or(|run| run.has_locations().unwrap_or(false))
        {
            return Ok(None);
        }
        let mut new = self.retake(trace, true, &[])?;
        let steps = |trace: &Trace| trace.runs.iter().map(|run| (run.phase, run.step_count())).collect_vec();
        if steps(&new).starts_with(&steps(trace)) {
            new.checks.clone_from(&trace.checks);
        }
        Ok(Some(new))
    }

    pub fn retake(&self, trace: &Trace, codegen: bool, flags: &[String]) -> Result<Trace> {
        let has_link = trace.runs.iter().any(|run| run.phase == Phase::Link);
        let of_all =
            || self.runs.ask(&self.job.without_progress(), |it, _| Ok(feeding_commands(it, self.agrees)));
        let feeding = match has_link && codegen {
            true if self.feeding.get().is_none() => {
                let all = of_all()?.all.into_iter().flatten().collect();
                &self.feeding.get_or_init(|| all)[..]
            }
            _ => self.feeding.get().map_or(&[][..], |all| all),
        };
        self.job.progress(format!("Recording {} again, with its lines and its back end", title(trace)), None);
        Retake { codegen, flags, feeding, agrees: self.agrees, job: self.job }.record(trace)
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
            let old = self.runs.trace(name.as_deref())?;
            retaken.extend(new.as_ref().map(title));
            gaps.extend(gap.map(|reason| (reason, title(&old))));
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
