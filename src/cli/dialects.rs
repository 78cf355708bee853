//! `passlens profile --dialects`

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;

use super::output::{Terminal, with_progress};
use crate::analysis::dialects::{AS_PRINTED, Census};
use crate::base::table::{Column, Table};
use crate::base::text::{list_some, number};
use crate::model::pipeline::NodeId;
use crate::model::trace::{StepRef, Trace};

pub fn show(trace: &Trace, chosen: Option<usize>, as_json: bool, out: &mut Terminal) -> Result<()> {
    let chosen = chosen.map(|number| trace.numbered_run(number)).transpose()?;
    let runs = (0..trace.runs.len())
        .filter(|&run| trace.runs[run].is_mlir() && chosen.is_none_or(|it| it == run))
        .collect_vec();
    ensure!(!runs.is_empty(), "there is no run of MLIR, so there are no dialects");
    let all: Vec<Census> =
        with_progress(|job| runs.iter().map(|&run| Census::of(&trace.runs[run], job)).collect())?;
    if as_json {
        let of_run = |(&run, census): (&usize, &Census)| json!({"run": run + 1, "first_step": trace.first_step_of(run), "dialects": census.dialects, "input": census.counts[0], "after_steps": census.counts[1..]});
        return out.json(
            &json!({"runs": runs.iter().zip(&all).map(of_run).collect_vec(), "not_covered": [AS_PRINTED]}),
        );
    }
    for (&run, census) in runs.iter().zip(&all) {
        if trace.runs.len() > 1 {
            out.line(&format!("{}:", trace.runs[run].title()))?;
        }
        let table = table(trace, run, census);
        let (heading, mut lines) = table.lines();
        out.heading(&heading)?;
        lines.try_for_each(|line| out.line(&line))?;
    }
    out.not_covered(&[AS_PRINTED.into()])
}

/// A row for each pass or list at the top that changed a count.
fn table(trace: &Trace, run: usize, census: &Census) -> Table {
    let pipeline = &trace.runs[run].pipeline;
    let top = |step: &StepRef| {
        std::iter::once(step.node)
            .chain(pipeline.ancestors(step.node))
            .filter(|id| *id != NodeId::ROOT)
            .last()
    };
    let steps = trace
        .steps_of(run)
        .filter(|step| top(step).is_none_or(|id| !pipeline.node(id).is_run_by_pass()))
        .collect_vec();
    let stages = steps.chunk_by(|a, b| top(a) == top(b)).map(|stage| {
        let (last, passes) =
            (stage[stage.len() - 1], stage.iter().map(|step| &step.pass().name).unique().collect_vec());
        (last.number.to_string(), &census.counts[last.index + 1], list_some(&passes, 3))
    });
    let rows = std::iter::once((String::new(), &census.counts[0], "the input".into()))
        .chain(stages)
        .dedup_by(|a, b| a.1 == b.1);
    let cell = |&count: &u32| if count == 0 { String::new() } else { number(count) };
    let columns =
        std::iter::once("step").chain(census.dialects.iter().map(String::as_str)).map(Column::numbers);
    let cells = rows.map(|(step, counts, passes)| {
        std::iter::once(step).chain(counts.iter().map(cell)).chain([passes]).collect_vec()
    });
    Table::new(columns.chain([Column::text("after")]), cells)
}
