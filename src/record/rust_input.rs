//! A Rust file as input. rustc compiles it, as a command that is recorded.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Snapshots, command, current_folder};
use crate::base::job::Job;
use crate::base::limits;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::build::on_path;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::Trace;

/// rustc's code for a program without `main`.
const NO_MAIN: &str = "E0601";

pub fn record(recipe: &Recipe, source: &Path, snapshots: Option<Snapshots>, job: &Job) -> Result<Trace> {
    check(recipe)?;
    let command =
        BuildCommand { directory: current_folder()?, arguments: rustc(recipe, source, job)?.arguments };
    let trace = command::record(recipe, &command, snapshots, job)?;
    Ok(Trace { recipe: recipe.clone(), ..trace })
}

fn check(recipe: &Recipe) -> Result<()> {
    ensure!(recipe.inputs.len() == 1, "a Rust file is a whole crate, so it has to be the only input");
    ensure!(recipe.targets.len() <= 1, "a Rust file is compiled for one target at a time");
    let refused = [
        ("--passes", recipe.passes.is_some()),
        ("--passes-ep-*", !recipe.site_passes.is_empty()),
        ("--skip-pass", !recipe.skip_passes.is_empty()),
        ("--skip-step", !recipe.skip_steps.is_empty()),
        ("--load", !recipe.legacy_plugins.is_empty()),
        ("--cflag", !recipe.cflags.is_empty()),
        ("--lto", !recipe.lto.is_empty()),
    ];
    match refused.into_iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(anyhow::anyhow!(
            "{flag} does not apply to a Rust file, since rustc builds the pipeline. Use --rustc-flag, or record \
             the IR from `rustc -O -Cno-prepopulate-passes --emit=llvm-ir`"
        )),
        None => Ok(()),
    }
}

fn rustc(recipe: &Recipe, source: &Path, job: &Job) -> Result<Invocation> {
    let is_marked = String::from_utf8_lossy(&limits::MODULE.read(source)?)
        .lines()
        .any(|line| line.starts_with("#![no_main]"));
    let has_main = !is_marked && {
        let scratch = Scratch::new()?;
        let mut check = command(recipe, source, true)?;
        check.arguments.retain(|word| !word.starts_with("--emit"));
        let check = check.args(["--emit=metadata", "--cap-lints=allow", "--out-dir"]).path(scratch.path());
        !check.run(recipe.timeout(), job)?.whole_messages()?.contains(NO_MAIN)
    };
    command(recipe, source, has_main)
}

fn command(recipe: &Recipe, source: &Path, has_main: bool) -> Result<Invocation> {
    let rustc = on_path("rustc").context("a Rust file needs rustc, which is not on PATH")?;
    let is_given = |option: &str| recipe.rustc_flags.iter().any(|flag| flag.starts_with(option));
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let defaults = [
        ("--edition", "2024".into()),
        ("--crate-type", if has_main { "bin" } else { "lib" }.into()),
        ("--crate-name", stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_")),
        ("--emit", "obj".into()),
    ];
    let defaults = defaults.into_iter().filter(|(option, _)| !is_given(option));
    let mut command = Invocation::new(rustc)
        .path(source)
        .args(defaults.map(|(option, value)| format!("{option}={value}")))
        .arg(format!("-Copt-level={}", &recipe.level.name()[1..]))
        // rustc otherwise leaves a library's small functions for their callers to compile.
        .args((!has_main).then_some("-Clink-dead-code"))
        .args(recipe.mllvm.iter().map(|option| format!("-Cllvm-args={option}")));
    if let Some(target) = recipe.targets.first() {
        command = command
            .args((!target.triple.is_empty()).then(|| format!("--target={}", target.triple)))
            .args(target.cpu.iter().map(|cpu| format!("-Ctarget-cpu={cpu}")))
            .args(
                (!target.features.is_empty())
                    .then(|| format!("-Ctarget-feature={}", target.features.join(","))),
            );
    }
    Ok(command.args(&recipe.rustc_flags))
}
