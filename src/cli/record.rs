//! `passlens record`

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::explain;
use super::output::{self, Terminal, Verdict, check_not_named, check_trace_output};
use super::recipe_flags::RecipeFlags;
use super::wrap::{self, Request};
use crate::analysis::phases::flows;
use crate::base::place::is_same_place;
use crate::base::text::{self, count};
use crate::llvm::toolchain::build::on_path;
use crate::model::file::Contents;
use crate::model::recipe::Recipe;
use crate::model::trace::{Outcome, Status, Trace};
use crate::project::database::Database;
use crate::record::Goal;

#[derive(clap::Args)]
pub struct Args {
    /// IR as text or bitcode, C, C++ or Rust source, or MLIR
    #[arg(value_name = "FILE", required_unless_present = "command")]
    files: Vec<PathBuf>,
    /// The trace to write: NAME.json, or NAME.passlens for the compact form. With a command, also FOLDER/
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    /// Also write the optimised module, as `opt -S` does
    #[arg(long, value_name = "FILE.ll")]
    emit_ir: Option<PathBuf>,
    /// Record the command that a compile_commands.json, or the one in a folder, has for FILE
    #[arg(long, value_name = "BUILD", conflicts_with = "emit_ir")]
    compile_commands: Option<PathBuf>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    /// A compiler, a linker or a whole build to run and record, in place of FILE
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(mut args: Args, out: &mut Terminal) -> Result<Verdict> {
    // `--` also just ends the options, before an input whose name starts with a dash.
    if args.command.first().is_some_and(|word| is_data_file(word.as_ref())) {
        args.files.extend(args.command.drain(..).map(PathBuf::from));
    }
    let has_other_work = !args.files.is_empty() || args.emit_ir.is_some() || args.compile_commands.is_some();
    ensure!(
        args.command.is_empty() || !has_other_work,
        "a command after -- cannot be used with FILE, --emit-ir or --compile-commands"
    );
    let recipe = match &args.compile_commands {
        Some(build) => {
            with_compile_command(args.recipe.into_recipe(Vec::new())?, build, &args.files, &args.output)?
        }
        None => args.recipe.into_recipe(args.files)?,
    };
    if !args.command.is_empty() {
        return wrap::run(
            Request { command: &args.command, output: &args.output, recipe, json: args.json },
            out,
        );
    }
    output::check_recording_output(&args.output, &recipe)?;
    if let Some(path) = &args.emit_ir {
        output::check_beside_recipe(path, Contents::Ir, &recipe)?;
        ensure!(!is_same_place(path, &args.output), "-o and --emit-ir name the same file");
    }
    let trace = output::record(&recipe, Goal { steps: true, emit_ir: args.emit_ir, ..Goal::default() })?;
    // A run that was cancelled at once must not replace an older trace with an empty one.
    let has_content = !trace.runs.is_empty() || trace.status == Status::Failed;
    let saved = has_content.then(|| output::save(&trace, &args.output)).transpose()?;
    if args.json {
        report_json(&trace, out)?;
    } else if let Some(path) = saved {
        trace.commands.iter().try_for_each(|command| out.line(&command.line()))?;
        summarise(&trace, &path, out)?;
    }
    output::verdict(&trace)
}

/// A file that is here and cannot be run, and that is not the namesake of a program either.
fn is_data_file(word: &Path) -> bool {
    word.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 == 0)
        && (word.is_absolute() || on_path(&word.to_string_lossy()).is_none())
}

fn with_compile_command(recipe: Recipe, build: &Path, files: &[PathBuf], output: &Path) -> Result<Recipe> {
    wrap::check_recipe(&recipe)?;
    let [source] = files else { bail!("--compile-commands records one file at a time") };
    let database = Database::read(build)?;
    let command = database.command_for(source)?;
    let named: Vec<_> = command.arguments.iter().map(|word| command.directory.join(word)).collect();
    check_trace_output(output, &named.iter().chain([&database.path]).collect::<Vec<_>>())?;
    check_not_named(output, &command.directory, command.arguments.iter().map(String::as_str))?;
    Ok(Recipe { command: Some(command), ..recipe })
}

pub fn report_json(trace: &Trace, out: &mut Terminal) -> Result<()> {
    out.json(&json!({
        "steps": trace.steps_taken(),
        "llvm": trace.llvm,
        "commands": trace.commands.iter().map(|command| command.line()).collect::<Vec<_>>(),
        "plugins": explain::plugins(trace),
        "phases": flows(trace),
        "findings": trace.findings,
    }))
}

pub fn summarise(trace: &Trace, path: &Path, out: &mut Terminal) -> Result<()> {
    let changed = trace.steps().filter(|step| step.outcome == Outcome::Changed).count();
    let steps = count(trace.steps_taken(), "step");
    out.line(&match trace.is_light() {
        true => format!("Recorded the outcome of {steps} in {}.", path.display()),
        false => format!("Recorded {steps} in {}; {} changed the IR.", path.display(), text::number(changed)),
    })?;
    explain::plugins_of_note(trace).iter().try_for_each(|plugin| explain::headline(plugin, out))?;
    super::phases::summary(&flows(trace), out)?;
    out.findings(&trace.findings)
}
