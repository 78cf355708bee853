//! `passlens bisect`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::{self, Terminal, Verdict, check_not_named, check_recording_output};
use super::recipe_flags::RecipeFlags;
use super::steps::step_json;
use crate::experiment::{self, Bisection};
use crate::model::file;
use crate::record::Goal;
use crate::record::file_kind::FileKind;

#[derive(clap::Args)]
pub struct Args {
    /// IR, C or C++ to optimise, or one trace
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Also write the trace, to look at the culprit in
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    /// The command that exits with 0 for a good module; {} stands for the module, a .ll file
    #[arg(value_name = "TEST", last = true, required = true)]
    test: Vec<String>,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    experiment::check_test(&args.test)?;
    let recipe = args.recipe.into_recipe(args.files)?;
    if let Some(path) = &args.output {
        check_recording_output(path, &recipe)?;
        check_not_named(path, Path::new(""), args.test.iter().map(String::as_str))?;
    }
    let trace = match &recipe.inputs[..] {
        [only] if FileKind::of(only)? == FileKind::Trace => file::open(only)?,
        _ => {
            ensure!(recipe.keeps_all_ir(), "bisecting needs all of the IR: drop --no-ir and --only-function");
            let trace = output::record(&recipe, Goal { steps: true, ..Goal::default() })?;
            output::verdict(&trace)?;
            trace
        }
    };
    if let Some(path) = &args.output {
        output::save(&trace, path)?;
    }
    let Bisection { culprit, summary, stage, exposed_by, not_covered } =
        output::with_progress(|job| experiment::bisect(&trace, &args.test, recipe.timeout(), job))?;
    if args.json {
        let step = |number: Option<u32>| trace.step(number?).map(step_json);
        out.json(&json!({
            "culprit": step(culprit),
            "inferred_stage": stage,
            "exposed_by": step(exposed_by),
            "summary": summary,
            "not_covered": not_covered,
            "findings": trace.findings,
        }))?;
    } else {
        out.paragraph(&summary)?;
        out.not_covered(&not_covered)?;
        out.findings(&trace.findings)?;
    }
    Ok(Verdict::of(&trace.findings))
}
