//! `passlens import`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{self, Terminal, Verdict, check_trace_output};
use crate::base::text::{count, number};
use crate::import::{import, not_covered};
use crate::model::trace::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// What a compiler wrote under -print-after-all, -print-before-all or -print-changed, or MLIR's log or tree folder; - is standard input
    log: PathBuf,
    /// The trace to write: NAME.json, or NAME.passlens for the compact form
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    /// The log leaves out passes, as -print-after=A,B does: blame no pass for what differs from the dump before
    #[arg(long)]
    partial: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    check_trace_output(&args.output, &[&args.log])?;
    let trace = output::with_progress(|job| import(&args.log, args.partial, job))?;
    let path = output::save(&trace, &args.output)?;
    if args.json {
        let runs = trace.runs.iter().map(
            |run| json!({"module": run.module, "target": run.target, "phase": run.phase, "steps": run.steps.len()}),
        );
        let runs: Vec<_> = runs.collect();
        out.json(&json!({
            "steps": trace.step_count(),
            "runs": runs,
            "plugins": [],
            "not_covered": not_covered(&trace),
            "findings": trace.findings,
        }))?;
    } else {
        let changed = number(trace.steps().filter(|step| step.outcome == Outcome::Changed).count());
        let (steps, runs) = (count(trace.step_count(), "step"), count(trace.runs.len(), "run"));
        out.line(&format!("Imported {steps} of {runs} into {}; {changed} changed the IR.", path.display()))?;
        out.findings(&trace.findings)?;
    }
    output::verdict(&trace)
}
