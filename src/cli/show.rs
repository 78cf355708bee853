//! `passlens show`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::{Terminal, Verdict};
use super::steps::{named_functions, open_at, step_json};
use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::patch::Printer;
use crate::analysis::remarks::pattern_counts;
use crate::analysis::span::Span;
use crate::analysis::step_diff::{CONTEXT, EntityDiff, Fate, title};
use crate::base::cores;
use crate::ir::diff::Mode;
use crate::ir::side::Side;
use crate::model::store::Entity;
use crate::model::trace::{Outcome, StepRef};

/// So many diffs are made in parallel before any is printed.
const BATCH: usize = 1024;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step's number, as `passlens steps` lists it
    #[arg(long, value_name = "N", required_unless_present = "assembly")]
    step: Option<u32>,
    /// Diff all the steps from --step to this one: from before the earlier to after the later
    #[arg(long, value_name = "N", conflicts_with_all = ["before", "after"])]
    to: Option<u32>,
    /// Only this function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Print the IR before the step instead of a diff
    #[arg(long, group = "side", conflicts_with_all = ["after", "ignore_renumbering", "context"])]
    before: bool,
    /// Print the IR after the step instead of a diff
    #[arg(long, group = "side", conflicts_with_all = ["ignore_renumbering", "context"])]
    after: bool,
    /// With --before or --after, print a function's IR even where it has machine IR
    #[arg(long, requires = "side")]
    ir: bool,
    /// Print the assembly of a trace recorded with --codegen. Of several, --step picks that step's
    #[arg(long, conflicts_with_all = ["to", "side", "ignore_renumbering", "context"])]
    assembly: bool,
    /// List the single rewrites inside the step: MLIR's patterns, or for LLVM what its pass does when it runs again
    #[arg(long, conflicts_with_all = ["to", "side", "assembly"])]
    rewrites: bool,
    /// With --rewrites, run the pass of a trace that you did not record here
    #[arg(long, requires = "rewrites")]
    trust: bool,
    /// Leave out lines in which values, blocks, groups and metadata were only renumbered. `patch` cannot apply the result
    #[arg(short = 'q', long)]
    ignore_renumbering: bool,
    /// Leave out debug records, debug intrinsics and `!dbg`, and their kin in machine IR and assembly
    #[arg(long)]
    hide_debug_info: bool,
    /// Leave out other metadata, such as `!tbaa`
    #[arg(long)]
    hide_metadata: bool,
    /// Spell out attribute groups, and say what a changed one adds and drops
    #[arg(long)]
    attributes: bool,
    /// Give each instruction's file and line in place of `!dbg`, and variables' names in debug records
    #[arg(long)]
    source_lines: bool,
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

impl Args {
    fn filter(&self) -> DisplayFilter {
        DisplayFilter {
            hide_debug_info: self.hide_debug_info,
            hide_metadata: self.hide_metadata,
            spell_attributes: self.attributes,
            source_lines: self.source_lines,
        }
    }
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = match args.step.filter(|_| !args.assembly) {
        Some(step) => open_at(&args.trace, &[step, args.to.unwrap_or(step)], args.function.as_deref())?,
        None => super::output::open_trace(&args.trace)?,
    };
    let step = args.step.map(|number| trace.numbered_step(number)).transpose()?;
    let functions = args.function.as_ref().map(|name| named_functions(&trace, name)).transpose()?;
    let functions: Vec<String> = functions.into_iter().flatten().collect();
    let printer =
        Printer { colour: out.colour && !args.json, demangle: args.demangle, context: args.context };
    let Some(step) = step.filter(|_| !args.assembly) else {
        let run = trace.back_end_run(step)?;
        let text = run.ir.assembly(&functions)?;
        ensure!(
            !text.is_empty(),
            "there is no assembly for {}",
            args.function.as_ref().unwrap_or(&run.module)
        );
        let text = printer.listing(&args.filter().assembly(&text));
        if args.json { out.json(&json!({"run": run.title(), "text": text})) } else { out.raw(&text) }?;
        return Ok(Verdict::Fine);
    };
    if step.run.is_mlir() && args.filter() != DisplayFilter::default() {
        super::output::note(
            "The display filters are for LLVM IR. `passlens blame` tells the source line of each operation.",
        );
    }
    match (args.before, args.after) {
        _ if args.rewrites => super::rewrites::show(&trace, step, &functions, args.trust, args.json, out)?,
        (false, false) if step.outcome == Outcome::Crashed && !args.json && args.to.is_none() => {
            show_diff(&args, Span::new(step, step), &functions, printer, out)?;
            out.findings(&Vec::from_iter(trace.findings_at(step.number).cloned()))?
        }
        (true, _) => show_side(&args, step, &functions, Side::Before, printer, out)?,
        (_, true) => show_side(&args, step, &functions, Side::After, printer, out)?,
        _ => {
            let span = Span::new(step, trace.numbered_step(args.to.unwrap_or(step.number))?);
            show_diff(&args, span, &functions, printer, out)?
        }
    }
    Ok(Verdict::Fine)
}

