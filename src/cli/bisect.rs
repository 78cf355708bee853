//! `passlens bisect`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::output::{self, Terminal, Verdict, check_not_named, check_recording_output};
use super::recipe_flags::RecipeFlags;
use super::steps::step_json;
use crate::experiment::{self, Bisection, BuildRequest};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::record::Goal;
use crate::record::file_kind::FileKind;

#[derive(clap::Args)]
pub struct Args {
    /// IR, C or C++ to optimise, or one trace
    #[arg(value_name = "FILE", required_unless_present = "build")]
    files: Vec<PathBuf>,
    /// In the place of files: your own build, for sh -c
    #[arg(long, value_name = "COMMAND", conflicts_with = "files")]
    build: Option<String>,
    /// What removes that build's objects [default: inferred for make, ninja, cmake --build and cargo]
    #[arg(long, value_name = "COMMAND", requires = "build")]
    clean: Option<String>,
    /// If the trace was recorded elsewhere, run its plugins and options
    #[arg(long)]
    trust: bool,
    /// Also write the trace, to look at the culprit in
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    /// The command that exits with 0 if all is well. Without --build, {} stands for the module, a .ll or .mlir file
    #[arg(value_name = "TEST", last = true, required = true)]
    test: Vec<String>,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let recipe = args.recipe.into_recipe(args.files)?;
    if let Some(path) = &args.output {
        check_recording_output(path, &recipe)?;
        check_not_named(path, Path::new(""), args.test.iter().map(String::as_str))?;
    }
    let (mut found, mut trace) = match args.build {
        Some(build) => {
            let is_bare = recipe == Recipe { timeout_seconds: recipe.timeout_seconds, ..Recipe::default() };
            ensure!(
                is_bare,
                "the build chooses its own LLVM and pipeline; beside --build, only --timeout counts"
            );
            let directory = std::env::current_dir()?;
            let request = BuildRequest {
                directory,
                build,
                clean: args.clean,
                test: args.test,
                timeout: recipe.timeout(),
            };
            let answer = output::with_progress(|job| experiment::bisect_build(&request, &output::note, job))?;
            (answer.bisection, answer.trace)
        }
        None => {
            experiment::check_test(&args.test)?;
            let trace = trace_of(&recipe)?;
            args.output.iter().try_for_each(|path| output::save(&trace, path).map(drop))?;
            (
                output::with_progress(|job| {
                    experiment::bisect(&trace, &args.test, recipe.timeout(), args.trust, job)
                })?,
                Some(trace),
            )
        }
    };
    let findings = &trace.as_ref().map(|trace| trace.findings.clone()).unwrap_or_default();
    if let Some(trace) = &mut trace {
        output::with_progress(|job| found.reduce(trace, args.trust || recipe.inputs.is_empty(), job))?;
        let is_news = recipe.inputs.is_empty() || found.reduced.is_some();
        args.output.iter().filter(|_| is_news).try_for_each(|path| output::save(trace, path).map(drop))?;
    }
    if args.json {
        let (step, mut answer) =
            (|number: Option<u32>| trace.as_ref()?.step(number?).map(step_json), json!(found.judgement));
        let of_step = json!({
            "culprit": step(found.culprit),
            "inferred_stage": found.stage,
            "exposed_by": step(found.exposed_by),
            "file": found.file,
            "function": found.function,
            "also_needs": found.also_needs,
            "reduced": found.reduced,
            "summary": found.summary,
            "not_covered": found.not_covered,
            "findings": findings,
        });
        of_step.as_object().into_iter().flatten().for_each(|(name, value)| answer[name] = value.clone());
        out.json(&answer)?;
    } else {
        print(&found, out)?;
        out.findings(findings)?;
    }
    Ok(Verdict::of(findings))
}

fn trace_of(recipe: &Recipe) -> Result<Trace> {
    if let [only] = &recipe.inputs[..]
        && FileKind::of(only)? == FileKind::Trace
    {
        return output::open_trace(only);
    }
    ensure!(recipe.keeps_all_ir(), "bisecting needs all of the IR: drop --no-ir and --only-function");
    let trace = output::record(recipe, Goal { steps: true, ..Goal::default() })?;
    output::verdict(&trace)?;
    Ok(trace)
}

fn print(found: &Bisection, out: &mut Terminal) -> Result<()> {
    let judgement = &found.judgement;
    if !judgement.explanation.is_empty() {
        out.paragraph(&judgement.explanation)?;
        judgement.evidence.iter().try_for_each(|text| out.paragraph(&format!("  {text}")))?;
        judgement.fix.iter().try_for_each(|fix| out.paragraph(&format!("  fix: {fix}")))?;
        judgement.patch.iter().flat_map(|patch| patch.lines()).try_for_each(|line| out.line(line))?;
        out.line("")?;
    }
    out.paragraph(&found.summary)?;
    out.not_covered(&found.not_covered)
}
