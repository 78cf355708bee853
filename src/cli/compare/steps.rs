//! Two traces' pipelines, and the steps after which their IR first differs.

use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::builder::styling::{AnsiColor, Style};
use serde_json::{Value, json};

use super::Args;
use crate::analysis::compare::pairing::{counterpart, pair_runs};
use crate::analysis::compare::pipelines::{Line, Mark, Row};
use crate::analysis::compare::{Comparison, Difference, SIDES, entity_name, run_name};
use crate::base::text::{count, number};
use crate::cli::output::Terminal;
use crate::cli::steps::step_json;
use crate::model::pipeline::Pipeline;
use crate::model::store::EntityKind;
use crate::model::trace::Trace;

const CONTEXT_ROWS: usize = 2;
const LISTED_FUNCTIONS: usize = 10;

/// The runs that are compared with each other, and those that are left over.
pub struct Pairs {
    pub traces: [Arc<Trace>; 2],
    pub runs: Vec<[usize; 2]>,
    pub unpaired: [Vec<usize>; 2],
}

impl Pairs {
    pub fn of_traces(both: [Arc<Trace>; 2], args: &Args) -> Result<Self> {
        let (traces, is_one_trace) = ([&*both[0], &*both[1]], Arc::ptr_eq(&both[0], &both[1]));
        for (trace, path) in traces.iter().zip([&args.left, &args.right]) {
            ensure!(
                !trace.runs.is_empty(),
                "{} holds no run of a pipeline; `passlens elf` compares objects",
                path.display()
            );
        }
        let chosen = [chosen_run(traces[0], args.left_run, 0)?, chosen_run(traces[1], args.right_run, 1)?];
        let partner =
            |side: usize, run: usize| counterpart(&traces[side].runs[run], traces[1 - side]).unwrap_or(run);
        let runs = match chosen {
            [Some(left), Some(right)] => vec![[left, right]],
            [Some(left), None] => vec![[left, partner(0, left)]],
            [None, Some(right)] => vec![[partner(1, right), right]],
            [None, None] if is_one_trace => vec![[0, partner(0, 0)]],
            [None, None] => pair_runs(traces),
        };
        let is_whole = chosen == [None; 2] && !is_one_trace;
        let unpaired = [0, 1].map(|side| {
            let is_left_over = |run: &usize| is_whole && runs.iter().all(|pair| pair[side] != *run);
            (0..traces[side].runs.len()).filter(is_left_over).collect()
        });
        Ok(Self { traces: both, runs, unpaired })
    }

    fn traces(&self) -> [&Trace; 2] {
        [&self.traces[0], &self.traces[1]]
    }

    pub fn compare(&self) -> Result<Vec<Comparison>> {
        self.runs.iter().map(|&runs| Comparison::new(self.traces(), runs)).collect()
    }

    pub fn json(&self, comparisons: &[Comparison]) -> Value {
        let first = comparisons.iter().find_map(|comparison| comparison.differences.first());
        let numbers = |side: usize| self.unpaired[side].iter().map(|run| run + 1).collect::<Vec<_>>();
        json!({
            "first_difference": first.map(|first| difference_json(self.traces(), first)),
            "pairs": comparisons.iter().map(|comparison| pair_json(self.traces(), comparison)).collect::<Vec<_>>(),
            "unpaired_runs": {"left": numbers(0), "right": numbers(1)},
        })
    }

    pub fn print(&self, comparisons: &[Comparison], args: &Args, out: &mut Terminal) -> Result<()> {
        for comparison in comparisons {
            out.line("")?;
            print(self.traces(), comparison, args, out)?;
        }
        for (side, run) in
            [0, 1].into_iter().flat_map(|side| self.unpaired[side].iter().map(move |&run| (side, run)))
        {
            out.line(&format!(
                "\nOnly on the {}: run {}, {}",
                SIDES[side],
                run + 1,
                self.traces[side].runs[run].title()
            ))?;
        }
        Ok(())
    }
}

fn chosen_run(trace: &Trace, run: Option<usize>, side: usize) -> Result<Option<usize>> {
    let Some(run) = run else { return Ok(None) };
    let titles = (1..).zip(&trace.runs).map(|(number, run)| format!("\n  {number}  {}", run.title()));
    let side = SIDES[side];
    ensure!(
        (1..=trace.runs.len()).contains(&run),
        "the {side} trace has no run {run}; it has{}",
        titles.collect::<String>()
    );
    Ok(Some(run - 1))
}

