//! `passlens place`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::output::{self, Terminal, Verdict};
use super::recipe_flags::RecipeFlags;
use crate::experiment::{Trials, try_every_site};

#[derive(clap::Args)]
pub struct Args {
    /// IR as text or bitcode, or C or C++ source
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The pass to try, as pipeline text names it: a plugin's or LLVM's
    #[arg(long, value_name = "NAME")]
    pass: String,
    /// Also print the C++ lines that register the pass at this extension point
    #[arg(long, value_name = "POINT")]
    site: Option<String>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let recipe = args.recipe.into_recipe(args.files)?;
    let trials = output::with_progress(|job| try_every_site(&recipe, &args.pass, None, job))?;
    if args.json {
        return out.json(&trials).map(|()| Verdict::Fine);
    }
    let line = |[point, runs, changed, effect, instructions, bytes]: [&str; 6]| {
        format!("{point:<33}  {runs:>6}  {changed:>7}  {effect:>14}  {instructions:>15}  {bytes:>17}")
    };
    out.heading(&line(Trials::HEADINGS))?;
    let problems = [None].into_iter().chain(trials.points.iter().map(|trial| trial.problem.as_ref()));
    for (cells, problem) in trials.cells().iter().zip(problems) {
        match problem {
            Some(problem) => out.paragraph(&format!("{:<33}  {problem}", cells[0]))?,
            None => out.line(line(cells.each_ref().map(String::as_str)).trim_end())?,
        }
    }
    out.line(&format!("\n{}", Trials::UNITS))?;
    out.not_covered(&trials.not_covered)?;
    if let Some(point) = &args.site {
        let trial = trials.points.iter().find(|trial| trial.extension_point == *point);
        let lines = trial.and_then(|trial| trial.registration.as_ref());
        out.line("")?;
        lines
            .with_context(|| format!("the pass did not run at '{point}'"))?
            .lines()
            .try_for_each(|line| out.line(line))?;
    }
    Ok(Verdict::Fine)
}
