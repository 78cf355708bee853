//! Records a host that the probe cannot enter, from LLVM's own dumps in a rehearsal.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rustix::fs::{CWD, Mode, mkfifoat};

use super::plan::Plan;
use super::tool::MLIR_OPT;
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::import;
use crate::llvm::preload;
use crate::llvm::toolchain::process::Ending;
use crate::llvm::toolchain::{Toolchain, install_advice};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;

pub const LOG_NAME: &str = "LLVM's dumps";

pub struct Dumped {
    pub trace: Trace,
    pub toolchain: Option<Toolchain>,
    /// Why the probe could not watch, and what would let it.
    pub reason: String,
    pub fix: String,
    pub is_second_run: bool,
}

pub const NO_WAY_IN: &str = "For sites, origins and times, record its IR with `passlens record FILE.ll`.";

pub const MLIR_WAY_IN: &str =
    "For patterns, origins and times, link it to a shared libMLIR: -DMLIR_LINK_MLIR_DYLIB=ON.";

pub fn way_in(toolchain: &Toolchain) -> String {
    match toolchain.has_headers() {
        true => format!("The probe may work with another build of LLVM. {}", install_advice()),
        false if toolchain.major == 0 => NO_WAY_IN.into(),
        false => format!("For sites, origins and times, run: {}", toolchain.headers_command()),
    }
}

/// `environment` is that of the process that the rehearsal stands for.
pub fn record(plan: &Plan, environment: &[(String, String)], recipe: &Recipe, job: &Job) -> Result<Trace> {
    plan.check_repeatable()?;
    let scratch = Scratch::new()?;
    let mut command = plan.with_locations(plan.rehearsal(scratch.path())?, recipe);
    for host in plan.compiles.first().into_iter().chain(&plan.link) {
        let options =
            host.tool.dump_options.context("passlens does not know how to ask this program for them")?;
        // Only a dump of the whole module has the locations' nodes. It makes a log many times larger.
        let first = options
            .iter()
            .take_while_inclusive(|it| !it.contains("-print-"))
            .filter(|_| recipe.locations && *host.tool != MLIR_OPT);
        let scope = first.map(|it| {
            it.split_once("-print-")
                .map_or(it.to_string(), |(start, _)| format!("{start}-print-module-scope"))
        });
        let options = options.iter().map(|it| it.to_string()).chain(scope);
        command = options.fold(command, |command, option| plan.handing(command, host, option));
    }
    command.environment.extend_from_slice(environment);
    // zig's cache would answer a second recording.
    let command = command.env("ZIG_LOCAL_CACHE_DIR", scratch.file("cache").to_string_lossy());
    // With no tokens to take, rustc works on one unit at a time, so that their dumps do not interleave.
    let tokens = scratch.file("tokens");
    mkfifoat(CWD, &tokens, Mode::RUSR | Mode::WUSR)?;
    let command = command.env("CARGO_MAKEFLAGS", format!("--jobserver-auth=fifo:{}", tokens.display()));
    job.progress(format!("{}, for LLVM's dumps", plan.purpose()), None);
    let finished = command.env(preload::FOLDER_VARIABLE, "").run_guarded(recipe.timeout(), job)?;
    ensure!(finished.ending != Ending::Cancelled, Cancelled);
    import::import_from(finished.messages_file()?, LOG_NAME, &plan.command.directory, job)
        .map_err(|_| anyhow::anyhow!("the command printed none, and {}", finished.ending))
}
