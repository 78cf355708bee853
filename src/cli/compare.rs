//! `passlens compare`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::styling::{AnsiColor, Style};
use serde_json::{Value, json};

use super::output::{Terminal, Verdict};
use super::patch::Printer;
use super::steps::step_json;
use crate::analysis::compare::pairing::{counterpart, pair_runs};
use crate::analysis::compare::pipelines::{Line, Mark, Row, own_parameters};
use crate::analysis::compare::{Comparison, Difference, SIDES, entity_name, run_name};
use crate::analysis::step_diff::{CONTEXT, Fate};
use crate::base::text::{count, number};
use crate::model::file;
use crate::model::pipeline::{NodeKind, Pipeline};
use crate::model::store::EntityKind;
use crate::model::trace::Trace;

const CONTEXT_ROWS: usize = 2;
const LISTED_FUNCTIONS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The trace to start from
    left: PathBuf,
    /// The trace to compare with it. The same trace again compares two of its runs
    right: PathBuf,
    /// Only this run of the left trace, counted from 1
    #[arg(long, value_name = "N")]
    left_run: Option<usize>,
    /// Only this run of the right trace, counted from 1
    #[arg(long, value_name = "N")]
    right_run: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let left = file::open(&args.left)?;
    let is_one_trace =
        args.left.canonicalize().is_ok_and(|path| args.right.canonicalize().ok() == Some(path));
    let right = if is_one_trace { None } else { Some(file::open(&args.right)?) };
    let traces = [&left, right.as_ref().unwrap_or(&left)];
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
    let pairs = match chosen {
        [Some(left), Some(right)] => vec![[left, right]],
        [Some(left), None] => vec![[left, partner(0, left)]],
        [None, Some(right)] => vec![[partner(1, right), right]],
        [None, None] if is_one_trace => vec![[0, partner(0, 0)]],
        [None, None] => pair_runs(traces),
    };
    let is_whole = chosen == [None; 2] && !is_one_trace;
    let unpaired = [0, 1].map(|side| {
        let is_left_over = |run: &usize| is_whole && pairs.iter().all(|pair| pair[side] != *run);
        (0..traces[side].runs.len()).filter(is_left_over).collect::<Vec<_>>()
    });
    let comparisons = pairs.iter().map(|&runs| Comparison::new(traces, runs)).collect::<Result<Vec<_>>>()?;
    let differs = comparisons.iter().any(Comparison::differs) || unpaired.iter().any(|runs| !runs.is_empty());
    if args.json {
        let first = comparisons.iter().find_map(|comparison| comparison.differences.first());
        let numbers = |side: usize| unpaired[side].iter().map(|run| run + 1).collect::<Vec<_>>();
        out.json(&json!({
            "first_difference": first.map(|first| difference_json(traces, first)),
            "differs": differs,
            "pairs": comparisons.iter().map(|comparison| pair_json(traces, comparison)).collect::<Vec<_>>(),
            "unpaired_runs": {"left": numbers(0), "right": numbers(1)},
        }))?;
    } else {
        for (index, comparison) in comparisons.iter().enumerate() {
            out.raw(if index > 0 { "\n\n" } else { "" })?;
            print(traces, comparison, out)?;
        }
        for (side, run) in
            [0, 1].into_iter().flat_map(|side| unpaired[side].iter().map(move |&run| (side, run)))
        {
            out.line(&format!(
                "\nOnly on the {}: run {}, {}",
                SIDES[side],
                run + 1,
                traces[side].runs[run].title()
            ))?;
        }
    }
    Ok(if differs { Verdict::Faulty } else { Verdict::Fine })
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

fn heading(text: &str, out: &mut Terminal) -> Result<()> {
    out.raw(&format!("\n{}\n", out.paint(text, Style::new().bold())))
}

fn print(traces: [&Trace; 2], comparison: &Comparison, out: &mut Terminal) -> Result<()> {
    for (side, &run) in comparison.runs.iter().enumerate() {
        out.line(&format!("{:<5}  run {}: {}", SIDES[side], run + 1, run_name(traces[side], run)))?;
    }
    let alignment = &comparison.pipelines;
    heading(&alignment.summary(), out)?;
    for line in alignment.lines(CONTEXT_ROWS, |_| false).into_iter().filter(|_| alignment.differs()) {
        let (text, style) = match line {
            Line::Fold(rows) => (format!("  … {}", alignment.fold_text(rows)), Style::new().dimmed()),
            Line::Row(row) => row_text(pipelines(traces, comparison), &alignment.rows[row]),
        };
        out.raw(&(out.paint(&text, style) + "\n"))?;
    }
    comparison.notes(traces).iter().try_for_each(|note| out.line(&format!("\n{note}")))?;
    heading(&comparison.summary(), out)?;
    let Some((first, later)) = comparison.differences.split_first() else { return Ok(()) };
    first.caveat().iter().try_for_each(|caveat| out.line(caveat))?;
    for (side, name) in SIDES.iter().enumerate() {
        out.line(&format!("  {name:<5}  {}", first.step_text(traces, side)))?;
    }
    let diff = comparison.diff(traces, first)?;
    if diff.fate != Fate::NotRecorded && diff.has_news() {
        out.raw(&format!(
            "\n{}",
            Printer { colour: out.colour, demangle: false, context: CONTEXT }.patch(&diff)
        ))?;
    }
    if !later.is_empty() {
        heading(&format!("Later, {}:", count(later.len(), "other function")), out)?;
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

fn row_text(pipelines: [&Pipeline; 2], row: &Row) -> (String, Style) {
    let side = usize::from(row.nodes[1].is_some());
    let Some(id) = row.nodes[side] else { return Default::default() };
    let (pipeline, node) = (pipelines[side], pipelines[side].node(id));
    let indent = "  ".repeat(pipeline.ancestors(id).count());
    let mut text = format!(
        "{} {indent}{}{}",
        row.mark.sign(),
        if row.kind == NodeKind::Site { "◇ " } else { "" },
        node.name
    );
    if let (Mark::Changed, Some(old)) = (row.mark, row.nodes[0].map(|id| pipelines[0].node(id))) {
        text += &format!("  <{}> → <{}>", own_parameters(old, node), own_parameters(node, old));
    }
    if node.origin.kind.is_added() {
        text += &format!("  [{} {}]", node.origin.kind.name(), node.origin.name);
    }
    let colour = match row.mark {
        Mark::Same => return (text, Style::new()),
        Mark::Removed => AnsiColor::Red,
        Mark::Added => AnsiColor::Green,
        Mark::Changed => AnsiColor::Yellow,
    };
    (text, colour.on_default())
}
