//! `passlens reduce`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::output::{self, Terminal, Verdict, check_not_named, check_output};
use crate::base::draft::write_atomically;
use crate::base::text::{count, number};
use crate::experiment::reduce::{self, Request};
use crate::model::file::{self, Contents};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The faulty step; by default the first that left invalid IR, crashed, is wrong or breaks the test
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// Where to write the small module
    #[arg(short, long, value_name = "FILE.ll")]
    output: PathBuf,
    /// Write a test for lit, which fails until the pass is mended
    #[arg(long, conflicts_with = "test")]
    lit: bool,
    /// If the trace was recorded elsewhere, run its plugins and options
    #[arg(long)]
    trust: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    /// The command that exits with 0 for a good module; {} stands for the module, a .ll file
    #[arg(value_name = "TEST", last = true)]
    test: Vec<String>,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    check_not_named(&args.output, Path::new(""), args.test.iter().map(String::as_str))?;
    check_output(&args.output, Contents::Ir, &[&args.trace])?;
    let trace = output::open_trace(&args.trace)?;
    file::check_not_input(&args.output, &trace)?;
    let request = Request { step: args.step, test: &args.test, trusted: args.trust, as_test: args.lit };
    let reduction = output::with_progress(|job| reduce::reduce(&trace, &request, &args.output, job))?;
    write_atomically(&args.output, |file| Ok(file.write_all(reduction.module.as_bytes())?))?;
    output::warn_of_name(&args.output, Contents::Ir);
    if args.json {
        out.json(&reduction)?;
    } else {
        output::note(&format!("Step {}: {}", reduction.step, reduction.description));
        for (name, text) in reduction.counterexample.iter().flat_map(|example| example.facts()) {
            output::note(&format!("  {name:<14}  {text}"));
        }
        let (lines, before) = (count(reduction.lines, "line"), number(reduction.lines_before));
        output::note(&format!("Wrote {}: {lines}, from {before}.", args.output.display()));
        reduction.test.iter().for_each(|sentence| output::note(sentence));
        reduction.not_covered.iter().for_each(|sentence| output::note(&format!("Not covered: {sentence}")));
        out.line(&reduction.command)?;
    }
    out.flush()?;
    ensure!(reduction.complete, "cancelled; {} is the smallest module so far", args.output.display());
    Ok(Verdict::Fine)
}

#[derive(clap::Args)]
pub struct TrialArgs {
    plan: PathBuf,
    candidate: PathBuf,
}

pub fn run_trial(args: TrialArgs) -> Result<Verdict> {
    Ok(if reduce::try_candidate(&args.plan, &args.candidate)? { Verdict::Fine } else { Verdict::Faulty })
}
