//! `cargo passlens`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::output::{Terminal, Verdict};
use super::{window, wrap};
use crate::model::recipe::Recipe;
use crate::record::command::Words;

#[derive(clap::Args)]
#[command(
    override_usage = "cargo passlens [OPTIONS] [cargo build's flags]",
    after_help = "Besides the flags of `cargo build`:
  -o, --output <FOLDER>             Only record, into this folder, and open no window
      --codegen                     Also record the back end
      --locations                   With -o, get source locations; your crates then compile twice
      --no-source                   Leave your source files out of the traces
      --all-ir                      Keep the IR of dependencies too, where cargo compiles them
      --no-ir                       Record the steps without their IR
      --load-pass-plugin <LIBRARY>  Add a pass plugin to your crates; the build then differs"
)]
pub struct Args {
    /// The options below, in any order with those of `cargo build`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "FLAG")]
    flags: Vec<String>,
}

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

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let all = Words(args.flags);
    let named = all.value("o").or(all.value("output"));
    let recipe = Recipe {
        // The window has locations without asking.
        locations: all.has("locations") || named.is_none(),
        no_source: all.has("no-source"),
        codegen: all.has("codegen"),
        all_ir: all.has("all-ir"),
        no_ir: all.has("no-ir"),
        plugins: all.values("load-pass-plugin").into_iter().map(PathBuf::from).collect(),
        ..Recipe::default()
    };
    let mut flags = all.without("o").without("output").without("load-pass-plugin");
    flags.0.retain(|flag| {
        !["--codegen", "--all-ir", "--no-ir", "--locations", "--no-source"].contains(&flag.as_str())
    });
    let metadata = metadata(&flags)?;
    let folder = named.map_or(metadata.target_directory.join("passlens"), PathBuf::from).join("");
    if named.is_none() && folder.exists() {
        std::fs::remove_dir_all(&folder).with_context(|| format!("cannot empty {}", folder.display()))?;
    }
    clean(&flags, &metadata)?;

    let command: Vec<OsString> =
        [cargo(), "build".into()].into_iter().chain(flags.iter().map(Into::into)).collect();
    let verdict = wrap::run(wrap::Request { command: &command, output: &folder, recipe, json: false }, out)?;
    let is_built = matches!(verdict, Verdict::AsCommand(ending) if ending.is_success());
    if named.is_some() || !is_built {
        return Ok(verdict);
    }
    let traces: Vec<PathBuf> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
    ensure!(!traces.is_empty(), "there is no trace to open");
    let shown = if let [only] = &traces[..] { only.clone() } else { folder };
    window::open(vec![shown.clone()], Recipe::default())
        .with_context(|| format!("the recording is in {}", shown.display()))
        .map(|()| Verdict::Fine)
}

fn cargo() -> OsString {
    std::env::var_os("CARGO").unwrap_or("cargo".into())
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

fn metadata(flags: &Words) -> Result<Metadata> {
    let mut command = Command::new(cargo());
    command
        .args(["metadata", "--no-deps", "--format-version=1"])
        .args(chosen(flags, &["manifest-path", "config"]));
    command.envs(flags.value("target-dir").map(|folder| ("CARGO_TARGET_DIR", folder)));
    serde_json::from_slice(&ask_cargo(&mut command)?).context("cannot read cargo's metadata")
}

/// Cargo compiles only what is out of date, so the chosen packages' results have to go.
fn clean(flags: &Words, metadata: &Metadata) -> Result<()> {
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
    if packages.is_empty() { Ok(()) } else { ask_cargo(&mut command).map(drop) }
}
