//! `passlens debug`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::output::{self, Verdict};
use crate::base::signals;
use crate::experiment::debug::stop_at;
use crate::llvm::toolchain::build::on_path;
use crate::llvm::toolchain::process::Ending;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step whose pass to stop in
    #[arg(long, value_name = "N")]
    step: u32,
    /// Run the command of a trace that you did not record here
    #[arg(long)]
    trust: bool,
    /// gdb or lldb, with your own arguments [default: the first that is installed]
    #[arg(last = true)]
    debugger: Vec<String>,
}

pub fn run(Args { trace, step, trust, mut debugger }: Args) -> Result<Verdict> {
    let trace = output::open_trace(&trace)?;
    let step = trace.numbered_step(step)?;
    if debugger.is_empty() {
        let names = ["gdb".into(), format!("lldb-{}", trace.llvm_major()), "lldb".into()];
        debugger.push(
            names
                .into_iter()
                .find(|name| on_path(name).is_some())
                .context("there is no debugger: install gdb or lldb")?,
        );
    }
    let stopped = output::with_progress(|job| stop_at(&trace, step, trust, job))?;
    output::note(&format!(
        "Step {}: {}. In the debugger, `ir` prints what the pass runs on.",
        step.number,
        step.title()
    ));
    let mut child =
        stopped.debugger(&debugger)?.spawn().with_context(|| format!("cannot start {}", debugger[0]))?;
    signals::leave_interrupts_to_child();
    let status = child.wait()?;
    Ok(Verdict::AsCommand(Ending::Exited(status.code().unwrap_or(2))))
}