fn show_side(
    args: &Args,
    step: StepRef,
    functions: &[String],
    side: Side,
    printer: Printer,
    out: &mut Terminal,
) -> Result<()> {
    let text = if args.ir { step.ir_text(functions, side) } else { step.text(functions, side) }?;
    let when = side.name();
    let subject = args.function.clone().unwrap_or_else(|| step.unit_name());
    ensure!(!text.is_empty(), "{subject} does not exist {when} step {}", step.number);
    let text = args.filter().text(text, step, side)?;
    if args.json {
        return out.json(&json!({"step": step_json(step), "side": when, "text": printer.listing(&text)}));
    }
    out.raw(&printer.listing(&text))
}

/// What is left of an entity's diff once a core has made it.
enum Printed {
    Same,
    /// The filters hide all that differs.
    Hidden,
    News {
        fate: Fate,
        notes: Vec<String>,
        patch: Option<String>,
    },
}

impl Printed {
    fn new(change: EntityDiff, printer: Printer) -> Self {
        if !change.has_news() {
            return if change.is_hidden() { Self::Hidden } else { Self::Same };
        }
        let patch = (change.fate != Fate::NotRecorded).then(|| printer.patch(&change));
        Self::News { fate: change.fate, notes: change.diff.notes, patch }
    }
}

fn show_diff(
    args: &Args,
    span: Span,
    functions: &[String],
    printer: Printer,
    out: &mut Terminal,
) -> Result<()> {
    let mode = if args.ignore_renumbering { Mode::Quiet } else { Mode::Exact };
    if !args.json {
        let heading = if span.is_one_step() { heading(span.first) } else { span.title() };
        out.heading(&heading)?;
        let printed = span.first.output().filter(|_| span.is_one_step()).unwrap_or_default();
        printed.lines().try_for_each(|line| out.line(&format!("Printed: {line}")))?;
        if span.is_one_step() && span.first.run.is_mlir() {
            let patterns = pattern_counts(&span.first.run.log.of(span.first.index)?, functions);
            patterns.iter().try_for_each(|pattern| out.line(&format!("Applied: {pattern}")))?;
        }
    }
    let (mut fates, mut changes, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
    let entities = span.entities(functions);
    let print = |_, entity: &&Entity| {
        span.diff(entity, mode, args.filter()).map(|change| Printed::new(change, printer))
    };
    let batches = entities.chunks(BATCH).flat_map(|batch| cores::map(batch, Result::is_err, print));
    for (entity, printed) in entities.iter().zip(batches) {
        let (title, fate, notes, patch) = match printed? {
            Printed::Same => continue,
            Printed::Hidden => {
                hidden.push(title(entity));
                continue;
            }
            Printed::News { fate, notes, patch } => (title(entity), fate, notes, patch),
        };
        fates.push(fate);
        if args.json {
            let (kind, name, fate) = (entity.kind, &entity.name, fate.name());
            changes.push(json!({"kind": kind, "name": name, "fate": fate, "diff": patch, "notes": notes}));
        } else if let Some(patch) = patch {
            notes.iter().try_for_each(|note| out.line(&format!("{title}: {note}")))?;
            out.raw(&patch)?;
        } else {
            out.line(&format!("Changed, but not recorded: {title}"))?;
        }
    }
    ensure!(
        fates.is_empty() || fates.iter().any(|&fate| fate != Fate::NotRecorded),
        "the IR that step {} changed was not recorded: see --no-ir and --only-function",
        span.first.number
    );
    if args.json {
        let (step, to) = (step_json(span.first), args.to.map(|_| step_json(span.last)));
        out.json(&json!({"step": step, "to": to, "changes": changes, "hidden": hidden}))
    } else if fates.is_empty() {
        out.line(&span.why_no_diff(!functions.is_empty(), &hidden, args.filter()))
    } else if hidden.is_empty() {
        Ok(())
    } else {
        out.line(&args.filter().hidden_note(&hidden, false))
    }
}

/// `patch` passes over a line that is no part of a diff.
fn heading(step: StepRef) -> String {
    let origin = match step.origin() {
        origin if !origin.kind.is_added() => String::new(),
        origin => format!(", from {} {}", origin.kind.name(), origin.name),
    };
    format!("Step {}: {}{origin}", step.number, step.title())
}
