//! `cargo passlens`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::output::{Terminal, Verdict};
use super::{window, wrap};
use crate::model::recipe::Recipe;
use crate::project::to_open;
use crate::record::command::{Words, cargo};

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
    let (command, folder) = cargo::prepare(&flags, named.map(Path::new), Path::new("."))?;
    let command: Vec<OsString> = command.into_iter().map(Into::into).collect();
    let verdict = wrap::run(wrap::Request { command: &command, output: &folder, recipe, json: false }, out)?;
    let is_built = matches!(verdict, Verdict::AsCommand(ending) if ending.is_success());
    if named.is_some() || !is_built {
        return Ok(verdict);
    }
    let shown = to_open(folder)?;
    window::open(vec![shown.clone()], Recipe::default())
        .with_context(|| format!("the recording is in {}", shown.display()))
        .map(|()| Verdict::Fine)
}
