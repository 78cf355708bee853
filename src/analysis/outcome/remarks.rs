//! The remarks on a function that one side has more often than the other.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::analysis::functions::Stage;
use crate::ir::demangle::with_brief_names;
use crate::model::pipeline::UnitKind;
use crate::model::trace::Trace;
use crate::model::trace::log::{Remark, RemarkKind};

#[derive(Serialize)]
pub struct DifferingRemark {
    #[serde(skip)]
    pub side: usize,
    pub kind: RemarkKind,
    pub pass: String,
    pub message: String,
    /// How many more of them its side has.
    pub count: u64,
}

impl DifferingRemark {
    /// `inline, missed: 'f' not inlined into 'g' (2×)`.
    pub fn text(&self) -> String {
        let times = if self.count > 1 { format!(" ({}×)", self.count) } else { String::new() };
        format!("{}, {}: {}{times}", self.pass, self.kind.name(), self.message)
    }
}

/// Each side lists the function's stages with their traces. The vectorisers' and the inliner's come first.
pub fn differing_remarks(sides: [&[(&Trace, &Stage)]; 2]) -> Result<Vec<DifferingRemark>> {
    let mut found: BTreeMap<(u8, String, String), [Vec<Remark>; 2]> = BTreeMap::new();
    for (side, (trace, stage)) in
        [0, 1].into_iter().flat_map(|side| sides[side].iter().map(move |it| (side, it)))
    {
        let Some(run) = trace.runs.get(stage.module.run) else { continue };
        let has_it = |index: u32| {
            let unit = run.steps.get(index as usize).map(|step| &run.units[step.unit as usize]);
            unit.is_some_and(|unit| unit.kind == UnitKind::Module || unit.functions.contains(&stage.symbol))
        };
        let remarks = run.log.entries_of(has_it)?.into_iter().flat_map(|entry| entry.remarks);
        for remark in remarks.filter(|remark| remark.function == stage.symbol) {
            found.entry(key(&remark)).or_default()[side].push(remark);
        }
    }
    let differing = found.into_values().filter(|[left, right]| left.len() != right.len()).map(|both| {
        let side = usize::from(both[1].len() > both[0].len());
        let (remark, count) = (&both[side][0], (both[side].len() - both[1 - side].len()) as u64);
        DifferingRemark { side, kind: remark.kind, pass: remark.pass.clone(), message: words(remark), count }
    });
    Ok(differing.collect())
}

fn words(remark: &Remark) -> String {
    with_brief_names(remark.message.split(" at callsite ").next().unwrap_or_default().trim_end())
}

/// Costs differ between any two compilers, so they are no part of it.
fn key(remark: &Remark) -> (u8, String, String) {
    let rank = match (&*remark.pass, remark.kind) {
        ("loop-vectorize", _) => 0,
        ("inline" | "always-inline", _) => 1,
        (_, RemarkKind::Passed) => 2,
        _ => 3,
    };
    (rank, remark.pass.clone(), words(remark).split("cost").next().unwrap_or_default().into())
}
