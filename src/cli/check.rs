//! `passlens check`

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;

use super::output::{self, Terminal, Verdict, check_trace_output};
use super::steps::{keep_named, named_functions};
use crate::analysis::breakpoints::Kind;
use crate::analysis::diagnose::behavior::{self, NO_PROOF, NotChecked, Summary, Wrong};
use crate::analysis::navigate::{Filter, Matches};
use crate::base::text::{count, list_some, number};
use crate::experiment;
use crate::experiment::rewrites::{FIRST_WITH_COUNTERS, Rewrite, rewrites};
use crate::ir::demangle::short_name;
use crate::llvm::toolchain;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::trace::Trace;
use crate::model::trace::check::OwnFault;
use crate::record::file_kind::FileKind;

const LISTED_WRONG: usize = 20;
/// So many of the wrong steps are split into their rewrites.
const REWRITTEN_STEPS: usize = 1;
const LISTED_REASONS: usize = 8;
const LISTED_FOR_A_REASON: usize = 3;
const ALWAYS_LEFT_OUT: [&str; 2] = [
    "A function from outside the module is not run: the input chooses what it returns, writes and throws.",
    "Threads were not tried, and long runs were cut off.",
];

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or the module before a change
    #[arg(value_name = "TRACE|BEFORE.ll")]
    first: PathBuf,
    /// The module after the change
    #[arg(value_name = "AFTER.ll")]
    after: Option<PathBuf>,
    /// Only this function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Only the steps of this plugin, or of another origin
    #[arg(long, value_name = "NAME", conflicts_with = "after")]
    origin: Option<String>,
    /// Only this step, on many more inputs
    #[arg(long, value_name = "N", conflicts_with = "after")]
    step: Option<u32>,
    /// For two modules: the LLVM whose rules hold, as a version or a folder; by default the newest
    #[arg(long, value_name = "VERSION|PREFIX", requires = "after")]
    llvm: Option<String>,
    /// Also write the trace with the results, for the window, `explain`, `reduce` and `report`
    #[arg(short, long, value_name = "TRACE", conflicts_with = "after")]
    output: Option<PathBuf>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    if let Some(after) = &args.after {
        return two_modules(&args, after, out);
    }
    let is_module = matches!(FileKind::of(&args.first)?, FileKind::Ir | FileKind::Bitcode);
    ensure!(
        !is_module,
        "{} is no trace: check takes a trace, or a module before and a module after a change",
        args.first.display()
    );
    args.output.iter().try_for_each(|path| check_trace_output(path, &[&args.first]))?;
    let mut trace = output::open_trace(&args.first)?;
    trace.ensure_llvm_ir("`check`")?;
    let functions = args.function.as_ref().map(|name| named_functions(&trace, name)).transpose()?;
    let filter = Filter { functions: functions.clone(), passes: None, node: None, changed_only: true };
    let mut steps = Matches::new(&trace, &filter).steps;
    keep_named(&trace, &mut steps, Kind::Origin, args.origin.as_deref())?;
    if let Some(number) = args.step {
        trace.numbered_step(number)?.ensure_llvm_ir("`check`")?;
        steps.retain(|&step| step == number);
    }
    let checks = output::with_progress(|job| experiment::check(&trace, &steps, functions.as_ref(), job))?;
    let back_end = steps
        .iter()
        .filter_map(|&number| trace.step(number))
        .filter(|&step| !experiment::can_check(step))
        .count();
    let gap = (back_end > 0)
        .then(|| format!("{} of the back end or of MLIR, whose code is not run.", count(back_end, "step")));
    let summary = Summary::of(checks.iter().map(|(&step, check)| (Some(step), check)));
    let is_whole = args.step.is_none() && args.function.is_none() && args.origin.is_none();
    let own = if is_whole { output::with_progress(|job| trace.own_faults(job))? } else { Vec::new() };
    let findings = own.iter().map(OwnFault::finding).chain(behavior::findings(&trace, &checks)).collect_vec();
    let verdict = print(&summary, Some(&trace), gap, &own, &findings, args.json, out)?;
    if let Some(path) = &args.output {
        trace.add_own_faults(&own);
        trace.add_checks(checks);
        output::save(&trace, path)?;
    }
    Ok(verdict)
}

fn two_modules(args: &Args, after: &Path, out: &mut Terminal) -> Result<Verdict> {
    let toolchain = args.llvm.as_deref().map_or_else(|| toolchain::newest(|_| true), toolchain::named)?;
    let checks = output::with_progress(|job| {
        experiment::check_modules([&args.first, after], args.function.as_deref(), &toolchain, job)
    })?;
    let gap = args.function.is_none().then(|| {
        "Only the visible functions that both modules define were run, if they can reach a difference.".into()
    });
    print(&Summary::of(checks.iter().map(|check| (None, check))), None, gap, &[], &[], args.json, out)
}

