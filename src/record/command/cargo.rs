//! Makes a Rust package ready to be built again under passlens.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Words;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
}

/// `flags` are those of `cargo build`. Returns that command, and the folder for its traces: `named`, or else one that is emptied.
pub fn prepare(flags: &Words, named: Option<&Path>, directory: &Path) -> Result<(Vec<String>, PathBuf)> {
    let metadata = metadata(flags, directory)?;
    let folder = named.map_or(metadata.target_directory.join("passlens"), PathBuf::from).join("");
    if named.is_none() && folder.exists() {
        std::fs::remove_dir_all(&folder).with_context(|| format!("cannot empty {}", folder.display()))?;
    }
    clean(flags, &metadata, directory)?;
    Ok(([cargo(), "build".into()].into_iter().chain(flags.0.iter().cloned()).collect(), folder))
}

fn cargo() -> String {
    std::env::var("CARGO").unwrap_or("cargo".into())
}

/// Those of these options that `flags` has, with their values.
fn chosen(flags: &Words, options: &[&str]) -> Vec<String> {
    let spelled = |option: &&str| {
        flags.values(option).into_iter().map(|value| format!("--{option}={value}")).collect::<Vec<_>>()
    };
    options.iter().flat_map(spelled).collect()
}

/// Returns what it prints.
fn ask_cargo(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run cargo")?;
    if !output.status.success() {
        bail!("{}", String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: "));
    }
    Ok(output.stdout)
}

fn metadata(flags: &Words, directory: &Path) -> Result<Metadata> {
    let mut command = Command::new(cargo());
    command
        .args(["metadata", "--no-deps", "--format-version=1"])
        .args(chosen(flags, &["manifest-path", "config"]));
    command.envs(flags.value("target-dir").map(|folder| ("CARGO_TARGET_DIR", folder)));
    serde_json::from_slice(&ask_cargo(command.current_dir(directory))?)
        .context("cannot read cargo's metadata")
}

/// Cargo compiles only what is out of date, so the chosen packages' results have to go.
fn clean(flags: &Words, metadata: &Metadata, directory: &Path) -> Result<()> {
    let mut packages = [flags.values("p"), flags.values("package")].concat();
    if packages.is_empty() {
        let is_built =
            |it: &&Package| flags.has("workspace") || metadata.workspace_default_members.contains(&it.id);
        packages = metadata.packages.iter().filter(is_built).map(|package| package.name.as_str()).collect();
    }
    let mut command = Command::new(cargo());
    command.arg("clean").args(packages.iter().map(|name| format!("--package={name}")));
    command.args(chosen(flags, &["manifest-path", "config", "profile", "target", "target-dir"]));
    command.args((flags.has("release") || flags.has("r")).then_some("--release"));
    command
        .args(["offline", "locked", "frozen"].iter().filter(|it| flags.has(it)).map(|it| format!("--{it}")));
    // Without a package, cargo would remove everything.
    if packages.is_empty() { Ok(()) } else { ask_cargo(command.current_dir(directory)).map(drop) }
}
