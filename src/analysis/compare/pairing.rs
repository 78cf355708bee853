//! Chooses which runs of two traces to compare.

use std::cmp::Reverse;

use crate::model::trace::{Run, Trace};

fn kinship(a: &Run, b: &Run) -> [bool; 5] {
    [a.module == b.module, a.phase == b.phase, a.target == b.target, a.lto == b.lto, a.driver == b.driver]
}

/// The run of `trace` that is most like `run`, and is not that very run.
pub fn counterpart(run: &Run, trace: &Trace) -> Option<usize> {
    let others = trace.runs.iter().enumerate().filter(|(_, other)| !std::ptr::eq(*other, run));
    others.min_by_key(|(_, other)| Reverse(kinship(run, other))).map(|(index, _)| index)
}

/// Pairs the runs that are most alike first. Some are left over if one trace has more.
pub fn pair_runs([left, right]: [&Trace; 2]) -> Vec<[usize; 2]> {
    let all = (0..left.runs.len()).flat_map(|old| (0..right.runs.len()).map(move |new| [old, new]));
    let mut candidates: Vec<[usize; 2]> = all.collect();
    candidates.sort_by_cached_key(|&[old, new]| Reverse(kinship(&left.runs[old], &right.runs[new])));
    let mut is_free = [left, right].map(|trace| vec![true; trace.runs.len()]);
    candidates.retain(|&[old, new]| {
        let is_taken = is_free[0][old] && is_free[1][new];
        if is_taken {
            (is_free[0][old], is_free[1][new]) = (false, false);
        }
        is_taken
    });
    candidates.sort_unstable();
    candidates
}
