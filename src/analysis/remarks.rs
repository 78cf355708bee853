//! Chooses among a trace's remarks, and words them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::base::text;
use crate::model::trace::log::{Remark, RemarkKind, StepLog};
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

/// Every entry of every run's log, with its step. This reads from disk.
pub fn logs(trace: &Trace) -> impl Iterator<Item = Result<(StepRef<'_>, StepLog)>> {
    trace.runs.iter().enumerate().flat_map(move |(run_index, run)| {
        let first = trace.first_step_of(run_index);
        run.log.entries().filter_map(move |log| {
            let log = match log.with_context(|| format!("cannot read the remarks of {}", run.module)) {
                Ok(log) => log,
                Err(error) => return Some(Err(error)),
            };
            // A recording that was cut short can have heard from a step that it does not list.
            let index = Some(log.step as usize).filter(|&index| index < run.steps.len())?;
            Some(Ok((StepRef { number: first + log.step, run, run_index, index }, log)))
        })
    })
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

pub fn why_none(trace: &Trace) -> &'static str {
    match trace.recipe.no_ir {
        true => "A recording made with --no-ir has no remarks or analyses.",
        false if trace.log.is_some() => {
            "No remark matches. A log has only those that the compiler was asked for, as by -Rpass or -Cremark."
        }
        false => "No remark matches.",
    }
}
