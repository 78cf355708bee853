//! `passlens try`

use std::path::PathBuf;

use anyhow::Result;

use super::output::{self, Terminal, Verdict, check_trace_output};
use super::record::{report_json, summarise};
use crate::base::scratch::Scratch;
use crate::experiment::resume;
use crate::record::Goal;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step to start with
    #[arg(long, value_name = "N")]
    step: u32,
    /// The module to start from, such as an edited one of `extract` [default: the one before the step]
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// The pipeline text to run [default: the step's pass and all that follow it]
    #[arg(long, value_name = "TEXT")]
    passes: Option<String>,
    /// The trace to write. Without one, print the passes that follow, to be edited
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// If the trace was recorded elsewhere, run its plugins and options
    #[arg(long)]
    trust: bool,
    /// Print only JSON
    #[arg(long, requires = "output")]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let (trace, scratch) = (output::open_trace(&args.trace)?, Scratch::new()?);
    let step = trace.numbered_step(args.step)?;
    let following = resume::following(&trace, step)?;
    let Some(path) = &args.output else {
        return following.text.lines().try_for_each(|line| out.line(line)).map(|()| Verdict::Fine);
    };
    check_trace_output(path, &[&args.trace].into_iter().chain(&args.module).collect::<Vec<_>>())?;
    let recipe = output::with_progress(|job| {
        let written = || resume::write_module(&trace, step, scratch.path(), args.trust, job);
        let module = args.module.clone().map_or_else(written, Ok)?;
        resume::recipe(&trace, step, &module, args.passes.as_deref(), args.trust, job)
    })?;
    let tried = output::record(&recipe, Goal { steps: true, ..Goal::default() })?;
    let saved = output::save(&tried, path)?;
    if args.json {
        report_json(&tried, out)?;
    } else {
        summarise(&tried, &saved, out)?;
        out.not_covered(if args.passes.is_none() { &following.not_covered } else { &[] })?;
    }
    output::verdict(&tried)
}