fn print(
    summary: &Summary,
    trace: Option<&Trace>,
    gap: Option<String>,
    own: &[OwnFault],
    findings: &[Finding],
    as_json: bool,
    out: &mut Terminal,
) -> Result<Verdict> {
    let verdict = if summary.wrong.is_empty() && own.is_empty() { Verdict::Fine } else { Verdict::Faulty };
    let of_runs = [NO_PROOF].into_iter().chain(ALWAYS_LEFT_OUT).filter(|_| summary.total() > 0);
    let not_covered = of_runs.map(String::from).chain(gap).collect_vec();
    if as_json {
        let mut answer = json!(summary);
        (answer["not_covered"], answer["findings"]) = (json!(not_covered), json!(findings));
        answer["undefined"] = json!(own);
        return out.json(&answer).map(|()| verdict);
    }
    for fault in own {
        out.heading(&format!("error[{}]: {}", Code::UndefinedBehavior, fault.headline()))?;
        let rule = format!("{}. {}", fault.rule, fault.rule.explanation());
        for (name, text) in
            [("Rule", &rule), ("Instruction", &fault.instruction), ("Fix", &fault.finding().fix)]
        {
            out.line(&format!("  {name:<14}  {text}"))?;
        }
        out.line("")?;
    }
    for (index, Wrong { step, example }) in summary.wrong.iter().take(LISTED_WRONG).enumerate() {
        let step = trace.zip(*step).and_then(|(trace, number)| trace.step(number));
        let place =
            step.map(|step| format!(" in step {}, {}", step.number, step.pass().name)).unwrap_or_default();
        out.heading(&format!("error[{}]{place}: {}", Code::PassChangedBehavior, example.headline()))?;
        example.facts().iter().try_for_each(|(name, text)| out.line(&format!("  {name:<14}  {text}")))?;
        // Where the pass cannot run again, the step is still named.
        let of_step = trace
            .zip(step)
            .filter(|_| {
                index < REWRITTEN_STEPS && trace.is_some_and(|it| it.llvm_major() >= FIRST_WITH_COUNTERS)
            })
            .and_then(|(trace, step)| {
                output::with_progress(|job| rewrites(trace, step, &example.function, true, false, job)).ok()
            });
        let all = of_step.map(|found| found.rewrites).filter(|all| all.len() > 1).unwrap_or_default();
        if let Some((at, rewrite)) = all.iter().find_position(|it| it.wrong.is_some()) {
            out.line(&format!("  Of the step's {}, the first wrong one is:", count(all.len(), "rewrite")))?;
            super::rewrites::print(Some(at + 1), &Rewrite { wrong: None, ..rewrite.clone() }, out)?;
        }
        out.line("")?;
    }
    if summary.wrong.len() > LISTED_WRONG {
        out.line(&format!("--json lists {} more.", number(summary.wrong.len() - LISTED_WRONG)))?;
    }
    out.heading(&summary.sentence(if trace.is_some() { "changing step" } else { "changed function" }))?;
    if summary.changed_blocks > 0 {
        let blocks = count(summary.changed_blocks, "changed block");
        out.line(&format!(
            "In the checked ones, inputs reached {} of {blocks}.",
            number(summary.reached_blocks)
        ))?;
    }
    print_not_checked(&summary.not_checked, out)?;
    out.not_covered(&not_covered).map(|()| verdict)
}

/// The commonest reasons, each with its first few functions.
fn print_not_checked(all: &[NotChecked], out: &mut Terminal) -> Result<()> {
    let name = |it: &&NotChecked| {
        let step = it.step.map(|step| format!("step {step}"));
        it.function.map(|symbol| short_name(symbol).to_string()).into_iter().chain(step).join(" in ")
    };
    let groups = all.iter().into_group_map_by(|it| it.reason);
    let others = groups.len().saturating_sub(LISTED_REASONS);
    let groups = groups.into_iter().sorted_by_key(|(reason, group)| (Reverse(group.len()), *reason));
    for (reason, group) in groups.take(LISTED_REASONS) {
        out.line(&format!("{:>7} not checked: {reason}", number(group.len())))?;
        out.line(&format!(
            "{:9} {}",
            "",
            list_some(&group.iter().map(name).collect_vec(), LISTED_FOR_A_REASON)
        ))?;
    }
    if others > 0 {
        out.line(&format!("{:7} --json lists {}.", "", count(others, "other cause")))?;
    }
    Ok(())
}
