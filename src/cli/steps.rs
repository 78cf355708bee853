//! `passlens steps`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::output::{self, Terminal, Verdict};
use crate::analysis::breakpoints::{Kind, known_names, retain_at};
use crate::analysis::navigate::{
    Filter, Matches, Search, find_functions, find_passes, function_symbols, nearest_functions, pass_spellings,
};
use crate::base::table::{Column, Table};
use crate::base::text::closest;
use crate::model::pipeline::{NodeId, Origin};
use crate::model::recipe::{Driver, LtoMode};
use crate::model::trace::{Outcome, Phase, StepRef, Trace, Unit};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// Only steps that ran on this function or changed it; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Only this pass, by name or class
    #[arg(long, value_name = "P")]
    pass: Option<String>,
    /// Only steps that changed the IR; with --function, that function
    #[arg(long)]
    changed: bool,
    /// Only passes that were added at this extension point
    #[arg(long, value_name = "POINT")]
    site: Option<String>,
    /// Only passes of this plugin, target or option; or of a kind: llvm, target, plugin, static, option
    #[arg(long, value_name = "NAME")]
    origin: Option<String>,
    /// Start at step N; with --last, search backwards from it
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// Only the first step that matches
    #[arg(long)]
    first: bool,
    /// Only the last step that matches
    #[arg(long, conflicts_with = "first")]
    last: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

/// A step as every command's JSON gives it.
#[derive(Serialize)]
pub struct StepJson<'a> {
    step: u32,
    phase: Phase,
    lto: Option<LtoMode>,
    driver: Option<Driver>,
    name: &'a str,
    class: &'a str,
    origin: &'a Origin,
    functions: Vec<&'a str>,
    outcome: Outcome,
    node: NodeId,
    extension_point: Option<&'a str>,
    unit: &'a Unit,
    nanoseconds: u64,
    instructions_before: u32,
    instructions_after: u32,
    module_instructions: u32,
    module: &'a str,
    target: &'a str,
    output: Option<&'a str>,
}

pub fn step_json(step: StepRef<'_>) -> StepJson<'_> {
    let (run, pass) = (step.run, step.pass());
    StepJson {
        step: step.number,
        phase: run.phase,
        lto: run.lto,
        driver: run.driver,
        name: &pass.name,
        class: &pass.class,
        origin: step.origin(),
        functions: step.functions(),
        outcome: step.outcome,
        node: step.node,
        extension_point: run.pipeline.site_of(step.node).map(|site| run.pipeline.node(site).name.as_str()),
        unit: step.unit(),
        nanoseconds: step.nanoseconds,
        instructions_before: step.instructions_before,
        instructions_after: step.instructions_after,
        module_instructions: step.module_instructions,
        module: &run.module,
        target: &run.target,
        output: step.output(),
    }
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = output::open_trace(&args.trace)?;
    let filter = Filter {
        functions: args.function.map(|name| named_functions(&trace, &name)).transpose()?,
        passes: args.pass.map(|name| named_passes(&trace, &name)).transpose()?,
        node: None,
        changed_only: args.changed,
    };
    let mut matches = Matches::new(&trace, &filter);
    keep_named(&trace, &mut matches.steps, Kind::Site, args.site.as_deref())?;
    keep_named(&trace, &mut matches.steps, Kind::Origin, args.origin.as_deref())?;
    if let Some(from) = args.from {
        matches.steps.retain(|&step| if args.last { step <= from } else { step >= from });
    }
    if args.first || args.last {
        let only = if args.last { matches.steps.last() } else { matches.steps.first() };
        matches.steps = only.copied().into_iter().collect();
    }
    let steps: Vec<StepRef> = matches.steps.iter().filter_map(|&number| trace.step(number)).collect();
    if args.json {
        steps.iter().try_for_each(|&step| out.json_line(&step_json(step)))?;
    } else if steps.is_empty() {
        output::note(if trace.step_count() == 0 { "This trace has no steps." } else { "No step matches." });
    } else {
        table(&steps, trace.runs.len() > 1, out)?;
    }
    Ok(Verdict::Fine)
}

/// Decodes the runs of these steps. It takes all runs to look up a function that is not one of their symbols.
pub fn open_at(path: &Path, steps: &[u32], function: Option<&str>) -> Result<Trace> {
    output::open_trace_with(path, |trace| {
        steps.iter().try_for_each(|&number| trace.decode_step(number))?;
        let is_known = function.is_none_or(|name| function_symbols(trace).contains(name));
        if is_known { Ok(()) } else { trace.decode_all() }
    })
}

/// The symbols that the user's `--function` names: overloads share a name.
pub fn named_functions(trace: &Trace, name: &str) -> Result<BTreeSet<String>> {
    let found = find_functions(trace, name, Search::Whole);
    if found.is_empty() {
        bail!("{}{}", unknown("function", name, None), nearest_functions(function_symbols(trace), name));
    }
    Ok(found)
}

pub fn named_passes(trace: &Trace, name: &str) -> Result<BTreeSet<String>> {
    let found = find_passes(trace, name, Search::Whole);
    if found.is_empty() {
        let known = pass_spellings(trace).into_iter().flatten();
        let holding = find_passes(trace, name, Search::AsTyped).pop_first();
        return Err(unknown("pass", name, closest(name, known).or(holding.as_deref())));
    }
    Ok(found)
}

pub fn keep_named(trace: &Trace, steps: &mut Vec<u32>, kind: Kind, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let known = known_names(trace, kind);
    if !known.contains(name) {
        return Err(unknown(kind.name(), name, closest(name, known)));
    }
    retain_at(trace, steps, kind, name);
    Ok(())
}

fn unknown(noun: &str, name: &str, suggestion: Option<&str>) -> Error {
    let advice = suggestion.map(|other| format!("; did you mean '{other}'?")).unwrap_or_default();
    anyhow!("this trace has no {noun} named '{name}'{advice}")
}

fn table(steps: &[StepRef], names_runs: bool, out: &mut Terminal) -> Result<()> {
    let cells = |step: &StepRef| {
        let [outcome, pass, origin] =
            [step.outcome.name(), &step.pass().name, &step.origin().name].map(String::from);
        let time = step.run.time_text(step.nanoseconds);
        [step.number.to_string(), outcome, pass, origin, time, step.delta_text(), step.unit_name()]
    };
    let [step, time, delta] = [("step", 6), ("time", 8), ("instr.", 7)]
        .map(|(heading, width)| Column::numbers(heading).at_least(width));
    let [outcome, pass, origin, unit] = ["outcome", "pass", "origin", "ran on"].map(Column::text);
    let table =
        Table::new([step, outcome.at_least(9), pass, origin, time, delta, unit], steps.iter().map(cells));
    let (heading, mut lines) = table.lines();
    out.heading(&heading)?;
    for steps in steps.chunk_by(|a, b| a.run_index == b.run_index) {
        if names_runs {
            out.line(&format!("{}:", steps[0].run.title()))?;
        }
        steps
            .iter()
            .zip(&mut lines)
            .try_for_each(|(step, line)| out.raw(&(out.paint(&line, style(step)) + "\n")))?;
    }
    Ok(())
}

fn style(step: &StepRef) -> Style {
    match step.outcome {
        Outcome::Crashed => AnsiColor::Red.on_default().bold(),
        Outcome::Skipped => AnsiColor::Yellow.on_default(),
        _ if step.origin().kind.is_added() => AnsiColor::Magenta.on_default(),
        Outcome::Changed | Outcome::Unknown => Style::new(),
        Outcome::Unchanged => Style::new().dimmed(),
    }
}
