//! `passlens [FILE...] [RECIPE]`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::CommandFactory;

use super::output::Verdict;
use super::recipe_flags::RecipeFlags;
use crate::base::text;
#[cfg(feature = "gui")]
pub use crate::gui::run as open;

#[derive(clap::Args)]
pub struct Args {
    /// IR, C, C++ or Rust source, plugins, objects, a trace or a log to open in the window
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args) -> Result<Verdict> {
    if let Some(missing) = args.files.iter().find(|file| !file.exists()) {
        let (name, commands) = (missing.to_string_lossy(), super::Cli::command());
        match text::closest(&name, commands.get_subcommands().map(clap::Command::get_name)) {
            Some(command) if missing.extension().is_none() => {
                bail!("'{name}' is no file and no command; did you mean '{command}'?")
            }
            _ => bail!("there is no file {name}"),
        }
    }
    open(args.files, args.recipe.into_comparing_recipe(Vec::new())?).map(|()| Verdict::Fine)
}

#[cfg(not(feature = "gui"))]
pub fn open(_: Vec<PathBuf>, _: crate::model::recipe::Recipe) -> Result<()> {
    bail!(
        "this passlens has no window, as it was built with --no-default-features; \
         `passlens --help` lists its commands"
    )
}
