//! `cargo passlens`

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use super::output::{self, Terminal, Verdict, with_progress};
use super::{hot, window, wrap};
use crate::base::text::shell_line;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::project::to_open;
use crate::record::command::{Words, cargo, record_into};

#[derive(clap::Args)]
#[command(
    override_usage = "cargo passlens [OPTIONS] [cargo build's flags]\n       cargo passlens hot [--measure] [OPTIONS] [cargo build's flags] [-- ARGUMENT...]",
    after_help = "Besides the flags of `cargo build`:
  -o, --output <FOLDER>             Only record, into this folder, and open no window
      --light                       With -o, keep only inputs and outcomes, and make the steps on demand
      --codegen                     Also record the back end
      --locations                   With -o, get source locations; your crates then compile twice
      --no-source                   Leave your source files out of the traces
      --all-ir                      Keep the IR of dependencies too, where cargo compiles them
      --no-ir                       Record the steps without their IR
      --load-pass-plugin <LIBRARY>  Add a pass plugin to your crates; the build then differs

`cargo passlens hot --help` tells how to sample a program, a test or a benchmark."
)]
pub struct Args {
    /// The options below, in any order with those of `cargo build`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "FLAG")]
    flags: Vec<String>,
}

/// Build a program, a test or a benchmark for release, sample it, and list what is most worth doing
#[derive(clap::Parser)]
#[command(
    override_usage = "cargo passlens hot [OPTIONS] [cargo build's flags] [-- ARGUMENT...]",
    after_help = "Choose what to run with --bin, --example, --test or --bench. The ARGUMENTs are its own."
)]
struct Hot {
    /// Also build with each fix and setting, in a copy of your folders, and measure it
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    options: hot::Options,
}

fn sample(words: &[String], out: &mut Terminal) -> Result<Verdict> {
    let mut parts = words.splitn(2, |word| word == "--");
    let (mut flags, arguments) =
        (Words(parts.next().unwrap_or_default().into()), parts.next().unwrap_or_default());
    let mut own = vec![String::new()];
    for option in Hot::command()
        .get_arguments()
        .filter(|it| it.get_action().takes_values())
        .filter_map(clap::Arg::get_long)
    {
        own.extend(flags.value(option).map(|value| format!("--{option}={value}")));
        flags = flags.without(option);
    }
    let switches = Hot::command()
        .get_arguments()
        .filter_map(|it| Some(format!("--{}", it.get_long()?)))
        .chain(["--help".into(), "-h".into()])
        .collect::<Vec<_>>();
    own.extend(flags.0.extract_if(.., |word| switches.contains(word)));
    let Hot { measure, options } = Hot::parse_from(own);
    let (build, folder) = cargo::prepare_apart("passlens-hot", &flags, Path::new("."))?;
    let command = BuildCommand { directory: std::env::current_dir()?, arguments: build.clone() };
    if let Some(trouble) =
        with_progress(|job| record_into(&folder, &command, Recipe { light: true, ..Recipe::default() }, job))?
    {
        output::note(&trouble);
    }
    let (program, directory) = cargo::program_of(&build, &flags)?;
    let mut line = shell_line(&build);
    if let Some(directory) = directory.filter(|it| *it != command.directory) {
        std::env::set_current_dir(directory)?;
        line = format!("cd {} && {line}", shell_line(&[command.directory.display().to_string()]));
    }
    hot::run(
        hot::Args::of_cargo(folder, [&program, arguments].concat(), measure.then_some(line), options),
        out,
    )
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    if args.flags.first().is_some_and(|word| word == "hot") {
        return sample(&args.flags[1..], out);
    }
    let all = Words(args.flags);
    let named = all.value("o").or(all.value("output"));
    let recipe = Recipe {
        // The window makes a crate's steps as it opens them, with their locations.
        light: all.has("light") || named.is_none() && !all.has("no-ir"),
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
        !["--light", "--codegen", "--all-ir", "--no-ir", "--locations", "--no-source"]
            .contains(&flag.as_str())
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
