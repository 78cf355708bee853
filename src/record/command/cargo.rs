//! Makes a Rust package ready to be built again under passlens.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Words;
use crate::base::text::list;
use crate::model::file;

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
}

/// What cargo would build.
#[derive(Deserialize)]
struct UnitGraph {
    units: Vec<Unit>,
    /// The indices of those that were asked for.
    roots: Vec<usize>,
}

#[derive(Deserialize)]
struct Unit {
    pkg_id: String,
    profile: Profile,
    platform: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    name: String,
}

/// `flags` are those of `cargo build`. Returns that command, and the folder for its traces: `named`, or else one
/// that is cleared of traces.
pub fn prepare(flags: &Words, named: Option<&Path>, directory: &Path) -> Result<(Vec<String>, PathBuf)> {
    clean(flags, directory)?;
    let folder = match named {
        Some(folder) => folder.into(),
        None => {
            let folder = target_folder(flags, directory)?.join("passlens");
            for (_, path) in file::traces_in(&folder).unwrap_or_default() {
                std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
            folder
        }
    };
    Ok(([cargo(), "build".into()].into_iter().chain(flags.0.iter().cloned()).collect(), folder.join("")))
}

/// `flags` are those of `cargo build`. Returns that command, and the folder for its traces, which has this name.
/// The build has a folder of its own there, so each of its dependencies has been recorded.
pub fn prepare_apart(name: &str, flags: &Words, directory: &Path) -> Result<(Vec<String>, PathBuf)> {
    let folder = target_folder(flags, directory)?.join(name);
    let has_profile = flags.has("release") || flags.has("r") || flags.has("profile");
    let own = (!has_profile)
        .then(|| if flags.has("bench") { "--profile=bench".into() } else { "--release".into() });
    let place = format!("--target-dir={}", folder.join("build").display());
    Ok((
        [cargo(), "build".into()]
            .into_iter()
            .chain(flags.without("target-dir").0)
            .chain(own)
            .chain([place])
            .collect(),
        folder.join(""),
    ))
}

/// The command that runs what a finished build has made, and the folder that cargo would run it in if that is not the current one.
pub fn program_of(build: &[String], flags: &Words) -> Result<(Vec<String>, Option<PathBuf>)> {
    #[derive(Deserialize)]
    struct Artifact {
        executable: PathBuf,
        manifest_path: PathBuf,
        target: serde_json::Value,
    }
    let printed = run(Command::new(&build[0]).args(&build[1..]).arg("--message-format=json"))?;
    let mut made = printed
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .collect_vec();
    // A test or a benchmark has its package's programs built too.
    let kind = ["test", "bench"].into_iter().find(|kind| flags.has(kind));
    made.retain(|it| kind.is_none_or(|kind| it.target["kind"][0] == kind));
    let names = made.iter().filter_map(|it| it.target["name"].as_str()).collect_vec();
    let [only] = &made[..] else {
        bail!(
            "the build makes {}: choose one with --bin, --example, --test or --bench",
            if names.is_empty() { "no program".into() } else { list(names) }
        )
    };
    let words = [only.executable.display().to_string()]
        .into_iter()
        .chain(flags.has("bench").then(|| "--bench".into()));
    Ok((words.collect(), kind.and(only.manifest_path.parent().map(Path::to_path_buf))))
}

fn cargo() -> String {
    std::env::var("CARGO").unwrap_or("cargo".into())
}

/// With those of the flags that tell cargo where things are. None of them has a short form.
fn in_workspace(subcommand: &str, flags: &Words, directory: &Path) -> Command {
    let mut command = Command::new(cargo());
    command.arg(subcommand).current_dir(directory);
    for option in ["manifest-path", "config"] {
        command.args(flags.values(option).iter().map(|value| format!("--{option}={value}")));
    }
    let switches = ["offline", "locked", "frozen"].into_iter().filter(|switch| flags.has(switch));
    command.args(switches.map(|switch| format!("--{switch}")));
    command.envs(flags.value("target-dir").map(|folder| ("CARGO_TARGET_DIR", folder)));
    command
}

/// Returns what it prints.
fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run cargo")?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "));
    }
    Ok(output.stdout)
}

fn ask<T: DeserializeOwned>(command: &mut Command) -> Result<T> {
    serde_json::from_slice(&run(command)?).context("cannot read cargo's answer")
}

fn target_folder(flags: &Words, directory: &Path) -> Result<PathBuf> {
    let mut command = in_workspace("metadata", flags, directory);
    Ok(ask::<Metadata>(command.args(["--no-deps", "--format-version=1"]))?.target_directory)
}

/// Cargo compiles only what is out of date, so the chosen packages' results have to go.
pub fn clean(flags: &Words, directory: &Path) -> Result<()> {
    // Only this option tells what cargo makes of its flags and its configuration. It builds nothing.
    let mut asking = Command::new(cargo());
    asking.args(["build", "-Zunstable-options", "--unit-graph"]).args(&flags.0).env("RUSTC_BOOTSTRAP", "1");
    let UnitGraph { units, roots } = ask(asking.current_dir(directory))?;
    let roots = roots.iter().filter_map(|&index| units.get(index));
    for ((profile, platform), units) in roots.into_group_map_by(|unit| (&unit.profile.name, &unit.platform)) {
        let mut command = in_workspace("clean", flags, directory);
        command.arg(format!("--profile={profile}")).args(platform.iter().map(|it| format!("--target={it}")));
        run(command.args(units.iter().map(|unit| format!("--package={}", unit.pkg_id)).unique()))?;
    }
    Ok(())
}
