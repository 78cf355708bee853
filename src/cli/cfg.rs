//! `passlens cfg`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::output::{Terminal, Verdict};
use super::steps::{named_functions, open_at, step_json};
use crate::analysis::cfg::{Graph, export, functions_of};
use crate::base::text::list_some;
use crate::ir::side::Side;
use crate::model::trace::{StepRef, Trace};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step's number, as `passlens steps` lists it
    #[arg(long, value_name = "N")]
    step: u32,
    /// Mangled or demangled [default: the one that the step changed, else the one that it ran on]
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Only the graph before the step, instead of both sides with the changes marked
    #[arg(long, conflicts_with = "after")]
    before: bool,
    /// Only the graph after the step
    #[arg(long)]
    after: bool,
    /// How to write the graph
    #[arg(long, value_enum, default_value = "dot", conflicts_with = "json")]
    format: Format,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For Graphviz, with every instruction
    Dot,
    /// A picture, laid out as in the window
    Svg,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = open_at(&args.trace, &[args.step], args.function.as_deref())?;
    let step = trace.numbered_step(args.step)?;
    step.ensure_llvm_ir("`cfg`")?;
    let function = function(&trace, step, args.function.as_deref())?;
    let (side, when) = match (args.before, args.after) {
        (true, _) => (Some(Side::Before), "before"),
        (_, true) => (Some(Side::After), "after"),
        _ => (None, "at"),
    };
    side.map(|side| step.ensure_reached(side)).transpose()?;
    let graph = Graph::read(step, &function, side)?;
    ensure!(!graph.blocks.is_empty(), "{function} has no body {when} step {}", step.number);
    let title = format!("@{function} {when} step {}, {}: {}", step.number, step.pass().name, graph.summary());
    match args.format {
        _ if args.json => {
            let mut report = export::json(&graph);
            report["step"] = serde_json::to_value(step_json(step))?;
            report["function"] = function.into();
            out.json(&report)?;
        }
        Format::Dot => out.raw(&export::dot(&graph, &title))?,
        Format::Svg => out.raw(&export::svg(&graph, &title))?,
    }
    Ok(Verdict::Fine)
}

fn function(trace: &Trace, step: StepRef, named: Option<&str>) -> Result<String> {
    let candidates: Vec<String> = match named {
        Some(name) => named_functions(trace, name)?.into_iter().collect(),
        None => {
            let [changed, others] = functions_of(step);
            if changed.is_empty() { others } else { changed }.into_iter().map(String::from).collect()
        }
    };
    match &candidates[..] {
        [] => bail!("step {} ran on no function with a body", step.number),
        [only] => Ok(only.clone()),
        several => bail!("choose one of these with --function: {}", list_some(several, 8)),
    }
}
