//! Records a host that the probe cannot enter, from LLVM's own dumps in a rehearsal.

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, Mode, mkfifoat};

use super::plan::Plan;
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::import;
use crate::llvm::preload;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::process::Ending;
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;

pub const LOG_NAME: &str = "LLVM's dumps";

pub struct Dumped {
    pub trace: Trace,
    pub toolchain: Toolchain,
    /// Why the probe could not watch.
    pub reason: String,
}

/// `environment` is that of the process that the rehearsal stands for.
pub fn record(plan: &Plan, environment: &[(String, String)], recipe: &Recipe, job: &Job) -> Result<Trace> {
    plan.check_repeatable()?;
    let scratch = Scratch::new()?;
    let mut command = plan.rehearsal(scratch.path())?;
    for host in plan.compiles.first().into_iter().chain(&plan.link) {
        let options =
            host.tool.dump_options.context("passlens does not know how to ask this program for them")?;
        command =
            options.iter().fold(command, |command, option| plan.handing(command, host, option.to_string()));
    }
    command.environment.extend_from_slice(environment);
    // With no tokens to take, rustc works on one unit at a time, so that their dumps do not interleave.
    let tokens = scratch.file("tokens");
    mkfifoat(CWD, &tokens, Mode::RUSR | Mode::WUSR)?;
    let command = command.env("CARGO_MAKEFLAGS", format!("--jobserver-auth=fifo:{}", tokens.display()));
    job.progress(format!("{}, for LLVM's dumps", plan.purpose()), None);
    let finished = command.env(preload::FOLDER_VARIABLE, "").run_guarded(recipe.timeout(), job)?;
    ensure!(finished.ending != Ending::Cancelled, Cancelled);
    import::import_from(finished.messages_file()?, LOG_NAME, job)
        .map_err(|_| anyhow::anyhow!("the command printed none, and {}", finished.ending))
}
