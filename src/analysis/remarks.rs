//! Chooses among a trace's remarks, and words them.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::base::text;
use crate::model::trace::log::{AppliedPattern, Remark, RemarkKind, StepLog};
use crate::model::trace::{StepRef, Trace};

impl RemarkKind {
    pub const ALL: [Self; 3] = [Self::Passed, Self::Missed, Self::Analysis];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Missed => "missed",
            Self::Analysis => "analysis",
        }
    }
}

/// Which remarks to keep. The default keeps all.
#[derive(Default)]
pub struct Query {
    pub kind: Option<RemarkKind>,
    /// Symbols.
    pub functions: Option<BTreeSet<String>>,
    /// Names of the step's pass, or of the remark's own, which can differ.
    pub passes: Option<BTreeSet<String>>,
    /// In lower case. Each must be in the message, the name or the location.
    pub words: Vec<String>,
}

impl Query {
    pub fn words_of(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_lowercase).collect()
    }

    pub fn keeps(&self, step: StepRef, remark: &Remark) -> bool {
        let has_words = || {
            let text = [&*remark.message, &remark.name, &remark.location].join(" ").to_lowercase();
            self.words.iter().all(|word| text.contains(word))
        };
        self.kind.is_none_or(|kind| kind == remark.kind)
            && self.functions.as_ref().is_none_or(|symbols| symbols.contains(&remark.function))
            && (self.passes.as_ref())
                .is_none_or(|names| names.contains(&step.pass().name) || names.contains(&remark.pass))
            && (self.words.is_empty() || has_words())
    }
}

/// A run's index, and that of a page of its log.
pub type Page = (usize, usize);

pub fn pages(trace: &Trace, runs: Range<usize>) -> impl Iterator<Item = Page> {
    let chosen = trace.runs.iter().enumerate().filter(move |(index, _)| runs.contains(index));
    chosen.flat_map(|(index, run)| (0..run.log.pages.len()).map(move |page| (index, page)))
}

/// This reads from disk.
pub fn logs_on(trace: &Trace, (run_index, page): Page) -> Result<Vec<(StepRef<'_>, StepLog)>> {
    let (run, first) = (&trace.runs[run_index], trace.first_step_of(run_index));
    let logs = run.log.page(page).with_context(|| format!("cannot read the remarks of {}", run.module))?;
    // A recording that was cut short can have heard from a step that it does not list.
    let listed = logs.into_iter().filter(|log| (log.step as usize) < run.steps.len());
    Ok(listed
        .map(|log| (StepRef { number: first + log.step, run, run_index, index: log.step as usize }, log))
        .collect())
}

/// Every entry of every run's log, with its step. It holds one page at a time.
pub fn logs(trace: &Trace) -> impl Iterator<Item = Result<(StepRef<'_>, StepLog)>> {
    pages(trace, 0..trace.runs.len()).map(|page| logs_on(trace, page)).flatten_ok()
}

/// `DominatorTreeAnalysis ×3`, in the order of first mention.
pub fn counted(analyses: &[String]) -> Vec<String> {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for name in analyses {
        match counts.iter_mut().find(|(known, _)| known == name) {
            Some((_, times)) => *times += 1,
            None => counts.push((name, 1)),
        }
    }
    let word = |(name, times): (&str, usize)| match times {
        1 => name.into(),
        _ => format!("{name} ×{}", text::number(times)),
    };
    counts.into_iter().map(word).collect()
}

/// `AddOpLowering ×3`, for these functions or for all.
pub fn pattern_counts(log: &StepLog, functions: &[String]) -> Vec<String> {
    let applied = log.patterns.iter().filter(|it| functions.is_empty() || functions.contains(&it.function));
    counted(&applied.map(|it| AppliedPattern::title_of(&it.name)).collect_vec())
}

pub fn why_none(trace: &Trace) -> &'static str {
    match trace.recipe.no_ir {
        true => "A recording made with --no-ir has no remarks or analyses.",
        false if trace.is_only_mlir() => {
            "No remark matches. `passlens show --rewrites` lists the patterns that a step of MLIR applied."
        }
        false if trace.log.is_some() => {
            "No remark matches. A log has only those that the compiler was asked for, as by -Rpass or -Cremark."
        }
        false => "No remark matches.",
    }
}