fn pipelines<'a>(traces: [&'a Trace; 2], comparison: &Comparison) -> [&'a Pipeline; 2] {
    [0, 1].map(|side| &traces[side].runs[comparison.runs[side]].pipeline)
}

fn difference_json(traces: [&Trace; 2], difference: &Difference) -> Value {
    let step = |side: usize| traces[side].step(difference.steps[side]?).map(step_json);
    let entity = &difference.entity;
    json!({
        "function": matches!(entity.kind, EntityKind::Function | EntityKind::MachineFunction | EntityKind::Loop).then_some(&entity.name),
        "left": step(0),
        "right": step(1),
        "entity": entity,
        "only_on": difference.only_on.map(|side| SIDES[side]),
        "basis": difference.basis,
    })
}

fn pair_json(traces: [&Trace; 2], comparison: &Comparison) -> Value {
    let pipelines = pipelines(traces, comparison);
    let row_json = |row: &Row| {
        let node = |side: usize| {
            let (id, pipeline) = (row.nodes[side]?, pipelines[side]);
            let node = pipeline.node(id);
            let site = pipeline.site_of(id).map(|site| &pipeline.node(site).name);
            Some(
                json!({"id": id, "name": node.name, "parameters": node.parameters, "origin": node.origin, "extension_point": site}),
            )
        };
        json!({"change": row.mark.name(), "kind": row.kind, "left": node(0), "right": node(1)})
    };
    let brief = |difference: &Difference| json!({"function": difference.entity.name, "left": difference.steps[0], "right": difference.steps[1]});
    let functions = comparison.differences.iter().filter(|difference| difference.is_definition);
    json!({
        "left_run": comparison.runs[0] + 1,
        "right_run": comparison.runs[1] + 1,
        "pipeline": comparison.pipelines.rows.iter().filter(|row| row.is_difference()).map(row_json).collect::<Vec<_>>(),
        "different_inputs": comparison.inputs,
        "notes": comparison.notes(traces),
        "first_difference": comparison.differences.first().map(|first| difference_json(traces, first)),
        "functions": functions.map(brief).collect::<Vec<_>>(),
    })
}

fn print(traces: [&Trace; 2], comparison: &Comparison, args: &Args, out: &mut Terminal) -> Result<()> {
    for (side, &run) in comparison.runs.iter().enumerate() {
        out.line(&format!("{:<5}  run {}: {}", SIDES[side], run + 1, run_name(traces[side], run)))?;
    }
    let alignment = &comparison.pipelines;
    out.heading(&format!("\n{}", alignment.summary()))?;
    for line in alignment.lines(CONTEXT_ROWS, |_| false).into_iter().filter(|_| alignment.differs()) {
        let (text, style) = match line {
            Line::Fold(rows) => (format!("  … {}", alignment.fold_text(rows)), Style::new().dimmed()),
            Line::Row(row) => {
                (alignment.rows[row].text(pipelines(traces, comparison)), style(alignment.rows[row].mark))
            }
        };
        out.raw(&(out.paint(&text, style) + "\n"))?;
    }
    comparison.notes(traces).iter().try_for_each(|note| out.line(&format!("\n{note}")))?;
    out.heading(&format!("\n{}", comparison.summary()))?;
    let Some((first, later)) = comparison.differences.split_first() else { return Ok(()) };
    first.caveat().iter().try_for_each(|caveat| out.line(caveat))?;
    for (side, name) in SIDES.iter().enumerate() {
        out.line(&format!("  {name:<5}  {}", first.step_text(traces, side)))?;
    }
    args.print_diff(&comparison.diff(traces, first, args.display)?, out)?;
    if !later.is_empty() {
        out.heading(&format!("\nLater, {}:", count(later.len(), "other function")))?;
    }
    for difference in later.iter().take(LISTED_FUNCTIONS) {
        let (side, name) = (difference.leading_side(traces), entity_name(&difference.entity));
        out.line(&format!("  {name:<24} {:<5}  {}", SIDES[side], difference.step_text(traces, side)))?;
    }
    if later.len() > LISTED_FUNCTIONS {
        out.line(&format!("  and {} more, which --json lists", number(later.len() - LISTED_FUNCTIONS)))?;
    }
    Ok(())
}

fn style(mark: Mark) -> Style {
    match mark {
        Mark::Same => Style::new(),
        Mark::Removed => AnsiColor::Red.on_default(),
        Mark::Added => AnsiColor::Green.on_default(),
        Mark::Changed | Mark::Skipped(_) => AnsiColor::Yellow.on_default(),
    }
}
