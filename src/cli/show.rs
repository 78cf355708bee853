//! `passlens show`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::styling::Style;
use serde_json::json;

use super::output::{Terminal, Verdict};
use super::patch::Printer;
use super::steps::{named_functions, step_json};
use crate::ir::diff::Mode;
use crate::ir::step_diff::{CONTEXT, EntityDiff, Fate, changed_entities};
use crate::pipeline::OriginKind;
use crate::trace::store::Side;
use crate::trace::{StepRef, Trace, file};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step's number, as `passlens steps` lists it
    #[arg(long, value_name = "N")]
    step: u32,
    /// Only this function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Print the IR before the step instead of a diff
    #[arg(long, conflicts_with_all = ["after", "ignore_renumbering", "context"])]
    before: bool,
    /// Print the IR after the step instead of a diff
    #[arg(long, conflicts_with_all = ["ignore_renumbering", "context"])]
    after: bool,
    /// Leave out lines in which values and blocks were only renumbered. `patch` cannot apply the result
    #[arg(short = 'q', long)]
    ignore_renumbering: bool,
    /// Unchanged lines around each change in a function
    #[arg(long, value_name = "LINES", default_value_t = CONTEXT)]
    context: usize,
    /// Spell out Rust and C++ symbols. The result is no longer LLVM's text
    #[arg(long)]
    demangle: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = file::open(&args.trace)?;
    let step = numbered_step(&trace, args.step)?;
    let functions = args.function.as_ref().map(|name| named_functions(&trace, name)).transpose()?;
    let functions: Vec<String> = functions.into_iter().flatten().collect();
    let printer =
        Printer { colour: out.colour && !args.json, demangle: args.demangle, context: args.context };
    match (args.before, args.after) {
        (true, _) => show_side(&args, step, &functions, Side::Before, printer, out)?,
        (_, true) => show_side(&args, step, &functions, Side::After, printer, out)?,
        _ => show_diff(&args, step, &functions, printer, out)?,
    }
    Ok(Verdict::Fine)
}

pub fn numbered_step(trace: &Trace, number: u32) -> Result<StepRef<'_>> {
    trace.numbered_step(number)
}

fn show_side(
    args: &Args,
    step: StepRef,
    functions: &[String],
    side: Side,
    printer: Printer,
    out: &mut Terminal,
) -> Result<()> {
    let text = step.text(functions, side)?;
    let when = if side == Side::Before { "before" } else { "after" };
    let subject = args.function.clone().unwrap_or_else(|| step.unit_name());
    ensure!(!text.is_empty(), "{subject} does not exist {when} step {}", step.number);
    if args.json {
        return out.json(&json!({"step": step_json(step), "side": when, "text": printer.listing(&text)}));
    }
    out.raw(&printer.listing(&text))
}

fn show_diff(
    args: &Args,
    step: StepRef,
    functions: &[String],
    printer: Printer,
    out: &mut Terminal,
) -> Result<()> {
    let mode = if args.ignore_renumbering { Mode::Quiet } else { Mode::Exact };
    if !args.json {
        out.raw(&(out.paint(&heading(step), Style::new().bold()) + "\n"))?;
    }
    let (mut fates, mut changes) = (Vec::new(), Vec::new());
    for entity in changed_entities(step, functions) {
        let change = EntityDiff::read(step, entity, mode)?;
        if !change.has_news() {
            continue;
        }
        fates.push(change.fate);
        if args.json {
            let diff = (change.fate != Fate::NotRecorded).then(|| printer.patch(&change));
            changes.push(
                json!({"kind": entity.kind, "name": entity.name, "fate": change.fate.name(), "diff": diff}),
            );
        } else if change.fate == Fate::NotRecorded {
            out.line(&format!("Changed, but not recorded: {}", change.title()))?;
        } else {
            out.raw(&printer.patch(&change))?;
        }
    }
    ensure!(
        fates.is_empty() || fates.iter().any(|&fate| fate != Fate::NotRecorded),
        "the IR that step {} changed was not recorded: see --no-ir and --only-function",
        step.number
    );
    if args.json {
        out.json(&json!({"step": step_json(step), "changes": changes}))
    } else if fates.is_empty() {
        out.line(step.why_no_diff(!functions.is_empty()))
    } else {
        Ok(())
    }
}

/// `patch` passes over a line that is no part of a diff.
fn heading(step: StepRef) -> String {
    let origin = match step.origin() {
        origin if origin.kind == OriginKind::Llvm => String::new(),
        origin => format!(", from {} {}", origin.kind.name(), origin.name),
    };
    format!("Step {}: {}{origin}", step.number, step.title())
}
